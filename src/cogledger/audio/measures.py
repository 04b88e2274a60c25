"""Acoustic measures that need no model: pauses, speech rate and the background spectrum."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.signal import find_peaks  # Slow to import, so `speech` must not import this module.

from cogledger.audio.activity import (
    HOP_MS,
    compute_filter_size,
    compute_loudness,
    compute_moving_average,
    compute_power_spectra,
    convert_to_decibels,
    detect_voice_activity,
    find_true_runs,
)
from cogledger.audio.speech import Speech

TIMING_MEASURES = (
    "pause_share",
    "pauses_per_minute",
    "long_pauses_per_minute",
    "pause_mean_s",
    "pause_spread_s",
    "run_mean_s",
    "run_spread_s",
    "speech_rate",
    "articulation_rate",
)
MIN_PAUSE_S = 0.25
MIN_LONG_PAUSE_S = 1
# With this range, the activity threshold depends on the speech level and seldom on the noise.
VOICE_DYNAMIC_RANGE_DB = 30
SYLLABLE_PROMINENCE_DB = 2
SYLLABLE_SMOOTHING_RADIUS_MS = 20
# FFT bin indices, spaced logarithmically to resolve mains hum and traffic noise.
BAND_EDGES = [0, *np.unique(np.geomspace(2, 257, 26).round().astype(int))]
REVERBERATION_MS = 100


def compute_timing_measures(speech: Speech) -> list[float]:
    """Return the values of `TIMING_MEASURES`, or zeros if there is no voice activity.

    Only samples in `speech.merged_turns` are read. A pause has the participant's voice on both
    sides, because the latency before a turn also depends on the examiner.
    """
    turn_levels = [compute_loudness(speech.get_samples(span)) for span in speech.merged_turns]
    turn_ends = np.cumsum([len(levels) for levels in turn_levels])
    activity = detect_voice_activity(np.concatenate(turn_levels), VOICE_DYNAMIC_RANGE_DB)
    pause_durations, run_durations, syllable_count = list[float](), list[float](), 0
    for levels, is_active in zip(turn_levels, np.split(activity, turn_ends[:-1]), strict=True):
        if len(edges := find_true_runs(is_active).ravel() * HOP_MS / 1000):
            gaps = edges[1:-1].reshape(-1, 2)
            pauses = gaps[gaps[:, 1] - gaps[:, 0] >= MIN_PAUSE_S]
            durations = np.diff([edges[0], *pauses.ravel(), edges[-1]])
            run_durations += durations[::2].tolist()
            pause_durations += durations[1::2].tolist()
            smoothed = compute_moving_average(levels, SYLLABLE_SMOOTHING_RADIUS_MS)
            syllable_count += int(is_active[find_syllable_nuclei(smoothed)].sum())
    if not run_durations:
        return [0.0] * len(TIMING_MEASURES)
    total_duration = sum(run_durations) + sum(pause_durations)
    return [
        sum(pause_durations) / total_duration,
        60 * len(pause_durations) / total_duration,
        60 * sum(duration >= MIN_LONG_PAUSE_S for duration in pause_durations) / total_duration,
        float(np.mean(pause_durations or [0])),
        float(np.std(pause_durations or [0])),
        float(np.mean(run_durations)),
        float(np.std(run_durations)),
        syllable_count / total_duration,
        syllable_count / sum(run_durations),
    ]


def find_syllable_nuclei(levels: np.ndarray) -> np.ndarray:
    """Return the hop indices of the peaks whose prominence exceeds `SYLLABLE_PROMINENCE_DB`."""
    # The padding lets the first and last hop be peaks.
    padded = np.pad(levels.astype(float), 1, constant_values=-np.inf)
    min_prominence = np.nextafter(SYLLABLE_PROMINENCE_DB, np.inf)
    peaks = find_peaks(padded, prominence=min_prominence, plateau_size=1)[1]["left_edges"]
    # `find_peaks` returns both of two equal maxima, however shallow the dip between them is.
    dips = padded[peaks[1:]] - np.minimum.reduceat(padded, peaks)[:-1]
    return peaks[np.r_[True, dips >= min_prominence]] - 1


def compute_background_spectrum(waveform: np.ndarray) -> list[float] | None:
    """Return each band's mean level in decibels outside speech, then each standard deviation.

    Returns None if the recording has no voice activity, since speech and background cannot then
    be separated, or less than `REVERBERATION_MS` of background.
    """
    is_active = detect_voice_activity(compute_loudness(waveform))
    is_background = ~maximum_filter1d(is_active, compute_filter_size(REVERBERATION_MS))
    if not is_active.any() or is_background.sum() * HOP_MS < REVERBERATION_MS:
        return None
    band_powers = [
        np.column_stack([block[:, low:high].sum(axis=1) for low, high in pairwise(BAND_EDGES)])
        for block in compute_power_spectra(waveform)
    ]
    levels = convert_to_decibels(np.concatenate(band_powers)[is_background])
    return [*levels.mean(axis=0, dtype=float).tolist(), *levels.std(axis=0, dtype=float).tolist()]
