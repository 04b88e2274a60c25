"""The posterior weights of the ensemble members."""

import numpy as np

from cogledger.methods.ensemble.weights import compute_posterior_weights


def test_weights_move_from_the_prior_as_the_sample_size_grows():
    random = np.random.default_rng(0)
    targets = random.normal(size=(2000, 1))
    scores = random.normal(size=(4, 2000, 1))
    scores[0] += targets / 2
    small, medium, large = (
        compute_posterior_weights(np.full(4, 0.25), scores, targets, np.ones(2000), sample_size)[0]
        for sample_size in (2, 40, 2000)
    )
    assert small < 0.33 < medium < 0.85 < large
