"""Timing measures and the background spectrum."""

import numpy as np
import pytest
from support.audio import create_modulated_tone, create_silence, write_wav

from cogledger.audio.decode import SAMPLES_PER_MS, read_waveform
from cogledger.audio.measures import (
    TIMING_MEASURES,
    compute_background_spectrum,
    compute_timing_measures,
    find_syllable_nuclei,
)
from cogledger.audio.speech import find_speech


def test_timing_matches_analytic_values_and_ignores_the_examiner_and_the_gain(tmp_path):
    def measure_timing(examiner_samples, gain=1):
        before_examiner = np.concatenate(
            [
                create_modulated_tone(2),
                create_silence(0.5),
                create_modulated_tone(1),
                create_silence(1.5),
                create_modulated_tone(3),
            ]
        )
        parts = before_examiner * gain, examiner_samples, create_modulated_tone(2) * gain
        last_start_ms = 8000 + len(examiner_samples) // SAMPLES_PER_MS
        turns = [(0, 4000), (4000, 8000), (last_start_ms, last_start_ms + 2000)]
        speech = find_speech(write_wav(tmp_path / "a.wav", *parts), turns)
        return dict(zip(TIMING_MEASURES, compute_timing_measures(speech), strict=True))

    expected = {
        "pause_share": 2 / 10,
        "pauses_per_minute": 12,
        "long_pauses_per_minute": 6,
        "pause_mean_s": 1,
        "pause_spread_s": 0.5,
        "run_mean_s": 2,
        "run_spread_s": np.std([2, 1, 3, 2]),
        "speech_rate": 32 / 10,
        "articulation_rate": 4,
    }
    baseline = measure_timing(create_silence(1))
    assert baseline == pytest.approx(expected, rel=0.04)
    assert measure_timing(3 * create_modulated_tone(7, syllable_rate=2)) == baseline
    assert measure_timing(create_silence(1), gain=0.1) == baseline


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        pytest.param([0], [0], id="single hop"),
        pytest.param([9, 0, 5, 0, 9], [0, 2, 4], id="peaks at both ends"),
        pytest.param([0, 5, 5, 5, 0], [1], id="plateau"),
        pytest.param([0, 5, 3, 6, 0], [3], id="dip equals the threshold"),
        pytest.param([0, 5, 2.5, 6, 0], [1, 3], id="dip exceeds the threshold"),
        pytest.param([0, 5, 4, 5, 0], [1], id="equal maxima, shallow dip"),
        pytest.param([0, 5, 2, 5, 0], [1, 3], id="equal maxima, deep dip"),
    ],
)
def test_syllable_nuclei_are_separated_by_dips_of_more_than_2_db(levels, expected):
    assert find_syllable_nuclei(np.array(levels, np.float32)).tolist() == expected


def test_background_spectrum_depends_on_the_noise_and_not_on_the_speech(tmp_path):
    def measure_background(noise_std, gain):
        parts = create_silence(2), gain * create_modulated_tone(3), create_silence(2)
        path = write_wav(tmp_path / "a.wav", *parts, noise_std=noise_std)
        return np.array(compute_background_spectrum(read_waveform(path)))

    baseline = measure_background(0.001, 1)
    assert measure_background(0.002, 1)[:24] - baseline[:24] == pytest.approx(6, abs=0.3)
    assert measure_background(0.001, 0.3) == pytest.approx(baseline, abs=0.2)
    assert compute_background_spectrum(create_modulated_tone(5).astype(np.float32)) is None
