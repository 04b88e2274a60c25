"""Conformal quantiles, and the prediction interval of a score."""

from math import ceil

import numpy as np
import pandas as pd

from cogledger.evaluation.weights import compute_speaker_weights

COVERAGE = 0.95


def compute_conformal_quantile(values: np.ndarray, speakers: np.ndarray) -> float | None:
    """Return the bound on a new speaker's value at COVERAGE, or None for too few speakers."""
    speaker_count = len(set(speakers))
    if (rank := ceil(round((speaker_count + 1) * COVERAGE, 9))) > speaker_count:
        return None
    return find_value_at_rank(values, compute_speaker_weights(speakers), rank)


def find_value_at_rank(values: np.ndarray, weights: np.ndarray, rank: float) -> float:
    """Return the lowest value whose cumulative weight reaches `rank`, or else the highest."""
    # The weights of a speaker's rows may sum to just under 1.
    level = min(1, (rank - 1e-9) / weights.sum())
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))


def compute_conformal_margin(predictions: pd.DataFrame) -> float | None:
    """Return the conformal quantile of the cross-validated absolute errors."""
    rows = predictions[predictions["fold"] != "test"]
    errors = (rows["prediction"] - rows["truth"]).abs()
    return compute_conformal_quantile(errors.to_numpy(), rows["speaker"].to_numpy())
