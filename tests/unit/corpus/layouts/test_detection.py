import json
from pathlib import Path

import pytest

from cogledger.core.errors import UserError
from cogledger.corpus.read import copy_corpus, read_corpus

INPUTS = Path(__file__).parents[1] / "inputs"
EXPECTED = json.loads((INPUTS / "expected.json").read_text("utf-8"))


def get_field(recording, field):
    if field in ("verbatim", "clean"):
        return [getattr(u, field).replace(" .", ".") for u in recording.utterances]
    if field == "first_span":
        return [recording.utterances[0].start_ms, recording.utterances[0].end_ms]
    derived = {"has_audio": bool(recording.audio), "utterances": len(recording.utterances)}
    return derived[field] if field in derived else getattr(recording, field)


@pytest.mark.parametrize("name", EXPECTED)
def test_fixture_corpus_and_its_copy_have_the_expected_recordings(name, tmp_path):
    corpus = read_corpus(INPUTS / name)
    assert [p for p in corpus.problems if p.severity != "note"] == []
    assert {r.recording for r in corpus.recordings} == set(EXPECTED[name])
    for recording in corpus.recordings:
        for field, expected in EXPECTED[name][recording.recording].items():
            if field in ("verbatim", "clean"):
                expected = [text.replace(" .", ".") for text in expected]
            assert get_field(recording, field) == expected, (recording.recording, field)
    copy_corpus(INPUTS / name, None, tmp_path)
    assert read_corpus(tmp_path) == corpus


def test_two_layouts_in_one_directory_are_rejected(builder):
    builder.copy_fixture("adress")
    builder.copy_fixture("adresso")
    with pytest.raises(UserError, match="ADReSS and ADReSSo"):
        builder.read_corpus()


def test_table_with_a_file_column_replaces_the_labels_of_a_built_in_layout(builder):
    builder.write_chat("Control/cookie/001-0.cha", fields="70;|male|Control|30")
    builder.write_file("labels.csv", "file,label\n001-0.cha,healthy\n")
    assert builder.get_fields("label", "score") == {"001-0": ("healthy", None)}
