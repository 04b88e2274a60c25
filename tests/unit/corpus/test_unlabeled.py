from pathlib import Path

import pytest

from cogledger.core.errors import UserError
from cogledger.corpus.unlabeled import read_files
from cogledger.study.settings.corpus import CorpusParams


@pytest.fixture(autouse=True)
def working_directory(builder, monkeypatch):
    monkeypatch.chdir(builder.directory)


def read_paths(*names, **settings):
    return read_files([Path(name) for name in names], CorpusParams(**settings))


def test_files_are_grouped_by_stem_in_order_of_first_occurrence(builder):
    builder.write_wav("audio/z.wav")
    builder.write_transcripts("a.txt")
    builder.write_chat("text/Z.cha")
    absolute_path = str(builder.directory / "a.txt")
    corpus = read_paths("audio/z.wav", absolute_path, "text/Z.cha", "audio/z.wav")
    assert [
        (r.speaker, r.visit, r.recording, r.transcript, r.audio, r.duration_s, r.label)
        for r in corpus.recordings
    ] == [
        ("z", "Z", "Z", "text/Z.cha", "audio/z.wav", 1, None),
        ("a", "a", "a", absolute_path, None, None, None),
    ]
    assert (corpus.problems, corpus.excluded) == ([], [])


def test_content_equals_that_of_a_labeled_corpus(builder):
    builder.write_chat("a.cha", "*INV:\tgo on .", "*PAR:\t&-um a boy . \x150_900\x15")
    builder.write_wav("a.wav")
    builder.write_file("labels.csv", "file,label\na,AD\n")
    [labeled], [unlabeled] = (
        builder.read_corpus().recordings,
        read_paths("a.cha", "a.wav").recordings,
    )
    assert vars(unlabeled) == vars(labeled) | {"label": None}


def test_settings_select_participant_and_encoding(builder):
    builder.write_file("a.txt", "Al: что это?\nBo: мальчик.", "cp1251")
    [recording] = read_paths("a.txt", participant="Bo", encoding="cp1251").recordings
    assert [utterance.clean for utterance in recording.utterances] == ["мальчик."]


def test_empty_transcript_with_audio_uses_only_the_audio(builder):
    builder.write_file("a.txt", "")
    builder.write_wav("a.wav")
    corpus = read_paths("a.txt", "a.wav")
    assert [(r.transcript, r.audio) for r in corpus.recordings] == [(None, "a.wav")]
    assert [problem.severity for problem in corpus.problems] == ["note"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["absent.txt"], "absent.txt is not a file"),
        (["other"], "other is not a file"),
        (["a.pdf"], "a.pdf is neither audio nor a transcript"),
        (["a.txt", "other/a.txt"], "transcript files have the same stem: a.txt, other/a.txt"),
        (["a.txt", "A.cha"], "transcript files have the same stem: a.txt, A.cha"),
        (["a.wav", "a.mp3"], "audio files have the same stem: a.wav, a.mp3"),
        (["a.txt", "a.mp3"], "a.mp3: .* audio"),
        (["binary.txt"], "binary.txt: .* text"),
        (["a.txt", "empty.txt"], "empty.txt: no .*speech"),
        (["examiner.cha", "examiner.wav"], "examiner.cha: no .*examiner"),
        (["empty.txt", "binary.txt"], "empty.txt: .*\nbinary.txt: "),
    ],
)
def test_invalid_input_raises_an_error_that_names_the_file(builder, names, message):
    builder.write_transcripts("a.txt", "other/a.txt", "a.pdf", "a.mp3")
    builder.write_file("empty.txt", "")
    builder.write_file("binary.txt", bytes(range(256)))
    builder.write_chat("A.cha")
    builder.write_chat("examiner.cha", "*INV:\tgo on .")
    builder.write_wav("examiner.wav")
    builder.write_wav("a.wav")
    with pytest.raises(UserError, match=message):
        read_paths(*names)
