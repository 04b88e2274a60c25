"""95% confidence intervals whose sample size is the number of speakers, not of visits.

Formulas for a fixed model ignore that each fold trains a different one. `inflation` multiplies
their standard errors to compensate, and tests/statistical/test_coverage.py checks the coverage.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtrit

Z_95 = 1.959964
CROSS_VALIDATION_INFLATION = 1.3
# The folds that one model predicts. Any other is part of a cross-validation.
FIXED_MODEL_FOLDS = ("test", "external")
Interval = tuple[float, float]
# A name and a value, followed by the interval's bounds unless the value is a count.
Metric = tuple[str, float, float, float] | tuple[str, float]
UNDEFINED = (np.nan, np.nan, np.nan)


def get_inflation(fold: str) -> float:
    """Return the factor of the standard errors on the set of speakers that has `fold`."""
    return 1 if fold in FIXED_MODEL_FOLDS else CROSS_VALIDATION_INFLATION


def estimate_proportion(name: str, value: float, speaker_count: float, inflation: float) -> Metric:
    """Return the proportion with its interval. It is undefined without speakers."""
    if not speaker_count:
        return name, *UNDEFINED
    return name, value, *compute_proportion_interval(value, speaker_count, inflation)


def compute_proportion_interval(value: float, speaker_count: float, inflation: float) -> Interval:
    """Return Wilson's score interval, whose width is nonzero even if `value` is 0 or 1."""
    if speaker_count <= 0:
        return 0.0, 1.0
    shrinkage = (Z_95 * inflation) ** 2 / speaker_count
    center = (value + shrinkage / 2) / (1 + shrinkage)
    margin = np.sqrt(shrinkage * max(value * (1 - value), 0) + shrinkage**2 / 4) / (1 + shrinkage)
    return min(value, max(0, center - margin)), max(value, min(1, center + margin))


def compute_auc_variance[Count: (float, np.ndarray)](
    auc: float, positive_count: Count, negative_count: Count
) -> Count:
    """Return Newcombe's variance of an estimate of `auc`. At 0.5 it is Mann and Whitney's."""
    covariance_term = ((positive_count + negative_count) / 2 - 1) * (
        (1 - auc) / (2 - auc) + auc / (1 + auc)
    )
    return auc * (1 - auc) * (1 + covariance_term) / (positive_count * negative_count)


def compute_auc_interval(
    value: float, positive_count: float, negative_count: float, inflation: float
) -> Interval:
    """Return Newcombe's score interval: the AUCs that a z-test of `value` does not reject."""

    def compute_excess(theta: float) -> float:
        variance = compute_auc_variance(theta, positive_count, negative_count)
        return (value - theta) ** 2 - (Z_95 * inflation) ** 2 * variance

    clipped = min(max(value, 1e-9), 1 - 1e-9)
    low = brentq(compute_excess, 0, clipped) if value > 1e-9 else 0
    high = brentq(compute_excess, clipped, 1) if value < 1 - 1e-9 else 1
    return min(low, value), max(high, value)


def compute_log_margin(influences: np.ndarray, inflation: float) -> float:
    """Return the t margin of a logarithm from each speaker's influence, or NaN for one speaker.

    Losses are skewed, so their intervals are computed on the log scale.
    """
    if (count := len(influences)) < 2:
        return np.nan
    return inflation * stdtrit(count - 1, 0.975) * influences.std(ddof=1) / np.sqrt(count)


def divide_by_mean(values: np.ndarray) -> np.ndarray:
    """Return `values` relative to their mean, or unscaled if the mean is 0."""
    return values / (values.mean() or 1)
