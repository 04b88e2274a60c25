"""The PLS path."""

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from cogledger.methods.pls import compute_pls_path


@pytest.mark.parametrize("shape", [(25, 384), (80, 12)])
def test_predictions_equal_scikit_learns(shape):
    random = np.random.default_rng(0)
    x, y = random.normal(size=shape) * random.random(shape[1]), random.normal(size=shape[0])
    x[:, 0] = 1
    coef, intercept = compute_pls_path(x, y, np.ones(len(y)), 10)
    x_test = random.normal(size=shape)
    for i in range(10):
        expected = PLSRegression(i + 1).fit(x, y).predict(x_test)
        assert x_test @ coef[:, i] + intercept[i] == pytest.approx(expected, abs=1e-6)


def test_weights_equal_repeating_the_rows_for_scikit_learn():
    random = np.random.default_rng(1)
    x, y, counts = random.normal(size=(20, 30)), random.normal(size=20), random.integers(1, 5, 20)
    coef, intercept = compute_pls_path(x, y, counts / 7, 3)
    expected = PLSRegression(3).fit(x.repeat(counts, axis=0), y.repeat(counts)).predict(x)
    assert x @ coef[:, 2] + intercept[2] == pytest.approx(expected, abs=1e-6)


def test_last_solution_repeats_with_more_components_than_rows():
    x, y = np.random.default_rng(0).normal(size=(3, 20)), np.array([22.0, 28, 30])
    coef, intercept = compute_pls_path(x, y, np.ones(3), 10)
    assert coef[:, -1] == pytest.approx(coef[:, 1])
    assert x @ coef[:, -1] + intercept[-1] == pytest.approx(y)
