"""Held-out sites, and subsamples of the training speakers."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from support.synthetic_data import create_dataset, create_visits, select_variant

from cogledger.evaluation.splits import MAX_SITES, create_subsample_splits, iterate_site_splits

VARIANT = select_variant("control/chance")


def list_site_splits(visits, sites):
    data = create_dataset(visits, VARIANT, official=True)
    return data, list(iterate_site_splits(data, pd.Series(sites, dtype="str")))


def test_site_is_held_out_with_every_speaker_who_visited_it():
    visits = create_visits(0, 60, visit_count=2)
    visits.loc[110:, "split"] = "test"
    sites = np.resize(np.repeat(np.array(["a", "b", "c", None]), 2), 120)
    sites[1] = "b"
    data, splits = list_site_splits(visits, sites)
    for site, split in zip("abc", splits, strict=True):
        assert split.test.tolist() == [row for row in range(110) if sites[row] == site]
        other_speakers = set(data.speakers[:110]) - set(data.speakers[split.test])
        assert split.train.tolist() == [r for r in range(110) if data.speakers[r] in other_speakers]
        assert not split.is_final


@pytest.mark.parametrize("sites", [[None] * 30, ["a"] * 30, ["a", None] * 15])
def test_fewer_than_two_sites_give_no_split(sites):
    assert list_site_splits(create_visits(0), sites)[1] == []


def test_site_with_every_patient_is_not_held_out():
    visits = create_visits(0, 40)
    sites = np.where(visits["label"] == "AD", "clinic", np.resize(["a", "b"], 40))
    assert [set(sites[s.test]) for s in list_site_splits(visits, sites)[1]] == [{"a"}, {"b"}]


def test_only_the_largest_sites_are_held_out():
    sites = np.repeat(np.arange(MAX_SITES + 5), [1] * 5 + [2] * MAX_SITES).astype(str)
    _, splits = list_site_splits(create_visits(0, len(sites)), sites)
    assert [len(split.test) for split in splits] == [2] * MAX_SITES


def test_subsamples_are_nested_stratified_and_end_with_the_whole_fold():
    data = create_dataset(create_visits(0, 60, visit_count=2), VARIANT)
    by_part_count = [create_subsample_splits(data, count) for count in (1, 2, 3, 4)]
    for *subsamples, fold in zip(*by_part_count, list(data.iterate_splits())[:-1], strict=True):
        assert all(set(a.train) < set(b.train) for a, b in pairwise(subsamples))
        assert subsamples[-1].train.tolist() == fold.train.tolist()
        for count, split in enumerate(subsamples, 1):
            assert split.test.tolist() == fold.test.tolist()
            assert len(split.train) == 2 * len(set(data.speakers[split.train])) == 24 * count
            expected = data.targets[fold.train].sum() * count / 4
            assert data.targets[split.train].sum() == pytest.approx(expected, abs=2)


def test_subsample_with_too_few_speakers_of_a_class_is_omitted():
    data = create_dataset(create_visits(0, 30), VARIANT)
    assert [len(create_subsample_splits(data, count)) for count in (1, 2)] == [0, 5]
