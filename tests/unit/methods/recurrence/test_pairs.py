"""Pair sampling for the contrastive loss."""

import numpy as np
import pytest
from support.synthetic_data import create_training_data, create_visits

from cogledger.methods.recurrence.pairs import PairSampler


@pytest.mark.parametrize(
    "sample_epoch", [PairSampler.sample_all_pairs, PairSampler.sample_partners]
)
def test_pairs_weight_speakers_and_classes_equally_and_span_two_speakers(sample_epoch):
    visits = create_visits(0, 40, visit_count=4)
    visits = visits[(visits["visit"] == "0") | (visits["speaker"] < "s0010")]
    visits = visits[(visits["label"] == "Control") | (visits["speaker"] < "s0025")]
    sampler = PairSampler.from_training(create_training_data(visits))
    random = np.random.default_rng(0)
    totals = np.zeros(2 * [len(visits)])
    for _ in range(300):
        for rows, pair_weights in sample_epoch(sampler, random):
            totals[np.ix_(rows, rows)] += pair_weights
    speakers, targets = visits["speaker"].to_numpy(str), sampler.targets
    assert not totals[speakers[:, None] == speakers].any()
    assert totals[targets[:, None] == targets].sum() / totals.sum() == pytest.approx(0.5, abs=0.01)
    visits = visits.assign(weight=(totals.sum(0) + totals.sum(1)) / totals.sum() / 2)
    assert visits.groupby("label")["weight"].sum().tolist() == pytest.approx([0.5, 0.5], abs=0.06)
    by_speaker = visits[visits["label"] == "Control"].groupby("speaker")["weight"].sum()
    assert by_speaker[:"s0009"].mean() == pytest.approx(by_speaker["s0010":].mean(), rel=0.2)
