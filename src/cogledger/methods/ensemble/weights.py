"""The members' weights, estimated from their held-out scores on the inner folds."""

import numpy as np
from scipy.special import softmax

DRAW_COUNT = 2048
# Two equally likely Dirichlet priors: one or two members are informative, or all of them are.
CONCENTRATIONS = (0.5, 8.0)


def compute_correlations(
    mixtures: np.ndarray, scores: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the correlation of each mixture of the members' scores with `targets`.

    Args:
        mixtures: Member weights, with one mixture per row.
        scores: Centered scores, with the axes member, row and target.
        targets: Centered targets, with the axes row and target.
        weights: Sample weights.
    """
    weights = weights / weights.sum()
    score_covariances = np.einsum("art,brt,r->ab", scores, scores, weights)
    target_covariances = np.einsum("art,rt,r->a", scores, targets, weights)
    mixture_variances = (mixtures @ score_covariances * mixtures).sum(axis=1)
    variance_products = mixture_variances * (weights @ targets**2).sum()
    return mixtures @ target_covariances / np.sqrt(variance_products.clip(min=1e-24))


def compute_prior_weights(member_names: list[str]) -> np.ndarray:
    """Return 0.5 for the member "characters", and equal weights for the others.

    Character n-grams capture words, inflections and phrases, in any script.
    """
    other_count = max(1, len(member_names) - 1)
    weights = np.array([other_count if name == "characters" else 1 for name in member_names])
    return weights / weights.sum()


def compute_posterior_weights(
    prior: np.ndarray,
    scores: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    sample_size: float,
) -> np.ndarray:
    """Return the posterior mean of the member weights, by importance sampling.

    It is near `prior` for a small `sample_size` in speakers, and converges to the best mixture.
    `scores`, `targets` and `weights` are as in `compute_correlations`.
    """
    # Every fold uses the same draws, so that weights differ only because of the data.
    random = np.random.default_rng(0)
    mixtures = np.vstack([random.dirichlet(prior * c, DRAW_COUNT) for c in CONCENTRATIONS])
    r_squared = compute_correlations(mixtures, scores, targets, weights).clip(0, 0.999) ** 2
    return softmax(-sample_size / 2 * np.log1p(-r_squared)) @ mixtures
