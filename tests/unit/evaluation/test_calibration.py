"""Calibrated probabilities and the operating point, alone and through the runner."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load
from scipy.special import softmax
from support.synthetic_data import (
    create_dataset,
    create_gaussian_visits,
    create_runner,
    create_target,
    create_visits,
    cross_validate,
    fit_split,
    is_same_model,
    select_variant,
)

from cogledger.catalog.specs import Variant
from cogledger.evaluation.calibration import Calibration, fit_calibration
from cogledger.evaluation.contract import Rows, TrainingError
from cogledger.evaluation.folds import create_outer_folds
from cogledger.evaluation.metrics import compute_set_metrics
from cogledger.evaluation.refits import refit_inner_folds

UNBALANCED_SIZES = {"Control": 150, "AD": 50}
LOGISTIC = select_variant("baseline/sbert")
# Its strong penalty leaves every probability near the prevalence, and their scale grows with the
# number of training rows.
UNDERCONFIDENT = {
    "estimator": "sklearn.linear_model.LogisticRegression",
    "features": ["embedding"],
    "params": {"alpha": 1000},
}
VARIANTS = [
    LOGISTIC,
    Variant("ensemble/label", "label", "LabelEnsemble", ["embedding"]),
    select_variant("custom/unbalanced", custom={"unbalanced": UNDERCONFIDENT}),
]
# With a grid of one point, the method has no held-out outputs, so the runner refits it.
REFITTED = select_variant("recurrence/rqa", recurrence={"trees": 5, "depths": 1})


def create_gaussian_dataset(seed, class_sizes, variant=LOGISTIC, **target_fields):
    classes = {name: [name] for name in class_sizes}
    target = replace(create_target("label", 2), classes=classes, **target_fields)
    return create_dataset(create_gaussian_visits(seed, class_sizes, 1.5), variant, target)


def score_new_speakers(variant, class_sizes, **target_fields):
    """Return the metrics of the final model on ten times as many new speakers."""
    data = create_gaussian_dataset(0, class_sizes, variant, **target_fields)
    new_sizes = {name: 10 * size for name, size in class_sizes.items()}
    population = create_gaussian_dataset(1, new_sizes, variant)
    runner = create_runner(variant, data)
    return compute_set_metrics(runner.predict_external(runner.evaluate(), population), data.target)


def draw_outputs(random, targets):
    return softmax(random.normal(size=(len(targets), 2)) + np.eye(2)[targets], axis=1)


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant.name)
def test_probabilities_are_calibrated_on_unbalanced_classes(variant):
    metrics = score_new_speakers(variant, UNBALANCED_SIZES)
    assert 0.8 < metrics["calibration_slope"] < 1.25
    assert abs(metrics["calibration_intercept"]) < 0.25
    # Predicting the prevalence scores 0.25 * 0.75.
    assert metrics["brier"] < 0.8 * 0.25 * 0.75


def test_middle_one_of_three_ordered_classes_is_calibrated():
    metrics = score_new_speakers(LOGISTIC, {"Control": 120, "MCI": 60, "AD": 60})
    # Without offsets, MCI would get too little probability.
    assert abs(metrics["calibration_intercept"]) < 0.15
    assert 0.8 < metrics["calibration_slope"] < 1.25


def test_class_keeps_the_balanced_threshold():
    data = create_gaussian_dataset(0, UNBALANCED_SIZES)
    runner, split = create_runner(LOGISTIC, data), next(data.iterate_splits())
    rows = Rows(data.inputs).take(split.test)
    outputs = runner.create_method().predict(fit_split(LOGISTIC, data, split).model, rows)
    table = runner.predict_splits([split], "")
    assert (table["prediction"] == "AD").tolist() == (outputs[:, 1] > 0.5).tolist()
    assert (table["prediction"] == "AD").tolist() == (table["p_AD"] > 0.25).tolist()
    assert table["p_AD"].between(0.25, 0.5).any()


@given(st.floats(0.01, 0.99), st.floats(0.01, 0.99), st.floats(0.1, 3))
def test_prevalence_multiplies_the_odds(output, prevalence, slope):
    outputs, shares = np.array([[1 - output, output]]), [1 - prevalence, prevalence]
    ((negative, positive),) = Calibration(slope).compute_probabilities(outputs, shares)
    expected = (output / (1 - output)) ** slope * prevalence / (1 - prevalence)
    assert positive / negative == pytest.approx(expected)


def test_chance_predicts_the_prevalence_in_folds_of_unequal_prevalence():
    variant = select_variant("control/chance")
    data = create_dataset(create_gaussian_visits(0, {"Control": 23, "AD": 7}, 0), variant)
    metrics = cross_validate(variant, data)
    assert metrics["auc"] == 0.5
    assert metrics["brier"] == pytest.approx(7 / 30 * 23 / 30)
    assert metrics["calibration_slope"] is None


@pytest.mark.parametrize("held_out", [[0.75, 0.25], [np.nan] * 2], ids=["constant", "unscored"])
def test_unbalanced_method_does_not_get_the_prevalence_twice(held_out):
    targets, shares = np.repeat([0, 1], [15, 5]), [0.75, 0.25]
    calibration = fit_calibration(
        np.tile(held_out, (20, 1)), targets, np.ones(20), is_balanced=False
    )
    assert calibration.compute_probabilities(np.array([shares]), shares)[0] == pytest.approx(shares)


@pytest.mark.parametrize("variant", [*VARIANTS, REFITTED], ids=lambda variant: variant.name)
def test_held_out_speakers_change_neither_model_nor_calibration(variant):
    visits = create_visits(0, 30, visit_count=2)
    visits.loc[48:, "split"] = "test"
    target = replace(create_target("label"), operating_point={"specificity": 0.8})

    def fit_without(is_altered):
        altered = visits.copy()
        altered.loc[is_altered, ["label", "text"]] = "AD", "other words"
        altered["vector"] = visits["vector"] + np.where(is_altered, 9, 0)
        data = create_dataset(altered, variant, target, create_outer_folds(visits, target), True)
        *_, split = data.iterate_splits()
        fit = fit_split(variant, data, split)
        return fit.model, create_runner(variant, data).calibrate(split, 0, fit)

    model, calibration = fit_without(visits.index < 0)
    new_model, new_calibration = fit_without(visits["split"] == "test")
    assert is_same_model(model, new_model)
    assert calibration == new_calibration
    assert calibration != fit_without(visits.index < 2)[1]


def test_refits_score_each_training_row_once_without_its_speaker():
    data = create_dataset(create_visits(0, 30, visit_count=2), LOGISTIC)
    for split in data.iterate_splits():

        def fit_and_predict(train, validation, split=split):
            assert set(train) | set(validation) == set(split.train)
            assert not set(data.speakers[train]) & set(data.speakers[validation])
            return validation[:, None]

        held_out = refit_inner_folds(data, split, 0, fit_and_predict)
        assert held_out[:, 0].tolist() == split.train.tolist()


def test_stored_model_and_calibration_reproduce_the_test_set_predictions():
    visits = create_visits(0, 30)
    visits.loc[24:, "split"] = "test"
    data = create_dataset(visits, LOGISTIC, create_target("label", 2), official=True)
    runner = create_runner(LOGISTIC, data)
    result, rows = runner.evaluate(), Rows(data.inputs).take(np.arange(24, 30))
    outputs = runner.create_method().predict(load(result.model), rows)
    prevalence = (visits["label"][:24] == "AD").mean()
    expected = result.calibration.compute_probabilities(outputs, [1 - prevalence, prevalence])
    actual = result.predictions[0].query("fold == 'test'")["p_AD"]
    assert actual.tolist() == pytest.approx(expected[:, 1])


@pytest.mark.parametrize(("name", "class_index"), [("specificity", 0), ("sensitivity", 1)])
def test_threshold_reaches_the_rate_on_average_with_few_speakers(name, class_index):
    random, targets, rates = np.random.default_rng(0), np.repeat([0, 1], 14), []
    for _ in range(60):
        calibration = fit_calibration(
            draw_outputs(random, targets), targets, np.ones(28), operating_point={name: 0.79}
        )
        new_outputs = draw_outputs(random, np.full(200, class_index))
        rates.append((calibration.predict_classes(new_outputs) == class_index).mean())
    # The 12th of 14 values exceeds a new one with probability 12 / 15.
    assert np.mean(rates) == pytest.approx(0.8, abs=0.025)


@pytest.mark.parametrize("class_sizes", [{"C": 150, "AD": 150}, {"C": 150, "MCI": 75, "AD": 75}])
@pytest.mark.parametrize(("name", "rate"), [("specificity", 0.9), ("sensitivity", 0.95)])
def test_operating_point_holds_on_new_speakers(name, rate, class_sizes):
    metrics = score_new_speakers(LOGISTIC, class_sizes, operating_point={name: rate})
    assert metrics[name] == pytest.approx(rate, abs=0.05)
    assert min(metrics[f"recall_{label}"] for label in class_sizes) > 0.2


def test_operating_point_without_a_scored_class_raises_training_error():
    held_out, point = np.array([[0.5, 0.5], [np.nan] * 2]), {"specificity": 0.9}
    with pytest.raises(TrainingError, match="operating_point"):
        fit_calibration(held_out, np.arange(2), np.ones(2), operating_point=point)
