"""Held-out outputs for calibration, from a method whose own fit provides none."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from cogledger.core.errors import UserError
from cogledger.evaluation.contract import TrainingError
from cogledger.evaluation.dataset import Dataset, Split
from cogledger.evaluation.folds import INNER_FOLD_COUNT, MIN_SPEAKERS, create_inner_folds
from cogledger.evaluation.splits import has_enough_speakers

# An estimator that fits all training speakers may need more rows than a subset has.
REFIT_ERRORS = (TrainingError, UserError, ValueError)


def refit_inner_folds(
    data: Dataset,
    split: Split,
    seed: int,
    fit_and_predict: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """Return the held-out class probabilities of the training rows, or NaN where a fit fails.

    Args:
        data: The run's dataset.
        split: The split whose training rows are divided into inner folds.
        seed: The seed of the inner folds.
        fit_and_predict: Fits on the first rows of `data`, and returns the outputs for the second.
    """
    rows = split.train
    # Two halves cost as much as one fit. A threshold and the final model get every inner fold.
    uses_halves = not (split.is_final or data.target.operating_point)
    uses_halves &= has_enough_speakers(data, rows, MIN_SPEAKERS * 2)
    fold_count = 2 if uses_halves else INNER_FOLD_COUNT
    folds = create_inner_folds(data.speakers[rows], data.get_targets(rows), seed, fold_count)
    held_out = np.full((len(rows), len(data.target.classes)), np.nan)
    for train, validation in folds:
        if has_enough_speakers(data, rows[train], 2):
            with suppress(*REFIT_ERRORS):
                held_out[validation] = fit_and_predict(rows[train], rows[validation])
    return held_out
