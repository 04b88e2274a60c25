"""The generated demo corpus."""

import csv
import re
import sys
from collections import Counter
from itertools import combinations

import pylangacq
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from cogledger.audio.activity import HOP_MS, compute_loudness, detect_voice_activity
from cogledger.audio.decode import read_waveform
from cogledger.audio.measures import (
    TIMING_MEASURES,
    compute_background_spectrum,
    compute_timing_measures,
)
from cogledger.audio.speech import find_speech
from cogledger.core.errors import UserError
from cogledger.core.hashing import hash_values
from cogledger.corpus.model import SYNTHETIC_MARKER
from cogledger.corpus.read import read_corpus
from cogledger.demo.corpus import write_demo_corpus
from cogledger.demo.voice import load_voices


@pytest.fixture(scope="module")
def text_corpus(tmp_path_factory):
    directory = tmp_path_factory.mktemp("text_corpus")
    write_demo_corpus(directory, audio=False)
    return directory


def read_files(directory):
    return {path.name: path.read_bytes() for path in sorted(directory.iterdir())}


def read_label_rows(directory, visit=None):
    rows = csv.DictReader((directory / "labels.csv").read_text().splitlines())
    return [row for row in rows if visit in (None, row["visit"])]


def read_participant_text(directory, row):
    turns = re.findall(r"\*PAR:\t(.*) \x15", (directory / row["file"]).read_text())
    return " ".join(turns)


def test_seed_determines_the_bytes_on_every_platform(text_corpus, tmp_path):
    files = {name: content.decode() for name, content in read_files(text_corpus).items()}
    assert hash_values(files)[:16] == "b1756e972dd8bd03"
    write_demo_corpus(tmp_path, seed=1, audio=False)
    assert not set(read_files(tmp_path).values()) & set(read_files(text_corpus).values())


def test_adding_a_speaker_does_not_change_the_others(text_corpus, tmp_path):
    write_demo_corpus(tmp_path, speakers=31, audio=False)
    before, after = read_files(text_corpus), read_files(tmp_path)
    assert after.pop("labels.csv").startswith(before.pop("labels.csv"))
    assert after.pop("d31-1.cha")
    assert after == before


def test_label_table_has_skewed_scores_repeat_visits_and_written_answers(text_corpus):
    first_visits = read_label_rows(text_corpus, visit="1")
    transcript_names = {path.name for path in text_corpus.glob("*.cha")}
    assert {row["file"] for row in read_label_rows(text_corpus)} == transcript_names
    assert (len(first_visits), len(read_label_rows(text_corpus, visit="2"))) == (30, 4)
    assert Counter(row["label"] for row in first_visits) == {"Control": 18, "AD": 12}
    assert 8 <= sum(int(row["mmse"]) < 28 for row in first_visits) <= 12
    assert all(25 <= len(row["written"].split()) <= 40 for row in first_visits)
    assert len({row["written"] for row in first_visits}) == 30
    assert "invented" in (text_corpus / SYNTHETIC_MARKER).read_text()


def test_transcripts_are_strictly_valid_chat_with_disfluency_codes(text_corpus):
    tiers = pylangacq.read_chat(str(text_corpus)).utterances()
    utterances = [tier for tier in tiers if tier.participant]
    assert {utterance.participant for utterance in utterances} == {"PAR", "INV"}
    assert all(utterance.time_marks[0] < utterance.time_marks[1] for utterance in utterances)
    text = " ".join(read_participant_text(text_corpus, row) for row in read_label_rows(text_corpus))
    for code in ("&-uh", "> [/]", "[//]", "(..)", "&+", "&=", "xxx", "+...", "(g)"):
        assert code in text
    assert not re.search(r"[{}|$]", text)


def test_no_two_speakers_have_near_duplicate_transcripts(text_corpus):
    word_lists = [
        re.findall(r"[a-z']+", read_participant_text(text_corpus, row))
        for row in read_label_rows(text_corpus, visit="1")
    ]
    trigram_sets = [set(zip(words, words[1:], words[2:], strict=False)) for words in word_lists]
    pairs = combinations(trigram_sets, 2)
    assert max(len(first & second) / len(first | second) for first, second in pairs) < 0.25


