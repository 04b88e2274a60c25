"""Stratified folds of speakers. All of a speaker's visits are in the same fold."""

import numpy as np
import pandas as pd

from cogledger.core.errors import UserError
from cogledger.core.hashing import derive_seed
from cogledger.evaluation.targets import Target

INNER_FOLD_COUNT = 5
# With fewer, an inner fold would have no training speaker.
MIN_SPEAKERS = 4


def assign_stratified_folds(
    speakers: np.ndarray, targets: np.ndarray, fold_count: int, seed: int
) -> np.ndarray:
    """Return the fold index of each row.

    Speakers are sorted by their first visit's target and assigned round-robin to `fold_count`
    folds, so fold sizes differ by at most one speaker. Integer `targets` are class indices.
    """
    _, first_rows, speaker_indices = np.unique(speakers, return_index=True, return_inverse=True)
    random = np.random.default_rng(seed)
    order = np.lexsort((random.random(len(first_rows)), targets[first_rows]))
    if np.issubdtype(targets.dtype, np.integer):
        assignments = np.resize(random.permutation(fold_count), len(order))
    else:
        # Distinct scores sort identically in every repeat, so each round is shuffled instead.
        rounds = [random.permutation(fold_count) for _ in range(0, len(order), fold_count)]
        assignments = np.concatenate(rounds)
    folds = np.empty(len(order), int)
    folds[order] = assignments[: len(order)]
    return folds[speaker_indices]


def create_inner_folds(
    speakers: np.ndarray, targets: np.ndarray, seed: int, max_fold_count: int = INNER_FOLD_COUNT
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the training and validation row indices of each inner fold."""
    fold_count = min(max_fold_count, len(set(speakers)))
    folds = assign_stratified_folds(speakers, targets, fold_count, seed)
    return [(np.flatnonzero(folds != i), np.flatnonzero(folds == i)) for i in range(fold_count)]


def create_outer_folds(visits: pd.DataFrame, target: Target) -> pd.DataFrame:
    """Return the rows of the folds table for `target`. Unlabeled test visits are included.

    Raises:
        UserError: A class, or the cohort with a score, has too few speakers for `target.folds`.
    """
    targets = target.encode_values(visits)
    has_target, is_test = ~np.isnan(targets), (visits["split"] == "test").to_numpy()
    train = visits.loc[has_target & ~is_test, ["speaker", "visit"]]
    test = visits.loc[is_test & target.covers_visits(visits), ["speaker", "visit"]]
    speakers = train["speaker"].to_numpy(str)
    targets = targets[has_target & ~is_test].astype(int if target.classes else float)
    speaker_targets = targets[np.unique(speakers, return_index=True)[1]]
    _check_speaker_counts(speaker_targets, target)
    fold_count = len(speaker_targets) if target.folds == "loo" else int(target.folds)
    tables = []
    for repeat in range(target.repeats):
        seed = derive_seed(target.seed, repeat)
        folds = assign_stratified_folds(speakers, targets, fold_count, seed)
        tables.append(train.assign(repeat=repeat, fold=folds.astype(str)))
    return pd.concat([*tables, test.assign(repeat=0, fold="test")]).assign(target=target.key)


def _check_speaker_counts(speaker_targets: np.ndarray, target: Target) -> None:
    required_count = max(MIN_SPEAKERS, 0 if target.folds == "loo" else int(target.folds))
    counts = {
        f"in class {name}": (speaker_targets == index).sum()
        for index, name in enumerate(target.classes)
    }
    groups = counts or {"with a score": len(speaker_targets)}
    group, count = min(groups.items(), key=lambda item: item[1])
    if count < required_count:
        remedies = ["Add speakers"]
        if count >= MIN_SPEAKERS:
            remedies.append(f"lower evaluation.folds to {count}")
        if len(counts) > 2:
            remedies.append("merge or omit the class in target.classes")
        raise UserError(
            f"Too few speakers for the folds: {count} {group}, and evaluation.folds = "
            f"{target.folds} needs {required_count}. {', '.join(remedies)}, or list in `runs` "
            f"no run that predicts the {target.key}."
        )
