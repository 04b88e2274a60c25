"""The features by which voices are told apart."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import dct
from scipy.ndimage import uniform_filter1d

from cogledger.audio.activity import BIN_FREQUENCIES, compute_loudness, compute_power_spectra

MEL_BAND_COUNT = 40
MIN_FREQUENCY = 60
COEFFICIENT_COUNT = 19
# A floor relative to the recording's mean power keeps the features independent of the volume.
POWER_FLOOR = 1e-6
SMOOTHING_HOPS = 5
MAX_BALANCE_DB = 15
VARIANCE_FLOOR = 0.02


def compute_cepstra(waveform: np.ndarray) -> np.ndarray:
    """Return the mel-frequency cepstral coefficients of each hop, without the level."""
    filters = _build_mel_filters()
    powers = np.concatenate([block @ filters for block in compute_power_spectra(waveform)])
    cepstra = dct(np.log(powers + POWER_FLOOR * powers.mean()), norm="ortho")
    indices = np.arange(1, COEFFICIENT_COUNT + 1)
    # Unweighted, the first coefficients, which vary most with the phoneme, would dominate.
    return uniform_filter1d(cepstra[:, indices], SMOOTHING_HOPS, axis=0) * np.sqrt(indices)


def compute_balance(samples: np.ndarray) -> np.ndarray:
    """Return the first channel's level minus the second's at each hop, in decibels."""
    left, right = map(compute_loudness, samples.T)
    return uniform_filter1d((left - right).clip(-MAX_BALANCE_DB, MAX_BALANCE_DB), SMOOTHING_HOPS)


def regularize_covariance(covariance: ArrayLike) -> np.ndarray:
    """Return an invertible matrix. That of telephone audio is singular, since bands are empty."""
    matrix = np.asarray(covariance)
    return matrix + VARIANCE_FLOOR * np.eye(len(matrix))


def _build_mel_filters() -> np.ndarray:
    """Return triangular filters of shape (bins, bands), with equal areas."""
    mels = _convert_to_mels(BIN_FREQUENCIES)
    edges, step = np.linspace(
        _convert_to_mels(np.array(MIN_FREQUENCY)), mels[-1], MEL_BAND_COUNT + 2, retstep=True
    )
    filters = (1 - np.abs(mels[:, None] - edges[1:-1]) / step).clip(min=0)
    return (filters / filters.sum(axis=0)).astype(np.float32)


def _convert_to_mels(frequencies: np.ndarray) -> np.ndarray:
    """Slaney's scale is linear below 1 kHz and logarithmic above."""
    logarithmic = 15 + 27 * np.log(np.maximum(frequencies, 1000) / 1000) / np.log(6.4)
    return np.where(frequencies < 1000, 0.015 * frequencies, logarithmic)
