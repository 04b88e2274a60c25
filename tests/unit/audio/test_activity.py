"""Smoothing of level curves."""

import numpy as np
import pytest

from cogledger.audio.activity import compute_moving_average


@pytest.mark.parametrize("hop_count", [1, 4, 500])
def test_moving_average_equals_the_float32_mean_of_each_window_exactly(hop_count):
    """Other rounding, as in a running sum, moves segment boundaries in real recordings."""
    levels = np.random.default_rng(0).normal(-50, 10, hop_count).astype(np.float32)
    padded = np.pad(levels, 10, "edge")
    expected = np.array([padded[start : start + 21].mean() for start in range(hop_count)])
    assert compute_moving_average(levels, radius_ms=100).tobytes() == expected.tobytes()
