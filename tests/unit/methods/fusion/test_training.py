"""The early-stopping metric."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

from cogledger.methods.fusion.training import compute_macro_f1


def test_macro_f1_equals_scikit_learns():
    targets, predictions, weights = np.random.default_rng(0).integers(3, size=(3, 40))
    expected = f1_score(targets, predictions, average="macro", sample_weight=weights + 1)
    assert compute_macro_f1(targets, predictions, weights + 1) == pytest.approx(expected)
