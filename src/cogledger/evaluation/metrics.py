"""Metrics of stored predictions.

Each metric pools the folds of a repeat, weights speakers equally, and is averaged over repeats.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cogledger.evaluation.clinical import compute_calibration_metrics, compute_screening_metrics
from cogledger.evaluation.intervals import (
    UNDEFINED,
    Metric,
    compute_auc_interval,
    compute_log_margin,
    compute_proportion_interval,
    divide_by_mean,
    estimate_proportion,
    get_inflation,
)
from cogledger.evaluation.targets import Target
from cogledger.evaluation.weights import compute_speaker_weights


def compute_metrics(predictions: pd.DataFrame, target: Target) -> dict[str, float | None]:
    """Return the metrics of predictions.csv. The official test set's have the prefix `test_`."""
    is_test = predictions["fold"] == "test"
    test_metrics = compute_set_metrics(predictions[is_test], target)
    prefixed = {f"test_{name}": value for name, value in test_metrics.items()}
    return compute_set_metrics(predictions[~is_test], target) | prefixed


def compute_seeded_metrics(tables: list[pd.DataFrame], target: Target) -> dict[str, float | None]:
    """Return the first seed's metrics, and the headline metric's variation over all `tables`."""
    metrics_by_seed = [compute_metrics(table, target) for table in tables]
    if len(metrics_by_seed) == 1:
        return metrics_by_seed[0]
    name = "auc" if target.classes else "rmse"
    values = np.array([metrics[name] for metrics in metrics_by_seed], float)
    statistics = {"sd": values.std(ddof=1), "min": values.min(), "max": values.max()}
    return metrics_by_seed[0] | {
        f"{name}_seed_{statistic}": float(value) for statistic, value in statistics.items()
    }


def compute_set_metrics(predictions: pd.DataFrame, target: Target) -> dict[str, float | None]:
    """Return each metric on one set of speakers, with its bounds `<name>_low` and `<name>_high`.

    An undefined value is None. The result is empty if no row has a target.
    """
    rows = predictions[predictions["truth"].notna()].sort_values(["speaker", "visit", "repeat"])
    if rows.empty:
        return {}
    # Each column becomes a matrix of visits by repeats.
    shape = (-1, rows["repeat"].nunique())
    columns = {name: rows[name].to_numpy().reshape(shape) for name in rows}
    speakers = np.unique(columns["speaker"][:, 0], return_inverse=True)[1]
    compute = _compute_label_metrics if target.classes else _compute_score_metrics
    return {
        name + suffix: float(value) if np.isfinite(value) else None
        for name, *values in compute(columns, speakers, target, get_inflation(rows["fold"].iloc[0]))
        for suffix, value in zip(("", "_low", "_high"), values, strict=False)
    }


def format_class_auc_name(class_name: str) -> str:
    """Return the name of a class's AUC against the first class. `auc_low` is a bound of `auc`."""
    return f"auc_class_{class_name}" if class_name in ("low", "high") else f"auc_{class_name}"


