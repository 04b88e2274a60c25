"""The selection of discourse features."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge

from cogledger.evaluation.contract import Rows, TrainingData
from cogledger.evaluation.folds import create_inner_folds
from cogledger.evaluation.weights import balance_class_weights
from cogledger.methods.fusion.curated import is_curated
from cogledger.methods.fusion.selection import (
    compute_anova_p,
    run_backward_elimination,
    select_features,
)

FEATURE_NAMES = [*(f"C{i}_ratio" for i in range(1, 9)), "avg_fluency", "min_fluency", "meta_ratio"]


def create_training(table, targets):
    folds = create_inner_folds(np.arange(len(targets)), targets, 0)
    rows = Rows({"discourse": table})
    return TrainingData(rows, targets, targets.max() + 1, np.ones(len(targets)), folds, 0, None)


@pytest.mark.parametrize("class_count", [2, 3])
def test_anova_counts_speakers_and_not_visits(class_count):
    random = np.random.default_rng(0)
    targets, visit_counts = np.arange(18) % class_count, random.integers(1, 5, size=18)
    values = np.append(np.nan, random.normal(size=17)) + targets / 2
    expected = stats.f_oneway(*(values[1:][targets[1:] == i] for i in range(class_count))).pvalue
    by_visit = (np.repeat(array, visit_counts) for array in (values, targets, 1 / visit_counts))
    assert compute_anova_p(*by_visit) == pytest.approx(expected)


def test_each_selection_records_its_features():
    targets = np.arange(40) % 2
    # Both classes have the same values, so nothing is significant until a signal is injected.
    noise = np.random.default_rng(0).normal(size=(20, 11)).repeat(2, axis=0)
    table = pd.DataFrame(noise, columns=FEATURE_NAMES)
    table = table.assign(clarity_score=np.nan, num_sentences=3.0)
    training = create_training(table, targets)
    assert select_features(training, "all") == (FEATURE_NAMES, {})
    curated = select_features(training, "curated")[1]["features"]
    assert curated == list(filter(is_curated, FEATURE_NAMES)) != FEATURE_NAMES
    names, chosen = select_features(training, "significant")
    assert chosen == {"features": names, "none_significant": True}
    assert len(names) == 3

    table = table.assign(min_fluency=table["min_fluency"] + 3 * targets)
    training = create_training(table, targets)
    chosen = select_features(training, "significant")[1]
    assert chosen == {"features": ["min_fluency"], "none_significant": False}
    searched = select_features(training, "searched")[1]["features"]
    assert {"min_fluency"} <= set(searched) < set(FEATURE_NAMES)


def test_backward_elimination_equals_refitting_without_each_feature():
    targets = np.arange(30) % 2
    values = np.random.default_rng(1).normal(size=(30, 8)) + np.outer(targets, np.arange(8) < 2)
    training = create_training(None, targets)
    weights, y = balance_class_weights(targets, training.weights), targets - 0.5

    def compute_error(columns):
        x, error = values[:, columns], 0
        for train, validation in training.inner_folds:
            ridge = Ridge(8, fit_intercept=False).fit(x[train], y[train], weights[train])
            error += weights[validation] @ (ridge.predict(x[validation]) - y[validation]) ** 2
        return error

    def drop_worst(columns):
        return min(([j for j in columns if j != i] for i in columns), key=compute_error)

    expected = list(range(8))
    while compute_error(subset := drop_worst(expected)) < compute_error(expected):
        expected = subset
    assert run_backward_elimination(values, training) == expected
    assert 1 < len(expected) < 8
