"""XGBoost's grid search and sample weights."""

from dataclasses import fields

import numpy as np
import pytest
import xgboost
from sklearn.metrics import roc_auc_score
from support.synthetic_data import create_training_data, create_visits

from cogledger.catalog.families.recurrence import RecurrenceParams
from cogledger.methods.recurrence.trees import BoostedTrees, predict_probabilities


def create_trees(**settings):
    names = {field.name for field in fields(BoostedTrees)}
    return BoostedTrees(**RecurrenceParams(**settings).model_dump(include=names))


def test_grid_search_selects_a_sufficient_depth():
    features = np.random.default_rng(0).normal(size=(200, 2))
    # XOR, which trees of depth 1 cannot learn.
    targets = (features.prod(axis=1) > 0).astype(int)
    training = create_training_data(create_visits(0, 200), targets)
    result = create_trees(depths=[1, 4], columns=1).fit_trees(features, training)
    assert result.chosen["depth"] == 4
    booster = xgboost.Booster(model_file=bytearray(result.model["trees"]))
    assert booster.num_boosted_rounds() == result.chosen["trees"]
    assert roc_auc_score(targets, predict_probabilities(result.model, features)[:, 1]) > 0.95


def test_speakers_and_classes_are_weighted_equally_in_a_small_cohort():
    visits = create_visits(0, 7).iloc[[0] * 9 + list(range(1, 7))]
    targets = np.array([0] * 12 + [1] * 3)
    training = create_training_data(visits, targets)
    trees, features = create_trees(subsamples=1), targets[:, None] * 1.0
    uninformed = trees.fit_trees(features * 0, training).model
    assert predict_probabilities(uninformed, features) == pytest.approx(0.5, abs=1e-4)
    informed = trees.fit_trees(features, training).model
    assert (predict_probabilities(informed, features)[np.arange(15), targets] > 0.8).all()