def test_text_separates_the_groups_only_partially(text_corpus):
    rows = read_label_rows(text_corpus, visit="1")
    texts = [read_participant_text(text_corpus, row) for row in rows]
    has_ad = [row["label"] == "AD" for row in rows]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(class_weight="balanced"))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_val_predict(model, texts, has_ad, cv=folds, method="decision_function")
    assert 0.7 < roc_auc_score(has_ad, scores) < 0.93


def test_large_corpus_keeps_the_class_ratio_and_has_distinct_answers(tmp_path):
    write_demo_corpus(tmp_path, speakers=1000, audio=False)
    rows = read_label_rows(tmp_path, visit="1")
    assert sum(row["label"] == "AD" for row in rows) == pytest.approx(433, abs=5)
    assert all(10 <= int(row["mmse"]) <= 30 for row in read_label_rows(tmp_path))
    assert len({row["written"] for row in rows}) == 1000


def test_timestamps_match_the_audio_and_the_text_is_unchanged(text_corpus, tmp_path):
    write_demo_corpus(audio_corpus := tmp_path / "corpus", speakers=1)
    expected_text = read_participant_text(text_corpus, read_label_rows(text_corpus)[0])
    assert read_participant_text(audio_corpus, read_label_rows(audio_corpus)[0]) == expected_text

    (recording,) = read_corpus(audio_corpus).recordings
    waveform = read_waveform(audio_corpus / recording.audio)
    is_active = detect_voice_activity(compute_loudness(waveform))
    for turn in recording.utterances + recording.examiner:
        start_hop, end_hop = turn.start_ms // HOP_MS, turn.end_ms // HOP_MS
        turn_activity = is_active[start_hop:end_hop]
        assert turn_activity[-15:].any()
        assert turn_activity.mean() > 0.25
        is_active[max(0, start_hop - 3) : end_hop + 3] = False
    assert not is_active.any()


def test_write_error_leaves_no_files(tmp_path, monkeypatch):
    def raise_disk_full(path, *_):
        path.write_bytes(b"partial")
        raise OSError("No space left")

    monkeypatch.setattr("cogledger.demo.voice.synthesize_recording", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        write_demo_corpus(tmp_path / "demo")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("missing_module", ["piper_tts", "onnxruntime"])
def test_only_audio_requires_the_demo_extra(tmp_path, monkeypatch, missing_module):
    monkeypatch.setitem(sys.modules, missing_module, None)
    load_voices.cache_clear()
    output_directory = tmp_path / "parent" / "demo"
    message = re.escape("Run `pip install '.[demo]'` in a clone of cogledger.")
    with pytest.raises(UserError, match=message):
        write_demo_corpus(output_directory)
    assert not list(tmp_path.iterdir())

    write_demo_corpus(output_directory, speakers=1, audio=False)
    assert (output_directory / "d01-1.cha").is_file()


@pytest.mark.slow
def test_timing_separates_the_groups_partially_and_the_background_does_not(tmp_path):
    write_demo_corpus(tmp_path)
    has_ad, articulation_rates, background_levels = [], [], []
    for recording in read_corpus(tmp_path).recordings:
        if recording.visit != "1":
            continue
        turns = [(utterance.start_ms, utterance.end_ms) for utterance in recording.utterances]
        speech = find_speech(tmp_path / recording.audio, turns)
        timing = compute_timing_measures(speech)
        has_ad.append(recording.label == "AD")
        articulation_rates.append(timing[TIMING_MEASURES.index("articulation_rate")])
        background_levels.append(compute_background_spectrum(speech.waveform)[10])
    assert 0.65 < 1 - roc_auc_score(has_ad, articulation_rates) < 0.95
    assert 0.3 < roc_auc_score(has_ad, background_levels) < 0.7
