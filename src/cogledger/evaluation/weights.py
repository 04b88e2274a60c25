"""Sample weights that make speakers, and then classes, count equally."""

import numpy as np


def compute_speaker_weights(speakers: np.ndarray) -> np.ndarray:
    """Return a weight for each row, such that each speaker's weights sum to 1."""
    _, speaker_indices, visit_counts = np.unique(speakers, return_inverse=True, return_counts=True)
    return 1 / visit_counts[speaker_indices]


def balance_class_weights(targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return `weights` rescaled so that every class has the same total."""
    class_totals = np.bincount(targets, weights)
    return weights * class_totals.mean() / class_totals[targets]


def count_effective_speakers(weights: np.ndarray, speaker_weights: np.ndarray) -> float:
    """Return Kish's effective sample size under `weights`, which class imbalance reduces."""
    return weights.sum() ** 2 / (weights**2 / speaker_weights).sum()
