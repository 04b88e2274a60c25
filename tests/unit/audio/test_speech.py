"""Validation and segmentation of the participant's speech."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from support.audio import create_modulated_tone, create_silence, write_wav

from cogledger.audio.decode import SAMPLE_RATE, AudioError
from cogledger.audio.speech import find_speech


def create_noise(std):
    return np.random.default_rng(1).normal(0, std, SAMPLE_RATE)


@pytest.mark.parametrize(
    ("content", "turns", "message"),
    [
        (b"", [], "file is empty: 0 bytes"),
        (b"speaker,label\n" * 99, [], "file is not audio"),
        ([create_silence(0)], [], "audio is empty: 0 samples"),
        ([create_silence(20)], [], "audio is silent: .* -120 dBFS, threshold -45 dBFS"),
        ([create_silence(5) + 0.5], [(0, 4000)], "audio is silent"),
        ([create_noise(0.001)], [(0, 900)], "audio is silent"),
        ([create_noise(0.1)], [], "audio has no speech: stationary signal at -23 dBFS"),
        ([create_modulated_tone(1), [np.nan]], [], "audio is corrupt: 1 of 16,001 samples are NaN"),
        (
            [create_modulated_tone(3)],
            [(0, 2000), (2000, 4500)],
            "audio is truncated: duration 3.0 s, last timestamp 4.5 s, tolerance 1.0 s",
        ),
        (
            [create_modulated_tone(1), create_silence(3)],
            [(1500, 3000)],
            "audio is silent in every turn of the participant: turn count 1",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_audio_raises_a_specific_error(tmp_path, content, turns, message):
    path = tmp_path / "a.wav"
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        write_wav(path, *content)
    with pytest.raises(AudioError, match=message):
        find_speech(path, turns)


def test_turns_are_sorted_trimmed_and_split_at_a_pause(tmp_path):
    path = write_wav(
        tmp_path / "a.wav",
        create_modulated_tone(24),
        create_silence(0.4),
        create_modulated_tone(20),
        create_silence(2),
        create_modulated_tone(1),
    )
    turns = [(46400, 48000), (1500, 44400), (0, 2000), (500, 900), (44500, 46000)]
    first, second, third, fourth = find_speech(path, turns).segments
    assert (first, second[0], third[1], fourth) == ((0, 2000), 2000, 44400, (46400, 47400))
    assert 24000 < second[1] == third[0] < 24400


def test_loudness_segments_cover_all_speech_and_exclude_long_silences(tmp_path):
    path = write_wav(
        tmp_path / "a.wav",
        create_silence(5),
        create_modulated_tone(35),
        create_silence(9),
        create_modulated_tone(2),
        create_silence(5),
        noise_std=0.001,
    )
    *split_segments, last_segment = find_speech(path, [], detector="loudness").segments
    boundaries = [split_segments[0][0], split_segments[-1][1], *last_segment]
    assert boundaries == pytest.approx([4600, 40400, 48600, 51400], abs=50)
    assert all(first[1] == second[0] for first, second in pairwise(split_segments))
    assert all(2000 <= end - start <= 10000 for start, end in split_segments)


def test_margins_and_pauses_stop_at_the_examiners_turns(tmp_path):
    path = write_wav(tmp_path / "a.wav", create_modulated_tone(12), 2)
    speech = find_speech(
        path, [(500, 1000), (2000, 3000), (6000, 7000), (8100, 9000)], [(7300, 8000)]
    )
    assert speech.segments == [(100, 3400), (5600, 7100), (8100, 9400)]
    assert speech.merged_turns == [(100, 7100), (8100, 9400)]


def test_importing_the_module_loads_no_slow_library():
    script = (
        "import sys, cogledger.audio.speech; "
        "print({'av', 'scipy.signal', 'torch', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == b"set()\n"
