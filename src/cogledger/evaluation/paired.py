"""The paired test between two runs, with the speaker as the sampling unit."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, stdtr, stdtrit

from cogledger.core.errors import UserError
from cogledger.evaluation.headline import Headline
from cogledger.evaluation.intervals import Z_95


@dataclass(frozen=True)
class PairedDifference:
    """The first run's metric minus the second's, with its 95% interval and two-sided p-value."""

    metric: str
    difference: float
    low: float
    high: float
    p: float


def compute_paired_difference(first: Headline, second: Headline) -> PairedDifference:
    """Return a score test for AUC, or a t-test by the delta method for RMSE.

    Raises:
        UserError: The two estimates differ in their visits, folds or targets.
    """
    if first.metric != second.metric or not first.rows.equals(second.rows):
        raise UserError(
            "The two runs differ in their target, speakers or folds, so they cannot be paired. "
            "Compare runs made with the same corpus, target and evaluation settings."
        )
    test = _test_aucs if first.metric == "auc" else _test_rmses
    low, high, p_value = test(first, second, first.unit_influences @ second.unit_influences)
    values = first.value - second.value, low, high, min(1, max(p_value, first.min_p_value))
    return PairedDifference(first.metric, *map(float, values))


def _combine_errors(first: float, second: float, correlation: float) -> float:
    """Return the standard error of a difference. It is positive, so that it can divide."""
    return np.sqrt(max(first**2 + second**2 - 2 * correlation * first * second, 1e-18))


def _test_aucs(first: Headline, second: Headline, correlation: float) -> tuple[float, float, float]:
    """Each hypothesis has its own variance, which is nonzero even for a perfect separation."""
    observed = first.value - second.value
    if not (total_factor := first.tie_factor + second.tie_factor):
        return observed, observed, 1

    def compute_z(difference: float) -> float:
        # The two AUCs that differ by `difference`. That of a constant prediction stays at 0.5.
        first_auc = first.value + (difference - observed) * first.tie_factor / total_factor
        first_auc = min(max(first_auc, 0, difference), 1, 1 + difference)
        errors = (
            first.compute_standard_error(first_auc),
            second.compute_standard_error(min(max(first_auc - difference, 0), 1)),
        )
        return abs(observed - difference) / _combine_errors(*errors, correlation)

    def find_bound(limit: float) -> float:
        if compute_z(limit) <= Z_95:
            return limit
        return brentq(lambda difference: compute_z(difference) - Z_95, observed, limit)

    limit = 1 if first.tie_factor and second.tie_factor else 0.5
    return find_bound(-limit), find_bound(limit), 2 * ndtr(-compute_z(0))


def _test_rmses(
    first: Headline, second: Headline, correlation: float
) -> tuple[float, float, float]:
    observed, degrees_of_freedom = first.value - second.value, len(first.influences) - 1
    errors = first.compute_standard_error(), second.compute_standard_error()
    standard_error = _combine_errors(*errors, correlation)
    margin = stdtrit(degrees_of_freedom, 0.975) * standard_error
    p_value = 2 * stdtr(degrees_of_freedom, -abs(observed) / standard_error)
    return observed - margin, observed + margin, p_value
