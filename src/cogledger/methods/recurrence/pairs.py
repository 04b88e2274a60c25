"""Sampling pairs of visits for the contrastive loss."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cogledger.evaluation.contract import TrainingData
from cogledger.evaluation.weights import balance_class_weights

BATCH_SIZE = 16


class PairBatch(NamedTuple):
    """The row indices to embed, and a square matrix with the weight of each pair of them."""

    rows: np.ndarray
    pair_weights: np.ndarray


@dataclass(frozen=True)
class PairSampler:
    """The two visits of a pair are from different inner folds, and so from different speakers."""

    targets: np.ndarray
    weights: np.ndarray
    folds: np.ndarray

    @classmethod
    def from_training(cls, training: TrainingData) -> Self:
        folds = np.empty(len(training.targets), int)
        for fold, (_, validation) in enumerate(training.inner_folds):
            folds[validation] = fold
        weights = balance_class_weights(training.targets, training.weights)
        return cls(training.targets, weights, folds)

    def sample_all_pairs(self, random: np.random.Generator) -> Iterator[PairBatch]:
        """Yield an epoch that embeds each visit once: all pairs within up to BATCH_SIZE visits."""
        row_count = len(self.targets)
        for rows in np.array_split(random.permutation(row_count), -(-row_count // BATCH_SIZE)):
            targets, weights, folds = self.targets[rows], self.weights[rows], self.folds[rows]
            pair_weights = np.outer(weights, weights) * (folds[:, None] != folds)
            same_class = targets[:, None] == targets
            for mask in (same_class, ~same_class):
                pair_weights[mask] /= 2 * pair_weights[mask].sum() or 1
            yield PairBatch(rows, pair_weights)

    def sample_partners(self, random: np.random.Generator) -> Iterator[PairBatch]:
        """Yield an epoch with a positive and a negative pair per visit, BATCH_SIZE at a time."""
        partners = np.column_stack([self._draw_partners(same, random) for same in (True, False)])
        order = random.permutation(len(self.targets))
        for start in range(0, len(order), BATCH_SIZE // 2):
            anchors = order[start : start + BATCH_SIZE // 2]
            triplets = np.column_stack([anchors, partners[anchors]])
            rows, indices = np.unique(triplets, return_inverse=True)
            anchor_weights = self.weights[anchors, None] / self.weights.mean() / BATCH_SIZE
            pair_weights = np.zeros((len(rows), len(rows)))
            pair_weights[indices[:, :1], indices[:, 1:]] = anchor_weights
            np.fill_diagonal(pair_weights, 0)
            yield PairBatch(rows, pair_weights)

    def _draw_partners(self, same_class: bool, random: np.random.Generator) -> np.ndarray:
        """Return each row's partner. A row without candidates gets itself: a pair of weight 0."""
        partners = np.arange(len(self.targets))
        for target, fold in np.unique(np.column_stack([self.targets, self.folds]), axis=0):
            mask = (self.targets == target) & (self.folds == fold)
            weights = self.weights * ((self.targets == target) == same_class) * (self.folds != fold)
            if weights.any():
                partners[mask] = random.choice(len(weights), mask.sum(), p=weights / weights.sum())
        return partners
