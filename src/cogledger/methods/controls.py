"""The chance-level control."""

import numpy as np

from cogledger.evaluation.contract import FitResult, ModelArrays, Rows, TrainingData


class Chance:
    """Predicts the training mean of a score, or uniform class probabilities.

    Class frequencies would differ between folds, and bias the pooled AUC below 0.5.
    """

    def fit(self, training: TrainingData) -> FitResult:
        if training.class_count:
            guess = np.full(training.class_count, 1 / training.class_count)
            return FitResult({"guess": guess}, held_out=np.tile(guess, (len(training.targets), 1)))
        mean = np.average(training.targets, weights=training.weights)
        return FitResult({"guess": np.array(mean)}, held_out=np.full(len(training.targets), mean))

    def predict(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        return np.array([model["guess"]] * np.shape(next(iter(rows.inputs.values())))[0])
