"""XGBoost, with a grid search on the inner folds."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import xgboost
from sklearn.metrics import roc_auc_score

from cogledger.evaluation.contract import FitResult, ModelArrays, TrainingData
from cogledger.evaluation.weights import balance_class_weights


class _GridPoint(NamedTuple):
    """The field names are keys of chosen.json."""

    trees: int
    depth: int
    shrinkage: float
    subsample: float


@dataclass(frozen=True, kw_only=True)
class BoostedTrees:
    """The classifier that both recurrence methods end with, and its grid."""

    trees: list[int]
    depths: list[int]
    shrinkages: list[float]
    subsamples: list[float]
    columns: float

    def fit_trees(self, features: np.ndarray, training: TrainingData) -> FitResult:
        """Return the booster for `features`, trained on all rows at the best grid point."""
        point, held_out = self._search_grid(features, training)
        matrix = _create_matrix(features, training, np.arange(len(features)))
        booster = self._train_booster(matrix, training, point)
        model = {"trees": np.frombuffer(bytes(booster.save_raw("json")), np.uint8)}
        return FitResult(model, point._asdict(), held_out=held_out)

    def _search_grid(
        self, features: np.ndarray, training: TrainingData
    ) -> tuple[_GridPoint, np.ndarray | None]:
        """Return the point with the highest held-out AUC, and its held-out probabilities.

        Ties go to the smallest values. A grid of one point is not cross-validated.
        """
        axes = self.trees, self.depths, self.shrinkages, self.subsamples
        grid = sorted(set(map(_GridPoint._make, product(*axes))))
        if len(grid) == 1:
            return grid[0], None
        held_out = {point: np.zeros((len(features), training.class_count)) for point in grid}
        largest_points = [point for point in grid if point.trees == max(self.trees)]
        for train, validation in training.inner_folds:
            matrix = _create_matrix(features, training, train)
            for point in largest_points:
                # A smaller ensemble is a prefix of the largest, so it needs no fit of its own.
                booster = self._train_booster(matrix, training, point)
                for tree_count in set(self.trees):
                    probabilities = _apply_booster(booster, features[validation], tree_count)
                    held_out[point._replace(trees=tree_count)][validation] = probabilities
        best = max(grid, key=lambda point: round(_compute_auc(held_out[point], training), 9))
        return best, held_out[best]

    def _train_booster(
        self, matrix: xgboost.DMatrix, training: TrainingData, point: _GridPoint
    ) -> xgboost.Booster:
        settings = {
            "max_depth": point.depth,
            "learning_rate": point.shrinkage,
            "subsample": point.subsample,
            "colsample_bytree": self.columns,
            # "exact" splits midway between values, whereas "hist" splits at the edge of a class.
            "tree_method": "exact",
            # XGBoost's default of 1 allows no split among eight speakers.
            "min_child_weight": min(1, matrix.get_weight().sum() / 32),
            "base_score": 0.5,
            "seed": training.seed % 2**31,
            "nthread": 1,
        }
        if training.class_count > 2:
            settings |= {"objective": "multi:softprob", "num_class": training.class_count}
        return xgboost.train({"objective": "binary:logistic"} | settings, matrix, point.trees)


def predict_probabilities(model: ModelArrays, features: np.ndarray) -> np.ndarray:
    """Return the stored booster's probability for each row and class."""
    booster = xgboost.Booster({"nthread": 1}, [], bytearray(model["trees"].tobytes()))
    return _apply_booster(booster, features)


def _create_matrix(
    features: np.ndarray, training: TrainingData, rows: np.ndarray
) -> xgboost.DMatrix:
    targets = training.targets[rows]
    weights = balance_class_weights(targets, training.weights[rows])
    return xgboost.DMatrix(features[rows], targets, weight=weights, nthread=1)


def _apply_booster(
    booster: xgboost.Booster, features: np.ndarray, tree_count: int = 0
) -> np.ndarray:
    """Return the class probabilities from the first `tree_count` trees, or from all if it is 0."""
    output = np.asarray(booster.inplace_predict(features, iteration_range=(0, tree_count)), float)
    if output.ndim == 1:
        return np.column_stack([1 - output, output])
    return output / output.sum(axis=1, keepdims=True)


def _compute_auc(probabilities: np.ndarray, training: TrainingData) -> float:
    """Return the mean one-vs-rest AUC. Folds are pooled, since a small one may lack a class."""
    aucs = [
        roc_auc_score(training.targets == i, probabilities[:, i], sample_weight=training.weights)
        for i in np.unique(training.targets)
    ]
    return float(np.mean(aucs))
