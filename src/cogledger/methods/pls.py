"""Partial least squares for one target, with every number of components from a single fit."""

import numpy as np


def compute_pls_path(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, max_components: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return a column of coefficients and an intercept for each of 1 to `max_components`.

    They equal those of scikit-learn's PLSRegression with each row repeated in proportion to its
    entry of `weights`. Once the covariance of `x` and `y` is exhausted, the last solution repeats.
    """
    weights = weights / weights.sum()
    mean, y_mean, roots = weights @ x, weights @ y, np.sqrt(weights)
    x = (x - mean) * roots[:, None]
    std = np.sqrt(np.einsum("ij,ij->j", x, x))
    std[std < 1e-12] = np.inf
    x /= std
    rotations, x_loadings = np.zeros((2, max_components, x.shape[1]))
    y_loadings = np.zeros(max_components)
    covariance = (y - y_mean) * roots @ x
    tolerance = 1e-20 * (covariance @ covariance)
    for i in range(max_components):
        if covariance @ covariance <= tolerance:
            break
        # Deflating the covariance is much cheaper than deflating x.
        rotations[i] = covariance - (x_loadings[:i] @ covariance) @ rotations[:i]
        scores = x @ rotations[i]
        squared_norm = scores @ scores
        x_loadings[i] = scores @ x / squared_norm
        y_loadings[i] = covariance @ rotations[i] / squared_norm
        covariance = covariance - x_loadings[i] * (y_loadings[i] * squared_norm)
    coef = np.cumsum(rotations * y_loadings[:, None], axis=0) / std
    return coef.T, y_mean - coef @ mean
