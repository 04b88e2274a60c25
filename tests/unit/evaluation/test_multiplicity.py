import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from cogledger.evaluation.multiplicity import apply_holm_correction, apply_max_t_correction


def test_holm_correction_is_step_down_and_preserves_order():
    adjusted = apply_holm_correction([0.01, 0.04, 0.03, 0.005, 0.9])
    assert adjusted == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
    assert apply_holm_correction([0.6, 0.7]) == [1, 1]
    assert apply_holm_correction([]) == []


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_max_t_correction_is_step_down_and_follows_the_multivariate_normal(correlation):
    correlations = np.full((3, 3), correlation) + (1 - correlation) * np.eye(3)
    adjusted = apply_max_t_correction(np.array([1.5, 2.0, 0.1]), np.linalg.cholesky(correlations))
    expected = [
        1 - multivariate_normal.cdf([1.5] * 2, cov=correlations[:2, :2]),
        1 - multivariate_normal.cdf([2.0] * 3, cov=correlations),
        norm.sf(0.1),
    ]
    assert adjusted == pytest.approx(expected, abs=0.005)
