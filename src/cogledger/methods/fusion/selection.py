"""Selecting and standardizing the discourse features of the linguistic branch."""

import json
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from cogledger.core.files import JsonValue
from cogledger.evaluation.contract import ModelArrays, TrainingData, TrainingError
from cogledger.evaluation.weights import balance_class_weights
from cogledger.methods.fusion.curated import is_curated

FeatureSelection = Literal["all", "significant", "curated", "searched"]

SIGNIFICANCE_LEVEL = 0.05
# If no feature is significant, this many with the smallest p-values are selected.
FALLBACK_FEATURE_COUNT = 3
# Without clipping, a feature that barely varies in training could dominate for a new speaker.
MAX_Z_SCORE = 4


def select_features(
    training: TrainingData, selection: FeatureSelection
) -> tuple[list[str], dict[str, JsonValue]]:
    """Return the selected features' names, and the entries for `FitResult.chosen`.

    Raises:
        TrainingError: Every candidate feature is constant or missing.
    """
    table, targets, weights = training.rows.inputs["discourse"], training.targets, training.weights
    names = list(table.columns[table.max() - table.min() > 1e-9])
    if selection == "curated":
        names = [name for name in names if is_curated(name)]
    if not names:
        kind = "curated" if selection == "curated" else "discourse"
        raise TrainingError(f"No {kind} feature varies between the training speakers.")
    diagnostics: dict[str, JsonValue] = {}
    if selection == "significant":
        values = table[names].to_numpy(float)
        p_values = np.array([compute_anova_p(column, targets, weights) for column in values.T])
        indices = np.flatnonzero(p_values < SIGNIFICANCE_LEVEL)
        diagnostics["none_significant"] = not len(indices)
        if not len(indices):
            indices = np.sort(p_values.argsort(kind="stable")[:FALLBACK_FEATURE_COUNT])
        names = [names[i] for i in indices]
    if selection == "searched":
        values = standardize_features(fit_feature_scaler(table[names], weights), table)
        names = [names[i] for i in run_backward_elimination(values.astype(float), training)]
    return names, {} if selection == "all" else {"features": names, **diagnostics}


def compute_anova_p(values: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
    """Return the p-value of a one-way ANOVA whose sample size is the sum of `weights`.

    For two classes it equals that of Student's t-test. Rows with NaN are ignored.
    """
    is_observed = ~np.isnan(values)
    values, weights = values[is_observed], weights[is_observed]
    classes, class_indices = np.unique(targets[is_observed], return_inverse=True)
    class_sizes = np.bincount(class_indices, weights)
    df_between, df_within = len(classes) - 1, class_sizes.sum() - len(classes)
    if df_between < 1 or df_within < 1:
        return 1.0
    means = np.bincount(class_indices, weights * values) / class_sizes
    ss_between = class_sizes @ (means - np.average(means, weights=class_sizes)) ** 2
    ss_within = max(weights @ (values - means[class_indices]) ** 2, 1e-30)
    return float(fdtrc(df_between, df_within, ss_between / df_between / (ss_within / df_within)))


def run_backward_elimination(values: np.ndarray, training: TrainingData) -> list[int]:
    """Return the indices of the columns of `values` that backward elimination retains.

    One column is dropped at a time, while that lowers a ridge classifier's error on the inner
    folds. Like the paper's search, it retains features that are informative only in combination.
    """
    weights = balance_class_weights(training.targets, training.weights)
    targets = np.eye(training.class_count)[training.targets] - 1 / training.class_count
    columns = list(range(values.shape[1]))
    while len(columns) > 1:
        error, errors_if_dropped = 0.0, np.zeros(len(columns))
        for train, validation in training.inner_folds:
            x_train, x_validation = values[train][:, columns], values[validation][:, columns]
            weighted = x_train.T * weights[train]
            inverse = np.linalg.inv(weighted @ x_train + values.shape[1] * np.eye(len(columns)))
            coef = inverse @ weighted @ targets[train]
            residuals = x_validation @ coef - targets[validation]
            # The fit without each column follows from the inverse, so no refit is needed.
            changes = (x_validation @ inverse / inverse.diagonal())[:, :, None] * coef
            residuals_if_dropped = residuals[:, None] - changes
            error += weights[validation] @ (residuals**2).sum(axis=1)
            errors_if_dropped += weights[validation] @ (residuals_if_dropped**2).sum(axis=2)
        if errors_if_dropped.min() >= error:
            break
        del columns[errors_if_dropped.argmin()]
    return columns


def fit_feature_scaler(table: pd.DataFrame, weights: np.ndarray) -> ModelArrays:
    """Return the names of the columns, and their weighted means and standard deviations."""
    values = table.to_numpy(float)
    cell_weights = ~np.isnan(values) * weights[:, None]
    cell_weights /= cell_weights.sum(axis=0)
    mean = np.nansum(cell_weights * values, axis=0)
    return {
        "discourse.names": np.frombuffer(json.dumps(list(table)).encode(), np.uint8),
        "discourse.mean": mean,
        "discourse.spread": np.sqrt(np.nansum(cell_weights * (values - mean) ** 2, axis=0)),
    }


def standardize_features(model: ModelArrays, table: pd.DataFrame) -> np.ndarray:
    """Return the clipped z-scores of the model's features. NaN becomes the training mean."""
    values = table[json.loads(model["discourse.names"].tobytes())].to_numpy(float)
    z_scores = (values - model["discourse.mean"]) / model["discourse.spread"]
    return np.nan_to_num(z_scores).clip(-MAX_Z_SCORE, MAX_Z_SCORE).astype(np.float32)
