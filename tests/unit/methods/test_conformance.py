"""The requirements on every method and every tabular input in the catalog."""

from dataclasses import replace

import numpy as np
import pytest
from joblib import Parallel, delayed
from support.synthetic_data import (
    create_dataset,
    create_input,
    create_target,
    create_visits,
    cross_validate,
    evaluate_variant,
    fit_split,
    is_same_model,
)

from cogledger.catalog.families import FAMILIES
from cogledger.catalog.inputs import INPUTS, TABULAR_INPUTS
from cogledger.catalog.methods import create_method
from cogledger.catalog.params import parse_params
from cogledger.catalog.selection import select_variants
from cogledger.catalog.specs import InputSpec, Variant
from cogledger.evaluation.contract import Rows
from cogledger.evaluation.folds import create_outer_folds

FOREST = {"estimator": "sklearn.ensemble.ExtraTreesRegressor", "params": {"n_estimators": 10}}
SETTINGS = {
    "runs": [*FAMILIES, *(name for family in FAMILIES.values() for name in family.opt_in_runs)],
    "augmentation": {"k": [2], "seeds": 2},
    "custom": {
        "svm": {"estimator": "sklearn.svm.SVC", "features": ["words"], "search": {"C": [1, 9]}},
        "forest": FOREST | {"features": ["embedding", "discourse"], "target": "score"},
    },
}
VARIANTS = [
    replace(variant, inputs=variant.inputs + variant.optional_inputs)
    for variant in select_variants(parse_params(SETTINGS))
]
# `control/all-plus-speech` has the same method as the other nested control.
LEARNING_VARIANTS = [
    variant
    for variant in VARIANTS
    if variant.method != "Chance" and not variant.name.startswith("control/demographics-plus")
]


def parametrize_variants(variants):
    return pytest.mark.parametrize("variant", variants, ids=lambda variant: variant.name)


def alter_speakers(visits, speakers):
    """Change the label, the score, the text and the vector, and so every input, of `speakers`."""
    visits = visits.copy()
    mask = visits["speaker"].isin(speakers)
    visits.loc[mask, "label"] = visits["label"].map({"AD": "Control", "Control": "AD"})
    visits.loc[mask, "score"] = 3.5
    visits.loc[mask, "text"] = "entirely other words, and many more of them. " * 9
    visits["vector"] = visits["vector"] + np.where(mask, 9, 0)
    return visits


@parametrize_variants(LEARNING_VARIANTS)
def test_model_depends_only_on_training_speakers(variant):
    visits = create_visits(0, 16, visit_count=2)
    folds = create_outer_folds(visits, create_target(variant.target))
    data = create_dataset(visits, variant, folds=folds)
    split = next(data.iterate_splits())

    def fit_altered(speakers):
        altered_data = create_dataset(alter_speakers(visits, speakers), variant, folds=folds)
        return fit_split(variant, altered_data, split).model

    model = fit_altered([])
    assert is_same_model(model, fit_altered(data.speakers[split.test]))
    assert not is_same_model(model, fit_altered(data.speakers[split.train[:1]]))

    rows = Rows({name: data.inputs[name] for name in variant.inputs})
    single, batched = (
        create_method(variant).predict(model, rows.take(indices)) for indices in ([0], [5, 0, 9])
    )
    assert single[0] == pytest.approx(batched[1], abs=1e-5)


@parametrize_variants(LEARNING_VARIANTS)
def test_injected_signal_is_learned(variant):
    target = create_target(variant.target, folds=3)
    if variant.method == "Siamese":
        # Calibration refits this network, and so strong a signal needs few epochs.
        variant = replace(variant, settings=variant.settings | {"epochs": 10})
    data = create_dataset(create_visits(1, 48, signal=5), variant, target)
    metrics = evaluate_variant(variant, data).metrics
    assert metrics["auc"] > 0.85 if variant.target == "label" else metrics["r2"] > 0.5


def compute_null_auc(variant, seed):
    data = create_dataset(create_visits(seed, 40, signal=0, visit_count=3), variant)
    return cross_validate(variant, data)["auc"]


@pytest.mark.slow
@parametrize_variants([variant for variant in LEARNING_VARIANTS if variant.target == "label"])
def test_similar_visits_with_random_labels_score_at_chance(variant):
    """tests/statistical/test_leakage.py is the short form."""
    mean = np.mean(Parallel(-1)(delayed(compute_null_auc)(variant, seed) for seed in range(20)))
    print(f"\n{variant.name}: {mean:.3f}")
    assert mean <= 0.58


def test_only_controls_read_confounds():
    confounds = {name for name, spec in INPUTS.items() if spec.is_confound}
    assert {v.family for v in VARIANTS if confounds & set(v.required_inputs)} == {"control"}


@pytest.mark.parametrize("name", TABULAR_INPUTS)
def test_every_tabular_input_fits_a_linear_model(name):
    test_injected_signal_is_learned(Variant(f"baseline/{name}", "label", "Logistic", [name]))


@pytest.mark.parametrize(("target", "method"), [("label", "Logistic"), ("score", "Ridge")])
@pytest.mark.parametrize("text_function", [None, INPUTS["measures"].text_function])
def test_new_tabular_input_needs_no_test_support(monkeypatch, text_function, target, method):
    monkeypatch.setitem(INPUTS, "new", InputSpec("new", "", (), text_function=text_function))
    visits = create_visits(0)
    if text_function:
        expected = create_input("measures", visits)
        assert create_input("new", visits)[expected.columns].equals(expected)
    variant = Variant("baseline/new", target, method, ["new"])
    test_model_depends_only_on_training_speakers(variant)
    test_injected_signal_is_learned(variant)
