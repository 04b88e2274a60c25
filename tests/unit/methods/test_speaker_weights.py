"""Repeating a speaker's visit changes no scaler and no model without random draws."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler
from support.synthetic_data import (
    create_dataset,
    create_input,
    create_visits,
    fit_split,
    select_variant,
)

from cogledger.catalog.methods import create_method
from cogledger.evaluation.contract import Rows
from cogledger.methods.scaling import fit_scaler

ESTIMATOR = {"estimator": "sklearn.linear_model.LogisticRegression", "params": {"tol": 1e-8}}
SETTINGS = {
    "custom": {"linear": ESTIMATOR | {"features": ["embedding", "words"]}},
    "fusion": {"max_epochs": 1, "width": 4},
    "recurrence": {"epochs": 1, "size": 16, "trees": 1, "depths": 1},
}
VISITS = create_visits(0, 20)


def fit_repeated(variant, visit_count):
    """Return the final model, with `visit_count` identical visits of every third speaker."""
    copies = (VISITS[::3].assign(visit=str(i), anchor=False) for i in range(1, visit_count))
    visits = pd.concat([VISITS, *copies]).sort_values(["speaker", "visit"], ignore_index=True)
    data = create_dataset(visits, variant)
    *_, split = data.iterate_splits()
    return fit_split(variant, data, split).model


@pytest.mark.parametrize(
    "name",
    [
        *("baseline/tfidf", "baseline/char-ngram-score", "baseline/sbert", "custom/linear"),
        *("augmentation/none", "ensemble/label", "ensemble/score"),
        *("control/all", "control/all-plus-speech-score", "control/chance-score"),
    ],
)
def test_repeated_visits_change_no_prediction(name):
    variant = select_variant(name, **SETTINGS)
    variant = replace(variant, inputs=variant.inputs + variant.optional_inputs)
    rows = Rows({key: create_input(key, create_visits(1, 6)) for key in variant.inputs})
    expected, actual = (
        create_method(variant).predict(fit_repeated(variant, count), rows) for count in (1, 6)
    )
    assert actual == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("fusion/lstm", ["discourse.mean", "discourse.spread", "frames.mean", "frames.axes"]),
        ("recurrence/padded", ["scale", "length"]),
    ],
)
def test_repeated_visits_change_no_scaler_of_a_network(name, keys):
    variant = select_variant(name, **SETTINGS)
    if variant.family == "fusion":
        variant = replace(variant, settings=variant.settings | {"projection": 2})
    expected, actual = (fit_repeated(variant, count) for count in (1, 6))
    for key in keys:
        assert abs(actual[key]) == pytest.approx(abs(expected[key]), abs=1e-5), key


def test_scaler_equals_scikit_learns_with_weights_and_missing_values():
    random = np.random.default_rng(0)
    values, weights = random.normal(size=(12, 5)), random.random(12)
    values[:3, 0], values[:, 4] = np.nan, 1e6 / 3
    scaler, reference = fit_scaler(values, weights), StandardScaler().fit(values, None, weights)
    assert scaler["mean"] == pytest.approx(reference.mean_)
    # Four columns vary, so a row has unit norm at twice their standard deviations.
    assert scaler["spread"] == pytest.approx([*reference.scale_[:4] * 2, np.inf])
