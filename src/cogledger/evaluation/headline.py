"""A run's AUC or RMSE on one set of speakers, with what a test between runs needs of it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import gammaln

from cogledger.evaluation.intervals import compute_auc_variance, get_inflation
from cogledger.evaluation.weights import compute_speaker_weights

ROW_KEY = ["speaker", "visit", "repeat"]
PAIRED_COLUMNS = [*ROW_KEY, "fold", "truth"]


@dataclass(frozen=True, eq=False)
class Headline:
    """An estimate of the metric that ranks runs.

    Attributes:
        metric: "auc" or "rmse".
        value: The estimate.
        influences: By speaker. Their correlation between two runs is that of the estimates.
        rows: The PAIRED_COLUMNS of the predictions, which two paired runs must share.
        inflation: The factor of the standard error.
        class_sizes: The number of speakers in each class. Empty for a score.
        tie_factor: The share of the AUC's variance that ties leave: 0 for a constant prediction.
    """

    metric: str
    value: float
    influences: pd.Series
    rows: pd.DataFrame
    inflation: float
    class_sizes: tuple[float, ...] = ()
    tie_factor: float = 1

    @property
    def sign(self) -> int:
        """1 if a higher value is better, and -1 otherwise."""
        return 1 if self.metric == "auc" else -1

    @property
    def unit_influences(self) -> pd.Series:
        """`influences` scaled to norm 1, or zeros if they do not vary."""
        norm = np.linalg.norm(self.influences)
        return self.influences / (norm if norm > 1e-9 else np.inf)

    @property
    def min_p_value(self) -> float:
        """The smallest two-sided p-value that an exact test on these speakers can give."""
        if not self.class_sizes:
            return 2.0 ** (1 - len(self.influences))
        sizes = np.array(self.class_sizes)
        return float(2 * np.exp(gammaln(sizes + 1).sum() - gammaln(sizes.sum() + 1)))

    def compute_standard_error(self, true_value: float | None = None) -> float:
        """Return the standard error. An AUC's depends on `true_value`, by default the estimate."""
        if not self.class_sizes:
            count = len(self.influences)
            return self.inflation * np.linalg.norm(self.influences) * np.sqrt(count / (count - 1))
        sizes = np.array(self.class_sizes)
        others, auc = sizes.sum() - sizes, self.value if true_value is None else true_value
        stds = np.sqrt(compute_auc_variance(auc, sizes, others))
        # Two one-vs-rest AUCs are taken to correlate as their classes' indicators do: 1 if binary.
        correlations = np.sqrt(np.outer(sizes / others, sizes / others))
        np.fill_diagonal(correlations, 1)
        variance = float(self.tie_factor * stds @ correlations @ stds)
        return self.inflation * variance**0.5 / len(sizes)


def estimate_headline(predictions: pd.DataFrame) -> Headline | None:
    """Return the estimate on one set of speakers, or None if it lacks a class or scores."""
    rows = predictions[predictions["truth"].notna()].sort_values(ROW_KEY, ignore_index=True)
    columns = [name for name in rows if name.startswith("p_")]
    if rows["speaker"].nunique() < 2 or rows["truth"].nunique() < len(columns):
        return None
    repeat_count = rows["repeat"].nunique()
    visits = rows.iloc[::repeat_count]
    speakers = visits["speaker"].to_numpy()
    weights = compute_speaker_weights(speakers)

    def get_repeats(column: str) -> np.ndarray:
        return rows[column].to_numpy(float).reshape(-1, repeat_count).T

    masks = [("p_" + visits["truth"] == name).to_numpy() for name in columns]
    estimates = [
        _compute_auc(mask, scores, weights)
        for name, mask in zip(columns, masks, strict=True)
        for scores in get_repeats(name)
    ]
    if not columns:
        residuals = get_repeats("prediction") - get_repeats("truth")
        estimates = [_compute_rmse(repeat, weights) for repeat in residuals]
    values, influences, tie_factors = zip(*estimates, strict=True)
    return Headline(
        "auc" if columns else "rmse",
        float(np.mean(values)),
        pd.Series(np.mean(influences, axis=0)).groupby(speakers).sum(),
        rows[PAIRED_COLUMNS],
        get_inflation(rows["fold"].iloc[0]),
        tuple(weights[mask].sum() for mask in masks),
        float(np.mean(tie_factors)),
    )


def _compute_auc(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray, float]:
    """Return the weighted AUC, each visit's centered placement, and the tie factor."""
    ranks = np.unique(scores, return_inverse=True)[1]
    positives, negatives = (np.bincount(ranks, weights * m) for m in (is_positive, ~is_positive))
    tie_factor = 1 - (((positives + negatives) / weights.sum()) ** 3).sum()
    tie_factor /= 1 - ((weights / weights.sum()) ** 3).sum()
    positives, negatives = positives / positives.sum(), negatives / negatives.sum()
    negatives_below = np.cumsum(negatives) - negatives / 2
    positives_above = 1 - np.cumsum(positives) + positives / 2
    # DeLong's placement: the fraction of the other class that is correctly ranked. Ties count half.
    placements = np.where(is_positive, negatives_below[ranks], positives_above[ranks])
    auc = min(1, float(positives @ negatives_below))
    # Not divided by the class's size: a few patients would then decide every correlation.
    return auc, weights * (placements - auc), max(0, round(tie_factor, 9))


def _compute_rmse(residuals: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray, float]:
    """Return the weighted RMSE, each visit's influence on it, and a tie factor of 1."""
    weights = weights / weights.sum()
    rmse = float(np.sqrt(weights @ residuals**2))
    return rmse, weights * (residuals**2 - rmse**2) / (2 * rmse or 1), 1
