"""Stratified folds of speakers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.synthetic_data import create_target, create_visits

from cogledger.core.errors import UserError
from cogledger.evaluation.folds import assign_stratified_folds, create_outer_folds


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(1, 3)), min_size=6, max_size=50),
    st.integers(2, 6),
    st.integers(0, 99),
)
def test_folds_are_grouped_by_speaker_and_stratified_by_class(cohort, fold_count, seed):
    labels, visit_counts = np.array(cohort).T
    speakers = np.repeat(np.arange(len(cohort)), visit_counts)
    folds = assign_stratified_folds(speakers, labels[speakers], fold_count, seed)
    speaker_folds = folds[np.searchsorted(speakers, np.arange(len(cohort)))]
    assert (folds == speaker_folds[speakers]).all()
    assert np.bincount(speaker_folds, minlength=fold_count).min() >= 1
    for label in set(labels):
        assert np.ptp(np.bincount(speaker_folds[labels == label], minlength=fold_count)) <= 1


def test_score_folds_span_the_scale_and_differ_between_repeats():
    visits = create_visits(0, 40).assign(score=np.arange(40.0))
    folds = create_outer_folds(visits, create_target("score", repeats=2)).merge(visits)
    assert folds.groupby(["repeat", "fold"])["score"].mean().between(17.5, 21.5).all()
    speakers = folds.groupby(["repeat", "fold"])["speaker"].agg(frozenset)
    assert set(speakers[0]) != set(speakers[1])


def test_minimum_size_counts_speakers_and_not_visits():
    with pytest.raises(UserError, match=r"4 in class Control.*lower evaluation.folds to 4"):
        create_outer_folds(create_visits(0, 8, visit_count=5), create_target("label"))
