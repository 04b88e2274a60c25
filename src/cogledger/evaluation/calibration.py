"""From a method's output to calibrated probabilities and a predicted class."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp, softmax

from cogledger.evaluation.conformal import find_value_at_rank
from cogledger.evaluation.contract import TrainingError
from cogledger.evaluation.weights import balance_class_weights, count_effective_speakers

# A cross-validated correlation has about twice the variance of one on new speakers, because each
# pair of speakers enters it twice: each trains the model that scores the other.
LIKELIHOOD_WEIGHT = 0.5
# Trees and votes can give a probability of 0, which has no logarithm.
MIN_PROBABILITY = 1e-12


@dataclass(frozen=True)
class Calibration:
    """A map from a method's class probabilities. The defaults leave them unchanged.

    Attributes:
        slope: Multiplies the logits.
        offsets: Added to the logits, one per class. Empty for two balanced classes.
        threshold: The operating point: a visit is positive if its balanced log-odds against the
            first class exceed this. With None, the method's most probable class is predicted.
    """

    slope: float = 1
    offsets: list[float] = field(default_factory=list)
    threshold: float | None = None

    def compute_logits(self, outputs: np.ndarray) -> np.ndarray:
        """Return the calibrated logits of `outputs`, for equally common classes."""
        return self.slope * compute_centered_logits(outputs) + np.array(self.offsets or 0)

    def compute_probabilities(self, outputs: np.ndarray, prevalence: Sequence[float]) -> np.ndarray:
        """Return the calibrated probabilities where each class has its share in `prevalence`."""
        return softmax(self.compute_logits(outputs) + np.log(prevalence), axis=1)

    def predict_classes(self, outputs: np.ndarray) -> np.ndarray:
        """Return each row's class index, which does not depend on the prevalence."""
        if self.threshold is None:
            return outputs.argmax(axis=1)
        logits = self.compute_logits(outputs)
        is_positive = _compute_positive_log_odds(logits) > self.threshold
        return np.where(is_positive, 1 + logits[:, 1:].argmax(axis=1), 0)


def fit_calibration(
    held_out: np.ndarray,
    targets: np.ndarray,
    speaker_weights: np.ndarray,
    *,
    is_balanced: bool = True,
    operating_point: Mapping[str, float] | None = None,
) -> Calibration:
    """Return the calibration of a method, from its outputs on the inner folds.

    Args:
        held_out: The class probabilities of each training row. NaN if no inner fold scored it.
        targets: Class indices.
        speaker_weights: Sample weights that sum to 1 for each speaker.
        is_balanced: Whether the method weights its classes equally. Two classes then get no
            offsets, whose noise would distort the ranking of predictions pooled over folds.
        operating_point: The `sensitivity` or `specificity` to reach.

    Raises:
        TrainingError: `operating_point` is set, and some class has no scored row.
    """
    is_scored = ~np.isnan(held_out).any(axis=1)
    class_shares = np.bincount(targets, speaker_weights) / speaker_weights.sum()
    held_out, targets = held_out[is_scored], targets[is_scored]
    if len(set(targets)) < held_out.shape[1]:
        if operating_point:
            raise TrainingError("Too few training speakers to set evaluation.operating_point.")
        # An unbalanced method's outputs include the prevalence, which must not be applied twice.
        return Calibration(offsets=[] if is_balanced else (-np.log(class_shares)).tolist())
    speaker_weights = speaker_weights[is_scored]
    weights = balance_class_weights(targets, speaker_weights)
    logits = compute_centered_logits(held_out)
    mean = np.average(logits, 0, weights)
    std = np.sqrt(np.average((logits - mean) ** 2, 0, weights).mean())
    calibration = Calibration(offsets=[] if is_balanced else (-mean).tolist())
    if std > 1e-9:
        loss = create_class_loss(targets, speaker_weights)
        # Of three ordered classes, the middle one needs an offset that grows with the slope.
        fit_offsets = not is_balanced or held_out.shape[1] > 2
        scores = (logits - mean if fit_offsets else logits) / std
        slope, offsets = fit_slope_and_offsets(scores, loss, fit_offsets)
        shifts = (offsets - slope / std * mean).tolist() if fit_offsets else []
        calibration = Calibration(float(slope / std), shifts)
    if not operating_point:
        return calibration
    log_odds = _compute_positive_log_odds(calibration.compute_logits(held_out))
    threshold = _find_threshold(log_odds, targets > 0, speaker_weights, operating_point)
    return replace(calibration, threshold=threshold)


def compute_centered_logits(probabilities: np.ndarray) -> np.ndarray:
    """Return the logarithms of `probabilities`, minus each row's mean."""
    logits = np.log(probabilities.clip(min=MIN_PROBABILITY))
    return logits - logits.mean(axis=1, keepdims=True)


def create_class_loss(
    targets: np.ndarray, speaker_weights: np.ndarray
) -> Callable[[np.ndarray], float]:
    """Return the class-balanced negative log-likelihood of logits, summed over speakers."""
    weights = balance_class_weights(targets, speaker_weights)
    weights = weights * count_effective_speakers(weights, speaker_weights) / weights.sum()
    rows = np.arange(len(targets))
    return lambda logits: -weights @ log_softmax(logits, axis=1)[rows, targets]


def fit_slope_and_offsets(
    scores: np.ndarray, compute_loss: Callable[[np.ndarray], float], fit_offsets: bool = True
) -> tuple[float, np.ndarray]:
    """Return the slope and the offsets that map standardized `scores` to logits.

    The slope is positive, and a prior shrinks it toward 0.5. A slope that varied freely between
    folds would distort the ranking of the pooled predictions.
    """

    def compute_objective(parameters: np.ndarray) -> float:
        log_slope, offsets = parameters[0], parameters[1:]
        logits = np.exp(log_slope) / 2 * scores + (offsets if fit_offsets else 0)
        return LIKELIHOOD_WEIGHT * compute_loss(logits) + log_slope**2 + 0.01 * offsets @ offsets

    initial = np.zeros(1 + scores.shape[1] if fit_offsets else 1)
    bounds = [(-8, 8)] * len(initial)
    optimum = minimize(compute_objective, initial, method="L-BFGS-B", bounds=bounds).x
    return float(np.exp(optimum[0]) / 2), optimum[1:]


def _compute_positive_log_odds(logits: np.ndarray) -> np.ndarray:
    return logsumexp(logits[:, 1:], axis=1) - logits[:, 0]


def _find_threshold(
    log_odds: np.ndarray,
    is_positive: np.ndarray,
    weights: np.ndarray,
    operating_point: Mapping[str, float],
) -> float:
    """Return the conformal quantile: a new speaker is on its right side at the requested rate."""
    ((name, rate),) = operating_point.items()
    mask, sign = (is_positive, -1) if name == "sensitivity" else (~is_positive, 1)
    speaker_count = weights[mask].sum()
    quantile = find_value_at_rank(sign * log_odds[mask], weights[mask], rate * (speaker_count + 1))
    # The margin keeps ties with the quantile in its class, in spite of rounding.
    return float(sign * (quantile + 1e-9))