def compute_roc_curve(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return two rows: the weighted false and true positive rates at each threshold."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    counts = [np.bincount(ranks, weights * mask) for mask in (~is_positive, is_positive)]
    return np.array([np.append(0, np.cumsum(count)) / count.sum() for count in counts])


def _average_by_speaker(values: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    speaker_indices = np.unique(speakers, return_inverse=True)[1]
    return np.bincount(speaker_indices, values) / np.bincount(speaker_indices)


def _compute_mean_loss(
    name: str, losses: np.ndarray, speakers: np.ndarray, inflation: float
) -> Metric:
    if not len(losses):
        return name, *UNDEFINED
    speaker_losses = _average_by_speaker(losses.mean(axis=1), speakers)
    mean = speaker_losses.mean()
    factor = np.exp(compute_log_margin(divide_by_mean(speaker_losses), inflation))
    return name, mean, mean / factor, mean * factor


def _compute_score_metrics(
    columns: dict[str, np.ndarray], speakers: np.ndarray, target: Target, inflation: float
) -> Iterator[Metric]:
    targets, weights = columns["truth"][:, 0].astype(float), compute_speaker_weights(speakers)
    residuals = columns["prediction"].astype(float) - targets[:, None]
    mse = np.average(residuals**2, axis=0, weights=weights)
    relative_mse = divide_by_mean(_average_by_speaker((residuals**2).mean(axis=1), speakers))
    rmse, factor = np.sqrt(mse).mean(), np.exp(compute_log_margin(relative_mse, inflation) / 2)
    yield "rmse", rmse, rmse / factor, rmse * factor
    yield _compute_mean_loss("mae", abs(residuals), speakers, inflation)

    variances = _average_by_speaker((targets - np.average(targets, weights=weights)) ** 2, speakers)
    unexplained = mse.mean() / variances.mean() if np.ptp(targets) else np.nan
    factor = np.exp(compute_log_margin(relative_mse - divide_by_mean(variances), inflation))
    yield "r2", 1 - unexplained, 1 - unexplained * factor, 1 - unexplained / factor

    is_minority = targets < target.minority_below
    for name, mask in (("mae_minority", is_minority), ("mae_majority", ~is_minority)):
        yield _compute_mean_loss(name, abs(residuals[mask]), speakers[mask], inflation)


def _compute_label_metrics(
    columns: dict[str, np.ndarray], speakers: np.ndarray, target: Target, inflation: float
) -> Iterator[Metric]:
    classes, weights = list(target.classes), compute_speaker_weights(speakers)
    # The axes are class, visit and repeat. `is_actual` has no repeat axis.
    is_actual = np.array([columns["truth"][:, 0] == name for name in classes])
    is_predicted = np.array([columns["prediction"] == name for name in classes])
    probabilities = np.array([columns[f"p_{name}"] for name in classes], float)
    class_sizes, predicted_sizes = is_actual @ weights, weights @ is_predicted
    true_positives = weights @ (is_predicted & is_actual[:, :, None])
    total, has_all_classes = weights.sum(), class_sizes.all()

    # With more than two classes, this is the mean one-vs-rest AUC.
    aucs = [
        _estimate_auc(is_actual[i], probabilities[i], weights, inflation)
        for i in (range(len(classes)) if len(classes) > 2 else [1])
    ]
    auc, low, high = np.mean(aucs, axis=0)
    yield "auc", auc, low, high
    for i, name in list(enumerate(classes))[1:] if len(classes) > 2 else []:
        mask = is_actual[0] | is_actual[i]
        odds = probabilities[i, mask] / probabilities[0, mask].clip(min=1e-300)
        pair_weights = compute_speaker_weights(speakers[mask])
        estimate = _estimate_auc(is_actual[i, mask], odds, pair_weights, inflation)
        yield format_class_auc_name(name), *estimate

    recalls = (true_positives / np.where(class_sizes, class_sizes, 1)[:, None]).mean(axis=1)
    precisions = (true_positives / np.where(predicted_sizes, predicted_sizes, 1)).mean(axis=1)
    f1 = (2 * true_positives / np.maximum(class_sizes[:, None] + predicted_sizes, 1e-12)).mean()
    # A mean over classes has the variance of this many speakers in classes of equal size.
    effective_size = len(classes) ** 2 / (1 / class_sizes).sum() if has_all_classes else 0
    yield estimate_proportion(
        "accuracy", true_positives.sum(axis=0).mean() / total, total, inflation
    )
    yield estimate_proportion("balanced_accuracy", recalls.mean(), effective_size, inflation)
    yield estimate_proportion("f1_macro", f1, effective_size, inflation)
    for i, name in enumerate(classes):
        interval = compute_proportion_interval(precisions[i], predicted_sizes[i].mean(), inflation)
        yield f"precision_{name}", precisions[i], *interval
        yield estimate_proportion(f"recall_{name}", recalls[i], class_sizes[i], inflation)
    squared_errors = ((probabilities - is_actual[:, :, None]) ** 2).sum(axis=0)
    brier_losses = squared_errors / 2 if len(classes) == 2 else squared_errors
    yield _compute_mean_loss("brier", brier_losses, speakers, inflation)
    yield from compute_screening_metrics(~is_actual[0], ~is_predicted[0], weights, inflation)
    yield from compute_calibration_metrics(~is_actual[0], 1 - probabilities[0], weights, inflation)


def _estimate_auc(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray, inflation: float
) -> tuple[float, float, float]:
    """Return the mean AUC over the columns of `scores`, and its interval."""
    if is_positive.all() or not is_positive.any():
        return UNDEFINED
    curves = [compute_roc_curve(is_positive, column, weights) for column in scores.T]
    auc = min(1, float(np.mean([np.trapezoid(tpr, fpr) for fpr, tpr in curves])))
    counts = weights[is_positive].sum(), weights[~is_positive].sum()
    return auc, *compute_auc_interval(auc, *counts, inflation)
