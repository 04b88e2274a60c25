"""Random labels must score at chance, although a speaker's visits are nearly identical.

A model can memorize such speakers, so any leak from a held-out speaker raises the AUC. The
conformance suite has the slow form, with every variant at its default settings.
"""

import numpy as np
import pytest
from support.synthetic_data import (
    create_dataset,
    create_target,
    create_visits,
    cross_validate,
    select_variant,
)

from cogledger.evaluation.folds import create_outer_folds

SPEAKER_COUNT = 48
# Also the number of visits per speaker, so that leaky folds can hold out one visit each.
FOLD_COUNT = 2
COHORT_COUNT = 4
# One cohort's AUC has a standard deviation of 0.1, so this is three standard errors above chance.
MAX_MEAN_AUC = 0.65
RUN_NAMES = [
    *("baseline/tfidf", "ensemble/label", "fusion/lstm"),
    *("recurrence/siamese-xgboost", "recurrence/rqa"),
]
SETTINGS = {
    "fusion": {
        "width": 8,
        "noise": 0,
        "dropout": 0,
        "learning_rate": 0.005,
        "batch_size": 32,
        "max_epochs": 10,
    },
    "recurrence": {"size": 16, "epochs": 5, "trees": 50, "depths": 3},
}
parametrize_variants = pytest.mark.parametrize(
    "variant", [select_variant(name, **SETTINGS) for name in RUN_NAMES], ids=RUN_NAMES
)


def compute_null_auc(variant, seed, split_speakers=False):
    """Return the AUC on a cohort with random labels. `split_speakers` assigns folds by visit."""
    visits = create_visits(seed, SPEAKER_COUNT, signal=0, visit_count=FOLD_COUNT)
    # Recurrence plots depend on word order, so a speaker's texts differ in the last word only.
    visits["text"] = visits.groupby("speaker")["text"].transform("first") + " v" + visits["visit"]
    target = create_target("label", FOLD_COUNT)
    folds = create_outer_folds(visits, target)
    if split_speakers:
        folds["fold"] = folds["visit"]
    return cross_validate(variant, create_dataset(visits, variant, target, folds))["auc"]


@parametrize_variants
def test_random_labels_score_at_chance(variant):
    aucs = [compute_null_auc(variant, seed) for seed in range(COHORT_COUNT)]
    assert np.mean(aucs) < MAX_MEAN_AUC


@parametrize_variants
def test_folds_that_split_speakers_score_far_above_chance(variant):
    assert compute_null_auc(variant, 0, split_speakers=True) > 0.8
