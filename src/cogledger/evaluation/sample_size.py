"""The number of speakers that gives a 95% interval of a chosen width."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from cogledger.evaluation.intervals import compute_auc_interval

MAX_SPEAKERS = 10_000_000


def count_speakers_for_auc(
    auc: float, class_sizes: Sequence[float], width: float, inflation: float
) -> int:
    """Return the fewest speakers, in the ratio of `class_sizes`, whose interval fits in `width`."""
    shares = np.array(class_sizes) / sum(class_sizes)

    def is_narrow_enough(count: int) -> bool:
        intervals = [
            compute_auc_interval(auc, count * s, count * (1 - s), inflation) for s in shares
        ]
        return bool(np.diff(intervals).mean() <= width)

    return bisect_left(range(MAX_SPEAKERS), True, lo=2, key=is_narrow_enough)


def count_speakers_for_rmse(
    rmse: float, upper_bound: float, speaker_count: int, width: float
) -> int:
    """Return the speakers needed for `width`, if `speaker_count` gave the bound `upper_bound`."""
    # The interval is symmetric on the log scale, where it shrinks with the root of the count.
    ratio = np.log(upper_bound / rmse) / np.arcsinh(width / rmse / 2)
    return int(np.ceil(speaker_count * ratio**2))
