"""Telling speech that is unlike the training speech."""

import json

import numpy as np
import pytest

from cogledger.evaluation.novelty import (
    build_voice_profile,
    build_word_profile,
    find_unlike_texts,
    find_unlike_voices,
)

SPEAKERS = tuple(f"s{index}" for index in range(59))
ZIPF_FREQUENCIES = 1 / np.arange(1, 401) / (1 / np.arange(1, 401)).sum()


def draw_texts(random, count, topic="story"):
    """Every topic has the same 10 most frequent words, which are 45% of a text."""
    words = np.array([f"common{i}" if i < 10 else f"{topic}{i}" for i in range(400)])
    lengths = random.integers(30, 70, count)
    return tuple(" ".join(random.choice(words, n, p=ZIPF_FREQUENCIES)) for n in lengths)


def test_texts_of_another_topic_are_flagged_with_five_percent_false_alarms():
    random, rates = np.random.default_rng(0), []
    for _ in range(20):
        profile = build_word_profile(draw_texts(random, 59), SPEAKERS)
        rates.append(find_unlike_texts(draw_texts(random, 50), profile).mean())
    assert np.mean(rates) == pytest.approx(0.05, abs=0.025)
    assert find_unlike_texts([*draw_texts(random, 20, "picture"), ""], profile).all()


def test_speakers_other_visits_do_not_make_a_text_familiar():
    texts = draw_texts(np.random.default_rng(0), 59)
    single, repeated = (build_word_profile(texts * n, SPEAKERS * n) for n in (1, 2))
    assert repeated["speaker_counts"] == single["speaker_counts"]
    assert repeated["threshold"] == pytest.approx(single["threshold"])


def test_word_profile_spells_out_no_word():
    profile = build_word_profile(("my name is zebedee", "my dog ran"), ("a", "b"))
    assert sorted(profile["speaker_counts"].values()) == [1, 1, 1, 1, 1, 2]
    assert "zebedee" not in json.dumps(profile)


def test_other_voices_are_flagged_with_five_percent_false_alarms():
    random, rates = np.random.default_rng(0), []

    def draw_vectors(count, shift=0):
        return 5 + (random.normal(size=(count, 40)) + shift) * np.geomspace(0.01, 10, 40)

    for _ in range(50):
        profile = build_voice_profile(draw_vectors(59).repeat(2, axis=0), np.repeat(SPEAKERS, 2))
        rates.append(find_unlike_voices(draw_vectors(100), profile).mean())
    assert np.mean(rates) == pytest.approx(0.05, abs=0.015)
    assert find_unlike_voices(draw_vectors(20, shift=2), profile).all()


def test_visits_without_speech_are_ignored():
    vectors = np.array([[0.0], [1], [5], [np.nan]])
    profile = build_voice_profile(vectors, SPEAKERS[:4])
    assert profile["mean"] == [2]
    # 5 is 4.5 from the mean of the other two, whose variance is 0.25.
    assert profile["threshold"] == pytest.approx(4.5**2 / 0.25)
    assert not find_unlike_voices(vectors, profile).any()
    assert build_voice_profile(vectors[1:], SPEAKERS[:3]) is None
