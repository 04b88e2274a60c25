"""Aggregating segment probabilities."""

import numpy as np
import pytest

from cogledger.methods.fusion.aggregation import aggregate_probabilities


def aggregate_binary(*positive_probabilities, majority_vote=True):
    probabilities = np.array([[1 - p, p] for p in positive_probabilities])
    return aggregate_probabilities(probabilities, majority_vote)[1]


def test_majority_wins_and_the_mean_breaks_ties():
    assert aggregate_binary(0.6, 0.6, 0.0, majority_vote=False) == pytest.approx(0.4)
    majority, unanimous = aggregate_binary(0.6, 0.6, 0.0), aggregate_binary(0.6, 0.6, 0.6)
    assert 0.5 < majority < unanimous < aggregate_binary(0.9)
    assert aggregate_binary(0.6, 0.1) == pytest.approx(0.35)
    three_classes = np.array([[0.5, 0.1, 0.4], [0, 0.51, 0.49]])
    assert aggregate_probabilities(three_classes, majority_vote=True).argmax() == 1
