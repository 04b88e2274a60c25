"""The ensembles. Members are scored on the inner folds, then weighted, calibrated and refitted."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from cogledger.core.errors import UserError, format_truncated_list
from cogledger.evaluation.calibration import create_class_loss, fit_slope_and_offsets
from cogledger.evaluation.contract import FitResult, ModelArrays, Rows, TrainingData, TrainingError
from cogledger.evaluation.weights import balance_class_weights, count_effective_speakers
from cogledger.methods.ensemble.members import MEMBERS, Member
from cogledger.methods.ensemble.weights import (
    compute_correlations,
    compute_posterior_weights,
    compute_prior_weights,
)
from cogledger.methods.scaling import select_arrays

# Scores are clipped, so that one member's outlier cannot dominate the average.
MAX_Z_SCORE = 3.0


class Ensemble:
    """Members' scores are standardized on held-out rows, so that all folds share one scale."""

    def __init__(self, members: Mapping[str, Member] = MEMBERS) -> None:
        self.members = members

    def _fit_members(
        self, training: TrainingData, targets: np.ndarray, weights: np.ndarray, sample_size: float
    ) -> tuple[FitResult, np.ndarray]:
        """Return the weighted members, and the mixture's standardized held-out scores.

        `targets` has a column per class, or one column. `sample_size` is in speakers.
        """
        model: ModelArrays = {}
        held_out_scores = {}
        for name, member in self.members.items():
            if member.input_name not in training.rows.inputs:
                continue
            values = member.transform_input(training.rows.inputs[member.input_name])
            scores = np.zeros_like(targets)
            for train, validation in training.inner_folds:
                if arrays := _fit_member(member, values[train], targets[train], weights[train]):
                    scores[validation] = member.predict(arrays, values[validation])
            mean, std = _compute_moments(scores, weights)
            if np.isfinite(std):
                arrays = _fit_member(member, values, targets, weights)
                arrays |= {"centre": mean, "deviation": std}
                model |= {f"{name}/{key}": array for key, array in arrays.items()}
                held_out_scores[name] = _standardize_scores(arrays, scores)
        if not held_out_scores:
            raise TrainingError(
                "The training speakers do not differ in any input, or in their targets."
            )
        names, scores = list(held_out_scores), np.array(list(held_out_scores.values()))
        targets = targets - np.average(targets, 0, weights)
        member_weights = compute_posterior_weights(
            compute_prior_weights(names), scores, targets, weights, sample_size
        )
        correlations = compute_correlations(np.eye(len(scores)), scores, targets, weights)
        mixture = np.tensordot(member_weights, scores, 1)
        mixture_std = _compute_moments(mixture, weights)[1]
        chosen = {}
        for name, weight, correlation in zip(names, member_weights, correlations, strict=True):
            model[f"{name}/weight"] = weight / mixture_std
            chosen[f"weight_{name}"] = round(float(weight), 4)
            chosen[f"inner_r_{name}"] = round(float(correlation), 4)
        return FitResult(model, chosen), mixture / mixture_std

    def _compute_logits(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        """Return the calibrated mixture. Raises UserError if `model` has an unknown member."""
        stored_names = {key.partition("/")[0] for key in model if "/" in key}
        if unknown_names := sorted(stored_names - self.members.keys()):
            raise UserError(
                "The model has ensemble members that this cogledger does not implement: "
                f"{format_truncated_list(unknown_names)}. "
                "If a newer version made the model, upgrade cogledger."
            )
        mixture: np.ndarray | int = 0
        for name, member in self.members.items():
            if arrays := select_arrays(model, f"{name}/"):
                values = member.transform_input(rows.inputs[member.input_name])
                scores = member.predict(arrays, values)
                mixture += arrays["weight"] * _standardize_scores(arrays, scores)
        return model["slope"] * mixture + model["offset"]


class LabelEnsemble(Ensemble):
    """A classifier. Classes are weighted equally, so that the argmax also selects a rare class."""

    def fit(self, training: TrainingData) -> FitResult:
        targets = np.eye(training.class_count)[training.targets]
        weights = balance_class_weights(training.targets, training.weights)
        sample_size = count_effective_speakers(weights, training.weights)
        result, scores = self._fit_members(training, targets, weights, sample_size)
        loss = create_class_loss(training.targets, training.weights)
        slope, offsets = fit_slope_and_offsets(scores, loss)
        model = result.model | {"slope": np.array([slope]), "offset": offsets}
        return replace(result, model=model, held_out=softmax(slope * scores + offsets, axis=1))

    def predict(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        return softmax(self._compute_logits(model, rows), axis=1)


class ScoreEnsemble(Ensemble):
    """A regressor. A logistic curve spans the training scores, since tests have a ceiling."""

    def fit(self, training: TrainingData) -> FitResult:
        weights = training.weights
        min_score, score_range = training.targets.min(), np.ptp(training.targets)
        targets = (training.targets[:, None] - min_score) / (score_range or 1)
        result, scores = self._fit_members(training, targets, weights, weights.sum())

        def compute_loss(logits: np.ndarray) -> float:
            return weights.sum() / 2 * np.log(weights @ (expit(logits) - targets)[:, 0] ** 2 + 1e-9)

        slope, offsets = fit_slope_and_offsets(scores, compute_loss)
        model = result.model | {"slope": np.array([slope]), "offset": offsets}
        model["range"] = np.array([min_score, score_range])
        held_out = min_score + score_range * expit(slope * scores + offsets)[:, 0]
        return replace(result, model=model, held_out=held_out)

    def predict(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        min_score, score_range = model["range"]
        return min_score + score_range * expit(self._compute_logits(model, rows))[:, 0]


def _fit_member(
    member: Member, values: Any, targets: np.ndarray, weights: np.ndarray
) -> ModelArrays:
    """Return the member's model of the centered `targets`, or {} if `values` is empty."""
    if not (values.nnz if sparse.issparse(values) else values.size):
        return {}
    return member.fit(values, targets - np.average(targets, 0, weights), weights)


def _compute_moments(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean, and the pooled standard deviation, or infinity if it is 0."""
    mean = np.average(scores, 0, weights)
    std = np.sqrt(np.average((scores - mean) ** 2, 0, weights).mean())
    return mean, np.array(std if std > 1e-9 else np.inf)


def _standardize_scores(model: ModelArrays, scores: np.ndarray) -> np.ndarray:
    return ((scores - model["centre"]) / model["deviation"]).clip(-MAX_Z_SCORE, MAX_Z_SCORE)
