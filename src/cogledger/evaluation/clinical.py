"""Screening metrics. The first class is negative, and every other class is positive."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit

from cogledger.evaluation.intervals import UNDEFINED, Z_95, Metric, estimate_proportion

# Bounds the logit of a probability of 0 or 1.
MIN_PROBABILITY = 1e-9


def compute_screening_metrics(
    is_positive: np.ndarray, is_flagged: np.ndarray, weights: np.ndarray, inflation: float
) -> Iterator[Metric]:
    """Yield the four rates, and the four counts of speakers, which are means over repeats.

    `is_flagged` is whether a positive class was predicted, with the axes visit and repeat.
    """
    flagged = is_flagged.mean(axis=1)
    true_positives, false_positives = (weights * flagged @ m for m in (is_positive, ~is_positive))
    false_negatives, true_negatives = (
        weights * (1 - flagged) @ mask for mask in (is_positive, ~is_positive)
    )
    for name, correct, incorrect in (
        ("sensitivity", true_positives, false_negatives),
        ("specificity", true_negatives, false_positives),
        ("ppv", true_positives, false_positives),
        ("npv", true_negatives, false_negatives),
    ):
        total = correct + incorrect
        yield estimate_proportion(name, correct / (total or 1), total, inflation)
    yield "true_positives", true_positives
    yield "false_negatives", false_negatives
    yield "false_positives", false_positives
    yield "true_negatives", true_negatives


def compute_calibration_metrics(
    is_positive: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, inflation: float
) -> Iterator[Metric]:
    """Yield the calibration slope, ideally 1, and the intercept at a slope of 1, ideally 0.

    `probabilities` are those of a positive class, with the axes visit and repeat. The slope is
    undefined if they are constant, or separate the classes.
    """
    repeat_count = probabilities.shape[1]
    x = logit(probabilities.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)).ravel()
    y, weights = is_positive.repeat(repeat_count), weights.repeat(repeat_count) / repeat_count
    slope = intercept = UNDEFINED
    if y.any() and not y.all():
        offset = brentq(lambda offset: weights @ (expit(x + offset) - y), -60, 60)
        intercept = _add_wald_interval(offset, np.ones((len(x), 1)), x + offset, weights, inflation)
        if x[y].min() < x[~y].max() - 1e-9 and x[~y].min() < x[y].max() - 1e-9:
            design = np.column_stack([np.ones(len(x)), x - x.mean()])
            coef = _fit_logistic_regression(design, y, weights)
            slope = _add_wald_interval(coef[1], design, design @ coef, weights, inflation)
    yield "calibration_slope", *slope
    yield "calibration_intercept", *intercept


def compute_net_benefit(
    is_positive: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    """Return each row's contribution to the net benefit at each threshold. A column sums to it."""
    benefits = np.where(is_positive[:, None], 1, -thresholds / (1 - thresholds))
    return benefits * (probabilities[:, None] >= thresholds) * weights[:, None] / weights.sum()


def _fit_logistic_regression(design: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    def compute_loss(coef: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ coef
        return weights @ (np.logaddexp(0, logits) - y * logits), weights * (
            expit(logits) - y
        ) @ design

    def compute_hessian(coef: np.ndarray) -> np.ndarray:
        return _compute_information(design, design @ coef, weights)

    options = {"jac": True, "hess": compute_hessian, "method": "trust-exact", "tol": 1e-9}
    return minimize(compute_loss, np.zeros(design.shape[1]), **options).x


def _compute_information(design: np.ndarray, logits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return design.T * (weights * expit(logits) * expit(-logits)) @ design


def _add_wald_interval(
    value: float, design: np.ndarray, logits: np.ndarray, weights: np.ndarray, inflation: float
) -> tuple[float, float, float]:
    """`value` is the coefficient of the last column of `design`."""
    variance = np.linalg.pinv(_compute_information(design, logits, weights))[-1, -1]
    margin = Z_95 * inflation * np.sqrt(variance)
    return value, value - margin, value + margin
