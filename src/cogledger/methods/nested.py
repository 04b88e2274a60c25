"""A control plus the speech ensemble, to measure what speech adds to that control."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from cogledger.catalog.inputs import INPUTS
from cogledger.evaluation.calibration import (
    LIKELIHOOD_WEIGHT,
    compute_centered_logits,
    create_class_loss,
    fit_calibration,
)
from cogledger.evaluation.contract import FitResult, Method, ModelArrays, Rows, TrainingData
from cogledger.evaluation.weights import balance_class_weights
from cogledger.methods.confounders import LabelConfounders, ScoreConfounders
from cogledger.methods.ensemble.method import LabelEnsemble, ScoreEnsemble
from cogledger.methods.linear import Logistic, Ridge
from cogledger.methods.scaling import select_arrays

CONTROLS: dict[str, Callable[[], Method]] = {
    method.__name__: method for method in (Logistic, Ridge, LabelConfounders, ScoreConfounders)
}
# Speech gets no weight unless its likelihood-ratio statistic exceeds this, which is Akaike's rule.
MIN_STATISTIC = 2.0
MAX_SPEECH_WEIGHT = 3.0


@dataclass(frozen=True)
class PlusSpeech:
    """The control's own prediction, plus the part of the ensemble's that it does not explain.

    That part's weight is estimated on the inner folds and shrunk to 0 without evidence, so speech
    that is only noise leaves the control's prediction unchanged. The control's weight falls by
    what the two share, to 0 if speech explains all of it.

    Attributes:
        control: The method id of the control, which reads the inputs that are confounds.
    """

    control: str

    def fit(self, training: TrainingData) -> FitResult:
        control_rows, speech_rows = _split_rows(training.rows)
        is_label = bool(training.class_count)
        control = CONTROLS[self.control]().fit(replace(training, rows=control_rows))

        def fit_ensemble() -> ModelArrays:
            result = _create_ensemble(is_label).fit(replace(training, rows=speech_rows))
            return result.model | {"held_out": np.asarray(result.held_out)}

        speech = dict(training.compute_shared(list(speech_rows.inputs), "ensemble", fit_ensemble))
        outputs = np.asarray(control.held_out), speech.pop("held_out")
        model = _fit_combination(training, *outputs)
        held_out = _combine_outputs(model, *outputs)
        weights = {"weight_speech": model["weight"], "weight_control": model["control_weight"]}
        chosen = {name: round(float(weight), 4) for name, weight in weights.items()}
        for prefix, arrays in (("control|", control.model), ("speech|", speech)):
            model |= {prefix + key: array for key, array in arrays.items()}
        return FitResult(model, chosen, held_out=held_out)

    def predict(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        control_rows, speech_rows = _split_rows(rows)
        control = CONTROLS[self.control]().predict(select_arrays(model, "control|"), control_rows)
        speech = _create_ensemble(control.ndim > 1).predict(
            select_arrays(model, "speech|"), speech_rows
        )
        return _combine_outputs(model, control, speech)


def _create_ensemble(is_label: bool) -> Method:
    return LabelEnsemble() if is_label else ScoreEnsemble()


def _split_rows(rows: Rows) -> tuple[Rows, Rows]:
    """Return the control's inputs and the ensemble's."""
    confounds = {name: v for name, v in rows.inputs.items() if INPUTS[name].is_confound}
    return Rows(confounds), Rows({n: v for n, v in rows.inputs.items() if n not in confounds})


def _convert_to_scores(outputs: np.ndarray) -> np.ndarray:
    return compute_centered_logits(outputs) if outputs.ndim > 1 else outputs[:, None]


def _fit_combination(
    training: TrainingData, control: np.ndarray, speech: np.ndarray
) -> ModelArrays:
    """Return the arrays of `_combine_outputs`, from both models' held-out outputs."""
    targets, weights, slope = training.targets, training.weights, 1.0
    if training.class_count:
        compute_loss = create_class_loss(targets, weights)
        slope = fit_calibration(control, targets, weights).slope
        weights = balance_class_weights(targets, weights)
    else:

        def compute_loss(scores: np.ndarray) -> float:
            return weights.sum() / 2 * np.log(weights @ (scores[:, 0] - targets) ** 2 + 1e-9)

    base, scores = slope * _convert_to_scores(control), _convert_to_scores(speech)
    base_mean, score_mean = (np.average(values, 0, weights) for values in (base, scores))
    covariance = weights @ ((base - base_mean) * (scores - score_mean)).sum(axis=1)
    overlap = max(0, covariance) / max(weights @ ((base - base_mean) ** 2).sum(axis=1), 1e-12)

    def create_model(weight: float) -> ModelArrays:
        # A negative weight of the control would invert it wherever speech is uninformative.
        control_weight = max(0, 1 - weight * overlap)
        values = {
            "weight": weight,
            "control_weight": slope * control_weight,
            "offset": (1 - control_weight) * base_mean - weight * score_mean,
        }
        return {name: np.array(value, float) for name, value in values.items()}

    optimum = minimize_scalar(
        lambda weight: compute_loss(_combine_scores(create_model(weight), control, speech)),
        bounds=(0, MAX_SPEECH_WEIGHT),
    )
    statistic = 2 * LIKELIHOOD_WEIGHT * (compute_loss(base) - optimum.fun)
    return create_model(optimum.x * (1 - MIN_STATISTIC / max(statistic, MIN_STATISTIC)))


def _combine_scores(model: ModelArrays, control: np.ndarray, speech: np.ndarray) -> np.ndarray:
    base = model["control_weight"] * _convert_to_scores(control)
    return base + model["weight"] * _convert_to_scores(speech) + model["offset"]


def _combine_outputs(model: ModelArrays, control: np.ndarray, speech: np.ndarray) -> np.ndarray:
    if not model["weight"]:
        return control
    scores = _combine_scores(model, control, speech)
    return softmax(scores, axis=1) if control.ndim > 1 else scores[:, 0]
