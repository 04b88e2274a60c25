"""The AUC among speakers who are alike in their confounders."""

import numpy as np
import pandas as pd

from cogledger.evaluation.calibration import compute_centered_logits
from cogledger.evaluation.headline import estimate_headline
from cogledger.evaluation.intervals import compute_auc_interval
from cogledger.evaluation.weights import compute_speaker_weights

# With less of a class's variance left by the confounders, the two cannot be told apart.
MIN_UNEXPLAINED_SHARE = 0.05


def compute_adjusted_auc(
    predictions: pd.DataFrame, confounders: pd.DataFrame, negative: str, positive: str
) -> tuple[float, float, float] | None:
    """Return the covariate-adjusted AUC of class `positive` against `negative`, with its interval.

    The log-odds are regressed on the confounders within the classes, and the confounders' part is
    subtracted. The result is None if a class is absent, or the confounders determine the class.

    Args:
        predictions: The rows of one set of speakers.
        confounders: `speaker`, `visit` and numeric columns, with a row for each visit.
        negative: The reference class.
        positive: The class to detect.
    """
    rows = predictions[predictions["truth"].isin([negative, positive])]
    if rows["truth"].nunique() < 2:
        return None
    values = rows[["speaker", "visit"]].merge(confounders, how="left").iloc[:, 2:]
    values = ((values - values.mean()) / values.std().replace(0, np.inf)).fillna(0).to_numpy(float)
    is_positive = (rows["truth"] == positive).to_numpy(float)
    weights = compute_speaker_weights(rows["speaker"].to_numpy())
    unexplained_share = _compute_unexplained_share(values, is_positive, weights)
    if unexplained_share < MIN_UNEXPLAINED_SHARE:
        return None
    logits = compute_centered_logits(rows[[f"p_{negative}", f"p_{positive}"]].to_numpy(float))[:, 1]
    coef = _fit_least_squares(np.column_stack([is_positive, values]), logits, weights)[0]
    residuals = (logits - values @ coef[2:]).round(9)
    adjusted = rows[["speaker", "visit", "repeat", "fold", "truth"]].assign(
        **{f"p_{negative}": -residuals, f"p_{positive}": residuals}
    )
    if (estimate := estimate_headline(adjusted)) is None:
        return None
    # Confounders that predict the class leave less information about the rest.
    inflation = estimate.inflation / np.sqrt(unexplained_share)
    negative_count, positive_count = estimate.class_sizes
    interval = compute_auc_interval(estimate.value, positive_count, negative_count, inflation)
    return estimate.value, *interval


def _compute_unexplained_share(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    residuals = _fit_least_squares(x, y, weights)[1]
    return float(weights @ residuals**2 / (weights @ (y - np.average(y, weights=weights)) ** 2))


def _fit_least_squares(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients, the intercept first, and the residuals."""
    design, roots = np.column_stack([np.ones(len(y)), x]), np.sqrt(weights)
    coef = np.linalg.lstsq(design * roots[:, None], y * roots, rcond=1e-9)[0]
    return coef, y - design @ coef
