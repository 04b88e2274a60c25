"""The baseline models: logistic and ridge regression on TF-IDF or on standardized vectors."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn import linear_model

from cogledger.evaluation.contract import FitResult, ModelArrays, Rows, TrainingData
from cogledger.evaluation.weights import balance_class_weights
from cogledger.methods.scaling import (
    apply_sublinear_tf,
    concatenate_features,
    fit_scalers,
)

RIDGE_ALPHAS = (0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0)


@dataclass(frozen=True)
class _LinearMethod:
    """With `sublinear`, the inputs are counts, and each becomes 1 + log(count)."""

    sublinear: bool = False

    def _transform_rows(self, rows: Rows) -> Rows:
        if not self.sublinear:
            return rows
        return Rows({name: apply_sublinear_tf(counts) for name, counts in rows.inputs.items()})


class Logistic(_LinearMethod):
    """Class-balanced logistic regression, with its intercept calibrated on the inner folds."""

    def fit(self, training: TrainingData) -> FitResult:
        training = replace(training, rows=self._transform_rows(training.rows))
        held_out_logits = np.zeros((len(training.targets), training.class_count))
        for train, validation in training.inner_folds:
            model = self._fit_rows(training, train)
            held_out_logits[validation] = _apply_model(model, training.rows.take(validation))
        model = self._fit_rows(training, np.arange(len(training.targets)))
        # Predictions for new speakers are biased toward the majority class, whose vocabulary is
        # better covered. Centering the held-out logits removes that bias.
        bias = np.average(
            log_softmax(held_out_logits, axis=1),
            axis=0,
            weights=balance_class_weights(training.targets, training.weights),
        )
        model["intercept"] -= bias
        return FitResult(model, held_out=softmax(held_out_logits - bias, axis=1))

    def predict(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        return softmax(_apply_model(model, self._transform_rows(rows)), axis=1)

    def _fit_rows(self, training: TrainingData, indices: np.ndarray) -> ModelArrays:
        rows, targets = training.rows.take(indices), training.targets[indices]
        scalers = fit_scalers(rows, training.weights[indices])
        estimator = linear_model.LogisticRegression(max_iter=1000, tol=1e-6).fit(
            concatenate_features(scalers, rows),
            targets,
            balance_class_weights(targets, training.weights[indices]),
        )
        coef, intercept = estimator.coef_, estimator.intercept_
        if len(coef) == 1:
            coef, intercept = np.vstack([-coef, coef]) / 2, np.hstack([-intercept, intercept]) / 2
        return scalers | {"coef": coef.T, "intercept": intercept}


class Ridge(_LinearMethod):
    """Ridge regression, with its penalty selected on the inner folds."""

    def fit(self, training: TrainingData) -> FitResult:
        training = replace(training, rows=self._transform_rows(training.rows))
        held_out = np.zeros((len(training.targets), len(RIDGE_ALPHAS)))
        for train, validation in training.inner_folds:
            model = self._fit_rows(training, train, RIDGE_ALPHAS)
            held_out[validation] = _apply_model(model, training.rows.take(validation))
        best = ((held_out.T - training.targets) ** 2 @ training.weights).argmin()
        alpha = RIDGE_ALPHAS[best]
        model = self._fit_rows(training, np.arange(len(training.targets)), (alpha,))
        return FitResult(model, {"alpha": alpha}, held_out=held_out[:, best])

    def predict(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        return _apply_model(model, self._transform_rows(rows))[:, 0]

    def _fit_rows(
        self, training: TrainingData, indices: np.ndarray, alphas: tuple[float, ...]
    ) -> ModelArrays:
        rows = training.rows.take(indices)
        scalers = fit_scalers(rows, training.weights[indices])
        # A single multi-output fit covers all of `alphas`, with one copy of the targets for each.
        estimator = linear_model.Ridge(np.array(alphas), tol=1e-6).fit(
            concatenate_features(scalers, rows),
            np.tile(training.targets[indices, None], len(alphas)),
            training.weights[indices],
        )
        coef = estimator.coef_.reshape(len(alphas), -1).T
        return scalers | {"coef": coef, "intercept": np.atleast_1d(estimator.intercept_)}


def _apply_model(model: ModelArrays, rows: Rows) -> np.ndarray:
    return concatenate_features(model, rows) @ model["coef"] + model["intercept"]
