"""The metrics and their confidence intervals."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from support.synthetic_data import create_target

from cogledger.evaluation.metrics import compute_metrics, format_class_auc_name
from cogledger.evaluation.targets import Target

# No classes means a score.
parametrize_classes = pytest.mark.parametrize("classes", [[], ["a", "b"], ["a", "b", "c"]])


def create_predictions(seed, classes):
    """Return two repeats, with tied probabilities and unequal numbers of visits per speaker."""
    random = np.random.default_rng(seed)
    speakers = np.repeat(np.arange(24), random.integers(1, 4, 24))
    visits = pd.DataFrame({"speaker": speakers.astype(str), "visit": np.arange(len(speakers))})
    table = pd.concat([visits.assign(repeat=r, fold="0") for r in range(2)], ignore_index=True)
    if not classes:
        targets = np.tile(20 + speakers % 11, 2)
        return table.assign(truth=targets, prediction=targets + random.normal(size=len(table)))
    targets, names = np.tile(speakers % len(classes), 2), np.array(classes)
    probabilities = random.integers(1, 5, (len(table), len(names))) + np.eye(len(names))[targets]
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    table[[f"p_{name}" for name in classes]] = probabilities
    return table.assign(truth=names[targets], prediction=names[probabilities.argmax(1)])


def compute_reference_metrics(rows, classes):
    weights = {"sample_weight": 1 / rows.groupby("speaker")["visit"].transform("size")}
    pair = rows["truth"], rows["prediction"]
    if not classes:
        minority_weights = weights["sample_weight"] * (rows["truth"] < 28)
        return {
            "rmse": sk.root_mean_squared_error(*pair, **weights),
            "mae": sk.mean_absolute_error(*pair, **weights),
            "r2": sk.r2_score(*pair, **weights),
            "mae_minority": sk.mean_absolute_error(*pair, sample_weight=minority_weights),
        }
    targets, probabilities = rows["truth"], rows[[f"p_{name}" for name in classes]].to_numpy()
    if len(classes) == 2:
        targets, probabilities = targets == "b", probabilities[:, 1]
    class_aucs = {}
    for name in classes[1:] if len(classes) > 2 else []:
        pair_weights = weights["sample_weight"] * rows["truth"].isin(["a", name])
        odds = rows[f"p_{name}"] / rows["p_a"]
        class_aucs[f"auc_{name}"] = sk.roc_auc_score(
            rows["truth"] == name, odds, sample_weight=pair_weights
        )
    is_positive = rows["truth"] != "a", rows["prediction"] != "a"
    return class_aucs | {
        "sensitivity": sk.recall_score(*is_positive, **weights),
        "specificity": sk.recall_score(*is_positive, pos_label=False, **weights),
        "auc": sk.roc_auc_score(targets, probabilities, multi_class="ovr", **weights),
        "brier": sk.brier_score_loss(targets, probabilities, **weights),
        "accuracy": sk.accuracy_score(*pair, **weights),
        "balanced_accuracy": sk.balanced_accuracy_score(*pair, **weights),
        "f1_macro": sk.f1_score(*pair, average="macro", **weights),
        "precision_b": sk.precision_score(*pair, labels=["b"], average="macro", **weights),
        "recall_a": sk.recall_score(*pair, labels=["a"], average="macro", **weights),
    }


def score_table(table, classes):
    label = Target("label", 5, 2, 0, {name: [name] for name in classes})
    return compute_metrics(table, label if classes else create_target("score"))


@parametrize_classes
@pytest.mark.parametrize("seed", range(3))
def test_metrics_equal_scikit_learns_averaged_over_repeats(classes, seed):
    table = create_predictions(seed, classes)
    metrics = score_table(table.sample(frac=1, random_state=0), classes)
    by_repeat = (compute_reference_metrics(rows, classes) for _, rows in table.groupby("repeat"))
    for name, expected in pd.DataFrame(by_repeat).mean().items():
        assert metrics[name] == pytest.approx(expected)
        assert metrics[f"{name}_low"] < expected < metrics[f"{name}_high"]


@parametrize_classes
def test_duplicating_visits_narrows_no_interval(classes):
    table = create_predictions(0, classes)
    doubled = pd.concat([table, table.assign(visit=table["visit"] + 1000)])
    assert score_table(doubled, classes) == pytest.approx(score_table(table, classes))


def test_official_test_set_has_narrower_intervals_than_cross_validation():
    table = create_predictions(0, ["a", "b"]).query("repeat == 0")
    metrics = score_table(pd.concat([table, table.assign(fold="test")]), ["a", "b"])
    assert metrics["test_auc"] == metrics["auc"]
    assert metrics["auc_low"] < metrics["test_auc_low"]


def test_perfect_auc_has_an_interval_of_nonzero_width():
    table = create_predictions(0, ["a", "b"])
    table = table.assign(p_b=(table["truth"] == "b") * 1.0, p_a=(table["truth"] == "a") * 1.0)
    metrics = score_table(table, ["a", "b"])
    assert metrics["auc_low"] < 0.9 < metrics["auc"] <= metrics["auc_high"] == 1


def test_metric_of_an_empty_group_is_none():
    target = replace(create_target("score"), minority_below=0)
    metrics = compute_metrics(create_predictions(0, []), target)
    assert metrics["mae_minority"] is None
    assert metrics["mae_majority"] == metrics["mae"]


@pytest.mark.parametrize("classes", [["a", "b"], ["a", "b", "c"]])
def test_counts_equal_scikit_learns_confusion_matrix(classes):
    table = create_predictions(0, classes)
    weights = 1 / table.groupby("speaker")["visit"].transform("size")
    pair = table["truth"] != "a", table["prediction"] != "a"
    counts = sk.confusion_matrix(*pair, sample_weight=weights).ravel()
    metrics = score_table(table, classes)
    names = "true_negatives", "false_positives", "false_negatives", "true_positives"
    assert [metrics[name] for name in names] == pytest.approx(counts)
    # The predictive values are those of the counts, which are means over the repeats.
    assert metrics["ppv"] == pytest.approx(sk.precision_score(*pair, sample_weight=weights))
    npv = sk.precision_score(*pair, pos_label=False, sample_weight=weights)
    assert metrics["npv"] == pytest.approx(npv)


def test_class_auc_is_defined_if_another_class_is_absent():
    classes = ["a", "b", "c"]
    table = create_predictions(0, classes)
    metrics = score_table(table.query("truth != 'c'"), classes)
    assert metrics["auc_b"] == score_table(table, classes)["auc_b"]
    assert [metrics[name] for name in ("auc", "auc_c", "balanced_accuracy")] == [None] * 3


def test_classes_named_low_and_high_do_not_replace_the_bounds_of_the_auc():
    expected, actual = (
        score_table(create_predictions(0, classes), classes)
        for classes in (["a", "b", "c"], ["none", "low", "high"])
    )
    assert (actual["auc_low"], actual["auc_high"]) == (expected["auc_low"], expected["auc_high"])
    assert actual[format_class_auc_name("low")] == expected["auc_b"]
