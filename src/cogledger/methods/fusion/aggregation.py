"""Aggregating the predictions for segments into one for their visit."""

import numpy as np


def aggregate_probabilities(probabilities: np.ndarray, majority_vote: bool) -> np.ndarray:
    """Return the mean of `probabilities`, which has one row per segment.

    With `majority_vote`, the majority class's probability is raised just above the others, and
    the mean breaks ties. Vote fractions would instead rank all unanimous visits equally.
    """
    mean = probabilities.mean(axis=0, dtype=float)
    if majority_vote:
        votes = np.bincount(probabilities.argmax(axis=1), minlength=len(mean))
        majority_class = np.where(votes == votes.max(), mean, -1).argmax()
        if majority_class != mean.argmax():
            mean[majority_class] = mean.max() + 1e-4
    return mean / mean.sum()
