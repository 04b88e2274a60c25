"""Splits beyond cross-validation: whole sites held out, and subsamples of the training speakers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cogledger.core.hashing import derive_seed
from cogledger.evaluation.dataset import Dataset, Split
from cogledger.evaluation.folds import MIN_SPEAKERS, assign_stratified_folds

SITE_FOLD = "site"
# Each held-out site costs every run a fit, so only the largest are held out.
MAX_SITES = 20
# The learning curve has a point for one, two and three of this many parts of a training fold.
SUBSAMPLE_PARTS = 4


def iterate_site_splits(data: Dataset, sites: pd.Series) -> Iterator[Split]:
    """Yield a split that holds out each site, if enough speakers remain to train on.

    `sites` has a value for each row of `data`. A speaker with any visit at a site is held out
    with it. The official test set is in no split.
    """
    sites = sites.where(data.folds[:, 0] >= 0)
    sizes = pd.Series(data.speakers).groupby(sites.to_numpy()).nunique()
    for site in sorted(sizes.nlargest(MAX_SITES).index) if len(sizes) > 1 else []:
        test = np.flatnonzero(sites == site)
        is_elsewhere = ~np.isin(data.speakers, data.speakers[test])
        if has_enough_speakers(
            data, train := np.flatnonzero(is_elsewhere & (data.folds[:, 0] >= 0))
        ):
            yield Split(0, SITE_FOLD, train, test)


def create_subsample_splits(data: Dataset, part_count: int) -> list[Split]:
    """Return the first repeat's splits, each with `part_count` parts of its training speakers.

    The subsamples are stratified and nested. The list is empty if any would be too small.
    """
    splits = []
    for split in data.iterate_splits():
        if split.repeat == 0 and not split.is_final:
            speakers = data.speakers[split.train]
            seed = derive_seed(data.target.seed, speakers.tolist())
            parts = assign_stratified_folds(
                speakers, data.get_targets(split.train), SUBSAMPLE_PARTS, seed
            )
            splits.append(Split(0, split.fold, split.train[parts < part_count], split.test))
    return splits if all(has_enough_speakers(data, split.train) for split in splits) else []


def has_enough_speakers(data: Dataset, rows: np.ndarray, minimum: int = MIN_SPEAKERS) -> bool:
    """Return whether `rows` have `minimum` speakers in each class, or with a score."""
    masks = [data.targets[rows] == index for index in range(len(data.target.classes))]
    groups = [rows[mask] for mask in masks] or [rows]
    return all(len(set(data.speakers[group])) >= minimum for group in groups)
