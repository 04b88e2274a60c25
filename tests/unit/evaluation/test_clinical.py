"""Screening rates, the calibration slope and intercept, and the net benefit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from cogledger.evaluation.clinical import (
    compute_calibration_metrics,
    compute_net_benefit,
    compute_screening_metrics,
)


def estimate_calibration(is_positive, probabilities, weights=None):
    weights = np.ones(len(is_positive)) if weights is None else weights
    metrics = compute_calibration_metrics(is_positive, probabilities[:, None], weights, 1)
    return [values for _, *values in metrics]


def draw_outcomes(seed, count, slope=1, intercept=0):
    random = np.random.default_rng(seed)
    logits = random.normal(-1, 1.5, count)
    return random.random(count) < expit(slope * logits + intercept), expit(logits)


def test_screening_rates_have_wilsons_intervals():
    is_positive, is_flagged = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [8, 2, 6, 24], 0).T > 0
    metrics = compute_screening_metrics(is_positive, is_flagged[:, None], np.ones(40), 1)
    estimates = {name: values for name, *values in metrics}
    counts = {"sensitivity": (8, 10), "specificity": (24, 30), "ppv": (8, 14), "npv": (24, 26)}
    for name, (correct, total) in counts.items():
        interval = binomtest(correct, total).proportion_ci(method="wilson")
        assert estimates[name] == pytest.approx([correct / total, *interval])


def test_ppv_is_undefined_if_nobody_is_flagged():
    metrics = compute_screening_metrics(np.arange(4) < 1, np.zeros((4, 1), bool), np.ones(4), 1)
    values = {name: value for name, value, *_ in metrics}
    assert np.isnan(values["ppv"])
    assert (values["sensitivity"], values["specificity"], values["npv"]) == (0, 1, 0.75)


def test_slope_and_intercept_are_the_maximum_likelihood_estimates():
    is_positive, probabilities = draw_outcomes(0, 200, slope=0.5, intercept=0.4)
    logits, weights = logit(probabilities), 1 / np.resize([1, 2, 2], 200)
    (slope, *_), (intercept, *_) = estimate_calibration(is_positive, probabilities, weights)
    reference = LogisticRegression(alpha=0, tol=1e-10).fit(logits[:, None], is_positive, weights)
    assert slope == pytest.approx(reference.coef_.item(), abs=1e-5)
    optimum = minimize_scalar(
        lambda offset: log_loss(is_positive, expit(logits + offset), sample_weight=weights)
    )
    assert intercept == pytest.approx(optimum.x, abs=1e-5)


def test_intervals_cover_a_slope_of_one_and_an_intercept_of_zero():
    estimates = np.array([estimate_calibration(*draw_outcomes(seed, 150)) for seed in range(200)])
    coverage = ((estimates[..., 1] < [1, 0]) & (estimates[..., 2] > [1, 0])).mean(axis=0)
    assert coverage == pytest.approx([0.95, 0.95], abs=0.04)


@pytest.mark.parametrize("probabilities", [[0.5] * 4, [0, 0.2, 0.8, 1]], ids=["constant", "exact"])
def test_slope_is_undefined_without_overlap_between_the_classes(probabilities):
    slope, intercept = estimate_calibration(np.arange(4) > 1, np.array(probabilities))
    assert np.isnan(slope).all()
    assert intercept[0] == pytest.approx(0, abs=1e-6)


@given(
    st.lists(st.tuples(st.booleans(), st.floats(0, 1), st.integers(1, 3)), min_size=1),
    st.floats(0.01, 0.99),
)
def test_net_benefit_is_true_positives_minus_weighted_false_positives(rows, threshold):
    flagged = [outcome for outcome, p, count in rows for _ in range(count) if p >= threshold]
    benefit = flagged.count(True) - flagged.count(False) * threshold / (1 - threshold)
    is_positive, probabilities, counts = map(np.array, zip(*rows, strict=True))
    actual = compute_net_benefit(is_positive, probabilities, counts / 3, np.array([threshold]))
    assert actual.sum() == pytest.approx(benefit / counts.sum())
