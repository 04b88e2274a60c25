from pathlib import Path

from cogledger.corpus.read import read_corpus

INPUTS = Path(__file__).parents[1] / "inputs"


def test_each_speaker_has_one_visit():
    assert len({(r.speaker, r.visit) for r in read_corpus(INPUTS / "taukadial").recordings}) == 3
