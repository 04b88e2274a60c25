"""Corrections for testing many runs, and for selecting the best of them."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

DRAW_COUNT = 20_000
# The noise added before selection, in standard errors. Less is less biased, and more variable.
SELECTION_NOISE = 0.5


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return Holm's adjusted p-values, in the order of `p_values`."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.take(p_values, order) * np.arange(len(p_values), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[np.argsort(order)].tolist()


def apply_max_t_correction(z_values: np.ndarray, influences: np.ndarray) -> np.ndarray:
    """Return the one-sided p-values of the step-down max-T procedure.

    Args:
        z_values: Standard normal under their null hypotheses, and large under the alternatives.
        influences: A row for each test, of norm 1 or less. Dot products are the correlations.
    """
    order = np.argsort(z_values, kind="stable")
    z_values = z_values[order]
    # A column has the maximum over its own test and all weaker ones.
    maxima = np.maximum.accumulate(draw_correlated_normals(influences)[:, order], axis=1)
    simulated = (1 + (maxima >= z_values).sum(axis=0)) / (1 + DRAW_COUNT)
    # The exact bounds remove most of the simulation's error, and all of it for a single test.
    single = ndtr(-z_values)
    p_values = simulated.clip(single, single * np.arange(1, len(order) + 1))
    return np.maximum.accumulate(p_values[::-1])[::-1][np.argsort(order)]


def estimate_selection_bias(
    values: np.ndarray, standard_errors: np.ndarray, influences: np.ndarray
) -> float:
    """Return the amount by which the largest of `values` overstates its own true value.

    Adding simulated noise to the estimates, and subtracting a multiple of it, gives two
    independent copies. One selects the maximum, and the other scores it without bias.
    """
    noise = draw_correlated_normals(influences) * standard_errors
    # Each draw is used with both signs, so that a run that always wins gets no correction.
    noise = np.vstack([noise, -noise])
    selected = (values + SELECTION_NOISE * noise).argmax(axis=1)
    scores = values[selected] - noise[np.arange(len(noise)), selected] / SELECTION_NOISE
    return max(0, float(values.max() - scores.mean()))


def draw_correlated_normals(influences: np.ndarray) -> np.ndarray:
    """Return seeded standard normal draws, with a column for each row of `influences`."""
    correlations = influences @ influences.T
    np.fill_diagonal(correlations, 1)
    eigenvalues, eigenvectors = np.linalg.eigh(correlations)
    # The symmetric root does not depend on the arbitrary signs of the eigenvectors.
    root = (eigenvectors * np.sqrt(eigenvalues.clip(min=0))) @ eigenvectors.T
    return np.random.default_rng(0).standard_normal((DRAW_COUNT, len(root))) @ root
