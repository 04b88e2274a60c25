"""`control/all`: the ensembles, with members that read the confounders instead of speech."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from cogledger.evaluation.contract import (
    FitResult,
    Method,
    ModelArrays,
    Rows,
    TrainingData,
    TrainingError,
)
from cogledger.methods.controls import Chance
from cogledger.methods.ensemble.members import Member
from cogledger.methods.ensemble.method import LabelEnsemble, ScoreEnsemble
from cogledger.methods.scaling import fit_scaler

# Products grow quadratically, so only the first columns that vary are multiplied.
MAX_INTERACTING_COLUMNS = 12
MAX_Z_SCORE = 3.0
MIN_TERM_Z_SCORE = 2.0


class InteractionMember(Member):
    """Ridge regression on the columns, their products and squares, and whether each is missing.

    A text model could otherwise beat the control by picking up a nonlinear effect of age or site.
    """

    def _fit_scaler(self, values: Any, weights: np.ndarray) -> ModelArrays:
        scaler = fit_scaler(values, weights)
        varying_count = max(1, np.isfinite(scaler["spread"]).sum())
        model = {"column_mean": scaler["mean"], "column_std": scaler["spread"] / varying_count**0.5}
        return model | fit_scaler(self._expand_columns(model, values), weights)

    def _compute_features(self, model: ModelArrays, values: Any) -> Any:
        return super()._compute_features(model, self._expand_columns(model, values))

    def _expand_columns(self, model: ModelArrays, values: np.ndarray) -> np.ndarray:
        z_scores = np.nan_to_num((values - model["column_mean"]) / model["column_std"])
        z_scores = z_scores[:, np.isfinite(model["column_std"])].clip(-MAX_Z_SCORE, MAX_Z_SCORE)
        first, second = np.triu_indices(min(z_scores.shape[1], MAX_INTERACTING_COLUMNS))
        return np.hstack([z_scores, z_scores[:, first] * z_scores[:, second], np.isnan(values)])


class SelectiveMember(InteractionMember):
    """Uses only the terms that correlate with the target, since the others add estimation error."""

    def fit(self, values: Any, targets: np.ndarray, weights: np.ndarray) -> ModelArrays:
        scaler = self._fit_scaler(values, weights)
        terms = self._compute_features(scaler, values)
        variances = np.outer(weights @ terms**2, weights @ targets**2).clip(min=1e-24)
        z_scores = np.sqrt(((weights * terms.T @ targets) ** 2 / variances).max(1) * weights.sum())
        is_selected = z_scores >= min(MIN_TERM_Z_SCORE, z_scores.max())
        scaler["spread"] = np.where(is_selected, scaler["spread"], np.inf)
        return self._fit_ridge(scaler, values, targets, weights)


MEMBERS = {
    "linear": Member("confounders"),
    "interactions": InteractionMember("confounders"),
    "selected": SelectiveMember("confounders"),
    "examiner": Member("examiner", lambda counts: counts),
    "background": Member("background"),
}


class _Confounders(ABC):
    """A fold in which no confounder varies gets the chance model, so that no fold fails."""

    def fit(self, training: TrainingData) -> FitResult:
        try:
            return self._create_ensemble().fit(training)
        except TrainingError:
            return Chance().fit(training)

    def predict(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        return (Chance() if "guess" in model else self._create_ensemble()).predict(model, rows)

    @abstractmethod
    def _create_ensemble(self) -> Method: ...


class LabelConfounders(_Confounders):
    def _create_ensemble(self) -> Method:
        return LabelEnsemble(MEMBERS)


class ScoreConfounders(_Confounders):
    def _create_ensemble(self) -> Method:
        return ScoreEnsemble(MEMBERS)
