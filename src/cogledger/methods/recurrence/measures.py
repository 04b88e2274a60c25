"""Recurrence quantification analysis (RQA): summary measures of a recurrence plot's lines."""

from functools import lru_cache

import numpy as np

from cogledger.features.recurrence import LineStatistics, RecurrencePlotter


# Every fold reads the same texts, and nothing here is fitted.
@lru_cache(maxsize=2**16)
def compute_rqa_vector(plotter: RecurrencePlotter, text: str) -> tuple[float, ...]:
    """Return the values of `compute_rqa_measures` for the plot of `text`."""
    return tuple(compute_rqa_measures(plotter.count_lines(text)).values())


def compute_rqa_measures(lines: LineStatistics) -> dict[str, float]:
    """Return the measures by name, in the order on which stored models depend.

    A line has at least two points. An undefined measure is 0.
    """
    diagonal, vertical = lines.diagonal, lines.vertical
    return {
        "recurrence_rate": _compute_ratio(
            lines.point_count, lines.state_count * (lines.state_count - 1)
        ),
        "determinism": _compute_determinism(lines, 2),
        # Short lines occur by chance. These lengths approximate a word, two words and a phrase.
        **{f"determinism_{length}": _compute_determinism(lines, length) for length in (4, 8, 16)},
        "mean_diagonal": _compute_ratio(lines.point_count - diagonal[1], diagonal[2:].sum()),
        "longest_diagonal": _find_max_length(diagonal),
        "diagonal_entropy": _compute_entropy(diagonal[2:]),
        "laminarity": _compute_ratio(_count_points(vertical, 2), _count_points(vertical, 1)),
        "trapping_time": _compute_ratio(_count_points(vertical, 2), vertical[2:].sum()),
        "longest_vertical": _find_max_length(vertical),
        "mean_gap": _compute_ratio(_count_points(lines.gaps, 1), lines.gaps.sum()),
        "gap_entropy": _compute_entropy(lines.gaps),
    }


def _compute_determinism(lines: LineStatistics, min_length: int) -> float:
    # Computed by subtraction, since the histogram truncates the lengths of the longest lines.
    short_line_points = _count_points(lines.diagonal[:min_length], 1)
    return _compute_ratio(lines.point_count - short_line_points, lines.point_count)


def _count_points(histogram: np.ndarray, min_length: int) -> float:
    return float(histogram[min_length:] @ np.arange(min_length, len(histogram)))


def _compute_ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else 0.0


def _find_max_length(histogram: np.ndarray) -> float:
    return float(np.flatnonzero(histogram).max(initial=0))


def _compute_entropy(histogram: np.ndarray) -> float:
    probabilities = histogram[histogram > 0] / histogram.sum()
    return float(probabilities @ np.log2(1 / probabilities))
