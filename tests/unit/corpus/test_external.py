"""Reading external corpora, and finding what they share with the study's own."""

import pytest

from cogledger.core.errors import UserError
from cogledger.corpus.external import find_shared_speakers, read_external_corpora
from cogledger.study.settings.corpus import CorpusParams, ExternalParams


@pytest.fixture
def external(builder, tmp_path):
    """A second corpus with the ids of the first, and other texts."""
    external = type(builder)(tmp_path / "other")
    builder.write_labeled_transcripts([builder.generate_words(seed) for seed in (0, 1)])
    external.write_labeled_transcripts([builder.generate_words(seed) for seed in (2, 3)])
    return external


def read_external(builder, external, **overrides):
    directories = {"b": external.directory}
    return read_external_corpora(directories, builder.directory, CorpusParams(), overrides)["b"]


def test_external_corpus_has_its_own_ids_and_settings(builder, external):
    corpus = read_external(builder, external, b=ExternalParams(language="pt"))
    assert [(r.speaker, r.language) for r in corpus.recordings] == [("b/s0", "pt"), ("b/s1", "pt")]
    assert corpus.recordings[0].transcript == "../other/s0.txt"
    assert find_shared_speakers(builder.read_corpus(), [corpus], builder.directory) == []


@pytest.mark.parametrize("suffix", ["txt", "wav"])
def test_recording_in_both_corpora_is_reported(builder, external, suffix):
    builder.write_wav("s0.wav")
    external.write_file(f"s1.{suffix}", (builder.directory / f"s0.{suffix}").read_bytes())
    corpora = [read_external(builder, external)]
    (problem,) = find_shared_speakers(builder.read_corpus(), corpora, builder.directory)
    assert problem.severity == "bias"
    assert f"../other/s1.{suffix}" in problem.file + problem.message


def test_settings_of_an_absent_corpus_are_refused(builder, external):
    with pytest.raises(UserError, match="external names c, but there is no such"):
        read_external(builder, external, c=ExternalParams())


def test_one_speaker_for_each_file_is_not_assumed_of_an_external_corpus(builder, external):
    external.write_file("labels.csv", "file,speaker,label\ns0,p,AD\ns1,p,AD\n")
    settings = CorpusParams(columns={"speaker": "file"})
    corpora = read_external_corpora({"b": external.directory}, builder.directory, settings, {})
    assert {recording.speaker for recording in corpora["b"].recordings} == {"b/p"}
