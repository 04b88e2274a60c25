from pathlib import Path

import pytest

from cogledger.corpus.transcripts.rttm import parse_rttm
from cogledger.corpus.unlabeled import read_files
from cogledger.study.settings.corpus import CorpusParams

ROLES = "Examiner: Go on.\nParticipant: A boy falls."
CODES = "S1: Go on.\nS2: A boy falls."


def write_corpus(builder, *entries):
    """Write a transcript and a row for each (text, participant cell) pair."""
    rows = ""
    for index, (text, cell) in enumerate(entries):
        builder.write_file(f"{index}.txt", text)
        rows += f"{index},s{index},AD,{cell}\n"
    builder.write_file("labels.csv", "file,speaker,label,participant\n" + rows)


def write_rttm(builder, name, *speakers):
    lines = [f"SPEAKER a 1 0.{2 * i} 0.2 <NA> <NA> {s} <NA> <NA>\n" for i, s in enumerate(speakers)]
    builder.write_file(name, "".join(lines))


def test_cell_replaces_the_setting_for_its_row(builder):
    write_corpus(builder, (CODES, "S1"), (CODES, ""))
    fields = builder.get_fields("utterances", "examiner", participant="S2")
    assert [[texts[0].clean for texts in pair] for pair in fields.values()] == [
        ["Go on.", "A boy falls."],
        ["A boy falls.", "Go on."],
    ]


def test_cell_that_matches_nothing_is_an_error_that_lists_the_speakers(builder):
    write_corpus(builder, (CODES, "S3"))
    [problem] = builder.get_blocking_problems()
    assert all(name in problem for name in ("0.txt", "S1", "S2", "S3"))


def test_conflicting_cells_of_one_recording_are_an_error(builder):
    builder.write_file("a.txt", CODES)
    builder.write_file("labels.csv", "file,label,participant\na,AD,S2\na,AD,s2\n")
    assert builder.get_blocking_problems() == []
    builder.write_file("labels.csv", "file,label,participant\na,AD,S2\na,AD,S1\n")
    [problem] = builder.get_blocking_problems()
    assert "conflicting `participant` cells: S2, S1" in problem


def test_only_speaker_of_an_rttm_file_is_the_participant():
    text = "SPEAKER a 1 0 2 <NA> <NA> unclear-1 <NA> <NA>"
    assert parse_rttm(text, "a.rttm", None).segments == ((0, 2000),)


def test_cell_that_matches_no_chat_code_is_an_error(builder):
    participants = "PAR0 Participant, PAR1 Investigator"
    builder.write_chat("a.cha", "*PAR0:\tgo on .", "*PAR1:\ta boy .", participants=participants)
    builder.write_file("labels.csv", "file,label,participant\na,AD,PAR2\n")
    [problem] = builder.get_blocking_problems()
    assert "`PAR2`, but the speakers are PAR0, PAR1" in problem


def test_column_of_speaker_ids_gets_one_note(builder):
    write_corpus(builder, (ROLES, "p01"), ("Water runs.", "p02"))
    assert len(builder.get_fields()) == 2
    assert builder.get_notes().count("`participant` cell") == 1


def test_setting_must_match_in_a_corpus_but_not_in_prediction(builder):
    write_corpus(builder, (ROLES, ""))
    [problem] = builder.get_blocking_problems(participant="S2")
    assert "corpus.participant is `S2`" in problem and "Examiner, Participant" in problem
    assert read_files([builder.directory / "0.txt"], CorpusParams(participant="S2")).recordings
    write_corpus(builder, (ROLES, ""), (CODES, ""))
    assert len(builder.get_fields(participant="S2")) == 2


@pytest.mark.parametrize(
    ("speakers", "cell"),
    [
        (("examiner", "participant", "companion"), ""),
        (("examiner", "unclear-1", "examiner"), ""),
        (("A", "B", "C"), "B"),
    ],
)
def test_rttm_gives_both_speakers_intervals(builder, speakers, cell):
    write_corpus(builder, ("A boy falls.", cell))
    builder.write_wav("0.wav")
    write_rttm(builder, "turns/0.rttm", *speakers)
    assert builder.get_fields("segments", "examiner_segments") == {
        "0": (((200, 400),), ((0, 200), (400, 600)))
    }


@pytest.mark.parametrize(
    ("speakers", "message"),
    [
        (("unclear-1", "unclear-2"), "`unclear-1`, `unclear-2`"),
        (("examiner", "unclear-1", "unclear-2"), "Rename each to `participant` or `examiner`"),
        (("examiner", "participant", "particpant"), "unknown for `particpant`"),
        (("examiner", "participant", "unclear-1"), "unknown for `unclear-1`"),
        (("examiner",), "no interval of the participant"),
        (("A\nSPEAKER a 1 x",), "Line 2"),
    ],
)
def test_invalid_rttm_is_an_error(builder, speakers, message):
    builder.write_file("labels.csv", "file,label\na,AD\n")
    builder.write_wav("a.wav")
    write_rttm(builder, "a.rttm", *speakers)
    [problem] = builder.get_blocking_problems()
    assert problem.startswith("error a.rttm") and message in problem


def test_prediction_uses_the_rttm_beside_the_audio(builder):
    builder.write_wav("a.wav")
    write_rttm(builder, "a.rttm", "examiner", "participant")
    [recording] = read_files([Path(builder.directory, "a.wav")], CorpusParams()).recordings
    assert (recording.segments, recording.examiner_segments) == (((200, 400),), ((0, 200),))
