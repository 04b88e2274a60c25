"""Partly timed transcripts beside audio."""

import pytest
from support.audio import create_modulated_tone, write_wav

import cogledger
from cogledger.corpus.read import read_corpus

HEADER = "@Begin\n@Participants:\tPAR Participant\n"


def write_corpus(directory, timed_count, gems=False):
    marks = [f"\x15{index}00_{index + 1}00\x15" for index in range(timed_count)]
    tiers = [f"*PAR:\tthe boy falls . {mark}\n" for mark in marks + [""] * (10 - timed_count)]
    tiers.insert(2, "@G:\tCookie\n" if gems else "")
    (directory / "p01.cha").write_text(f"{HEADER}{''.join(tiers)}@End\n")
    (directory / "labels.csv").write_text("file,speaker,label\np01,p01,AD\n")
    write_wav(directory / "p01.wav", create_modulated_tone(1))
    return directory


@pytest.mark.parametrize(
    ("timed_count", "expected"), [(0, []), (2, ["bias"]), (7, ["bias"]), (9, ["note"]), (10, [])]
)
def test_the_timed_share_is_reported_and_a_low_one_stops(tmp_path, timed_count, expected):
    summary = cogledger.inspect(write_corpus(tmp_path, timed_count))
    assert summary["recordings"][0]["timed_share"] == pytest.approx(timed_count / 10)
    assert [problem["severity"] for problem in summary["problems"]] == expected
    assert all(f"Only {10 * timed_count}%" in p["message"] for p in summary["problems"])


def test_a_low_share_is_harmless_with_a_turn_file_or_unread_audio(tmp_path):
    write_corpus(tmp_path, 2)
    assert [p.severity for p in read_corpus(tmp_path, reads_audio=False).problems] == ["note"]
    (tmp_path / "p01.rttm").write_text("SPEAKER p01 1 0 1 <NA> <NA> participant <NA> <NA>\n")
    assert read_corpus(tmp_path).problems == []


@pytest.mark.parametrize(("gem", "is_biased"), [("Cookie", True), ("all", False)])
def test_an_untimed_gem_cannot_be_located_in_the_audio(tmp_path, gem, is_biased):
    summary = cogledger.inspect(write_corpus(tmp_path, 0, gems=True), settings={"corpus.gem": gem})
    assert ("bias" in [problem["severity"] for problem in summary["problems"]]) == is_biased
