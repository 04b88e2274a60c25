"""Levels, and activity relative to the noise floor, which times pauses within speech.

A `levels` array holds one value in decibels per hop of `HOP_MS`.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft  # Ten times as fast as NumPy's on many rows.
from scipy.ndimage import vectorized_filter

from cogledger.audio.decode import SAMPLE_RATE, SAMPLES_PER_MS

HOP_MS = 10
FFT_SIZE = 512
HOPS_PER_BLOCK = 1000
BIN_FREQUENCIES = np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE)
# Mains hum is below this band, and most hiss is above it.
SPEECH_BAND = (BIN_FREQUENCIES >= 200) & (BIN_FREQUENCIES <= 4000)
SILENCE_DB = -75
MIN_SIGNAL_TO_NOISE_DB = 6
MIN_ACTIVITY_MS = 60
CUT_SMOOTHING_RADIUS_MS = 100


def compute_power_spectra(waveform: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the power spectrogram in blocks of shape (hops, bins), which bounds memory use."""
    hop_size = HOP_MS * SAMPLES_PER_MS
    window = np.hanning(FFT_SIZE).astype(np.float32)
    window *= np.sqrt(2 / FFT_SIZE / (window**2).sum())
    hop_count = -(-len(waveform) // hop_size)
    for first_hop in range(0, hop_count, HOPS_PER_BLOCK):
        start = first_hop * hop_size - (FFT_SIZE - hop_size) // 2
        end = start + (min(HOPS_PER_BLOCK, hop_count - first_hop) - 1) * hop_size + FFT_SIZE
        padding = max(0, -start), max(0, end - len(waveform))
        samples = np.pad(waveform[max(0, start) : end], padding, "edge")
        yield np.abs(rfft(sliding_window_view(samples, FFT_SIZE)[::hop_size] * window)) ** 2


def compute_loudness(waveform: np.ndarray) -> np.ndarray:
    """Return the level of `SPEECH_BAND` at each hop, in decibels relative to full scale."""
    powers = [block[:, SPEECH_BAND].sum(axis=1) for block in compute_power_spectra(waveform)]
    return convert_to_decibels(np.concatenate(powers))


def convert_to_decibels(power: np.ndarray) -> np.ndarray:
    """Return `power` in decibels, with a floor of -120."""
    return 10 * np.log10(power + 1e-12)


def detect_voice_activity(levels: np.ndarray, dynamic_range_db: float = 40) -> np.ndarray:
    """Return a mask of the active hops, without runs shorter than `MIN_ACTIVITY_MS`.

    An active hop exceeds the noise floor (the 10th percentile) by `MIN_SIGNAL_TO_NOISE_DB`, and is
    within `dynamic_range_db` of the 95th percentile of such hops.
    """
    threshold = max(np.percentile(levels, 10) + MIN_SIGNAL_TO_NOISE_DB, SILENCE_DB)
    is_active = levels > threshold
    if is_active.any():
        is_active &= levels > np.percentile(levels[is_active], 95) - dynamic_range_db
    for start, end in find_true_runs(is_active):
        is_active[start:end] = (end - start) * HOP_MS >= MIN_ACTIVITY_MS
    return is_active


def find_true_runs(mask: np.ndarray) -> np.ndarray:
    """Return one row (start index, exclusive end index) per run of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def compute_filter_size(radius_ms: int) -> int:
    """Return the hop count of a centered window that extends `radius_ms` to either side."""
    return 2 * (radius_ms // HOP_MS) + 1


def compute_moving_average(levels: np.ndarray, radius_ms: int) -> np.ndarray:
    """Return the mean of `levels` within `radius_ms` of each hop."""
    # `uniform_filter1d` rounds differently, which moves some minima and so segment boundaries.
    return vectorized_filter(levels, np.mean, size=compute_filter_size(radius_ms), mode="nearest")


def find_quietest_time(levels: np.ndarray, earliest_ms: int, latest_ms: int) -> int:
    """Return the time in ms of the minimum smoothed level, where a cut seldom splits a word."""
    first_hop, last_hop = earliest_ms // HOP_MS, latest_ms // HOP_MS
    smoothed = compute_moving_average(levels[first_hop : last_hop + 1], CUT_SMOOTHING_RADIUS_MS)
    return (first_hop + int(smoothed.argmin())) * HOP_MS
