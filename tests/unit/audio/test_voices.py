"""Dividing one recording between two voices, on synthetic speech."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.audio import (
    PARTICIPANT_TURNS,
    compute_energy_shares,
    create_dialogue,
    create_modulated_tone,
    synthesize_turn,
    write_wav,
)

from cogledger.audio import partition
from cogledger.audio.roles import DEFAULT_EVIDENCE, RoleModel, assign_roles
from cogledger.audio.speech import find_speech
from cogledger.audio.voices import analyze_voices


@pytest.mark.parametrize("gain", [1, 0.01])
def test_two_voices_are_separated_at_any_volume(tmp_path, gain):
    dialogue = create_dialogue(2)
    path = write_wav(tmp_path / "a.wav", gain * dialogue.sum(axis=1), noise_std=gain / 1000)
    analysis = analyze_voices(path)
    assert analysis.evidence > DEFAULT_EVIDENCE
    shares = compute_energy_shares(dialogue, analysis.parts[0].turns)
    assert shares == pytest.approx([1, 0], abs=0.02)


def test_a_long_recording_is_separated_from_a_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(partition, "MAX_GRAPH_CHUNKS", 10)
    dialogue = create_dialogue(2)
    analysis = analyze_voices(write_wav(tmp_path / "a.wav", dialogue.sum(axis=1), noise_std=0.003))
    assert analysis.whole.seconds > 1.5 * partition.MAX_GRAPH_CHUNKS
    shares = compute_energy_shares(dialogue, analysis.parts[0].turns)
    assert shares == pytest.approx([1, 0], abs=0.02)


def test_one_voice_has_little_evidence_of_two(tmp_path):
    path = write_wav(tmp_path / "a.wav", create_dialogue(0).sum(axis=1), noise_std=0.001)
    assert analyze_voices(path).evidence < DEFAULT_EVIDENCE


def test_channels_separate_identical_voices(tmp_path):
    sides = ([1, 0], [0, 1], [1, 0])
    turns = (synthesize_turn(text, "female") for text in PARTICIPANT_TURNS)
    dialogue = np.concatenate(list(map(np.outer, turns, sides, strict=True)))
    analysis = analyze_voices(write_wav(tmp_path / "a.wav", dialogue))
    assert analysis.evidence > DEFAULT_EVIDENCE
    shares = compute_energy_shares(dialogue, analysis.parts[0].turns)
    assert shares == pytest.approx([1, 0], abs=0.02)


def test_speech_on_the_other_channel_is_the_examiners_and_no_pause(tmp_path):
    dialogue = create_dialogue(3, 2)
    analysis = analyze_voices(write_wav(tmp_path / "a.wav", dialogue), "channel 1")
    participant, examiner, basis = assign_roles(analysis, RoleModel(), is_own_channel=True)
    assert basis == "own channel"
    assert compute_energy_shares(dialogue, participant) == pytest.approx([1, 0], abs=0.02)
    assert compute_energy_shares(dialogue, examiner) == pytest.approx([0, 1], abs=0.02)


def test_a_loud_noise_is_not_speech(tmp_path):
    path = write_wav(tmp_path / "a.wav", create_modulated_tone(2), 3, "The boy is falling.")
    ((start_ms, _),) = find_speech(path, []).segments
    assert start_ms == pytest.approx(4600, abs=150)


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans()), min_size=1, max_size=7))
def test_decoding_finds_the_best_path(rows):
    log_ratios, is_span_start = map(np.array, zip(*rows, strict=True))
    costs = np.where(is_span_start, partition.PAUSE_SWITCH_COST, partition.SPAN_SWITCH_COST)

    def score_path(path):
        return 15 * log_ratios @ path - costs[1:] @ np.diff(path)

    best_score = max(map(score_path, np.array([*product([False, True], repeat=len(rows))])))
    assert score_path(partition.decode_voices(log_ratios, is_span_start, 15)) == best_score
