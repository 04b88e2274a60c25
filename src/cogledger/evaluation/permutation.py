"""A permutation test of the whole training procedure."""

from dataclasses import replace

import numpy as np

from cogledger.core.hashing import derive_seed
from cogledger.evaluation.dataset import Dataset
from cogledger.evaluation.folds import assign_stratified_folds
from cogledger.evaluation.metrics import compute_metrics
from cogledger.evaluation.runner import Runner


def compute_permutation_p(
    runner: Runner, metrics: dict[str, float | None], permutation_count: int
) -> float:
    """Return the p-value of the AUC or the RMSE in `metrics`.

    Each permutation shuffles the targets among speakers, reassigns the folds and refits the models.
    """
    name, sign = ("auc", 1) if runner.data.target.classes else ("rmse", -1)
    extreme_count = 0
    for index in range(permutation_count):
        data = _permute_targets(runner.data, index)
        splits = [split for split in data.iterate_splits() if not split.is_final]
        description = f"{runner.variant.name}, permutation {index + 1} of {permutation_count}"
        table = replace(runner, data=data).predict_splits(splits, description)
        value = compute_metrics(table, data.target)[name]
        extreme_count += sign * (value or 0) >= sign * (metrics[name] or 0) - 1e-12
    return (1 + extreme_count) / (1 + permutation_count)


def _permute_targets(data: Dataset, permutation_index: int) -> Dataset:
    """Give each speaker's n-th visit the target of a random speaker's n-th visit, or last visit."""
    train = np.flatnonzero(data.folds[:, 0] >= 0)
    speakers = data.speakers[train]
    _, first_rows, speaker_indices, visit_counts = np.unique(
        speakers, return_index=True, return_inverse=True, return_counts=True
    )
    random = np.random.default_rng(derive_seed(data.target.seed, permutation_index))
    source_speakers = random.permutation(len(first_rows))[speaker_indices]
    visit_indices = np.arange(len(train)) - first_rows[speaker_indices]
    source_visits = np.minimum(visit_indices, visit_counts[source_speakers] - 1)
    targets, folds = data.targets.copy(), data.folds.copy()
    targets[train] = data.targets[train][first_rows[source_speakers] + source_visits]
    strata = targets[train].astype(int if data.target.classes else float)
    for repeat in range(folds.shape[1]):
        seed = derive_seed(data.target.seed, repeat)
        folds[train, repeat] = assign_stratified_folds(speakers, strata, data.folds.max() + 1, seed)
    return replace(data, targets=targets, folds=folds)
