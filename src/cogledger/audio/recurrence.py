"""Finding the voices that recur in the recordings of different speakers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel
from scipy.spatial.distance import cdist

from cogledger.audio.cepstra import regularize_covariance
from cogledger.audio.voices import DECIMALS, Voice, VoiceAnalysis

# The squared distance of two samples of one voice is about SESSION_VARIANCE, plus
# PHONEME_VARIANCE divided by the seconds of each. Distances here are relative to that.
SESSION_VARIANCE = 0.5
PHONEME_VARIANCE = 4.0
MAX_PAIR_DISTANCE = 1.3
MAX_PROFILE_DISTANCE = 1.8
# A recurring voice matches voices of at least this many other speakers, and this share of them.
MIN_MATCH_COUNT = 3
MIN_MATCH_SHARE = 0.1
# A typical voice matches many by chance, but few of those match each other.
MIN_COHESION = 0.6
# Voices that mostly speak longer count only if they are in this share of the recordings.
MIN_COVERAGE = 0.6


class ExaminerProfiles(BaseModel, frozen=True):
    """The mean cepstrum of each recurring voice, and the cepstra's covariance within a voice."""

    means: list[list[float]]
    covariance: list[list[float]]

    def compute_distances(self, voices: Sequence[Voice]) -> np.ndarray:
        """Return each voice's distance to the nearest profile."""
        squares = _compute_squared_distances([v.mean for v in voices], self.means, self.covariance)
        return squares.min(axis=1) / (SESSION_VARIANCE + _compute_sampling_variances(voices))


def find_examiner_profiles(
    analyses: Sequence[VoiceAnalysis], speakers: Sequence[str]
) -> ExaminerProfiles | None:
    """Return the voices that recur beside voices that do not, or None if there is none.

    Args:
        analyses: Recordings with two voices.
        speakers: The participant's id in each, since their own voice recurs between visits.
    """
    speaker_indices = np.unique(speakers, return_inverse=True)[1].repeat(2)
    if (speaker_count := len(set(speakers))) < MIN_MATCH_COUNT:
        return None
    min_count = min(max(MIN_MATCH_COUNT, MIN_MATCH_SHARE * speaker_count), speaker_count - 1)
    covariance = np.mean([a.covariance for a in analyses], axis=0).round(DECIMALS).tolist()
    # Rows 2i and 2i + 1 are the longer and the shorter voice of recording i.
    voices = [voice for analysis in analyses for voice in analysis.parts]
    means, variances = np.array([v.mean for v in voices]), _compute_sampling_variances(voices)
    tolerances = MAX_PAIR_DISTANCE * (SESSION_VARIANCE + variances[:, None] + variances)
    is_match = _compute_squared_distances(means, means, covariance) < tolerances
    is_other_speaker = speaker_indices[:, None] != speaker_indices
    is_match &= is_other_speaker
    counts = np.array([len(set(speaker_indices[row])) for row in is_match])

    groups, is_unassigned = [], np.ones(len(voices), bool)
    for seed in np.argsort(-counts, kind="stable"):
        rows = np.flatnonzero(is_match[seed] & is_unassigned)
        if not is_unassigned[seed] or len(set(speaker_indices[rows])) < min_count:
            continue
        pairs = np.ix_(rows, rows)
        if is_match[pairs][is_other_speaker[pairs]].mean() < MIN_COHESION:
            continue
        mean = np.average(means[rows], axis=0, weights=1 / variances[rows]).round(DECIMALS)
        profile = ExaminerProfiles(means=[mean.tolist()], covariance=covariance)
        rows = np.flatnonzero(
            (profile.compute_distances(voices) < MAX_PROFILE_DISTANCE) & is_unassigned
        )
        is_unassigned[rows] = is_unassigned[rows ^ 1] = False
        if len(rows) and np.median(counts[rows ^ 1]) < np.median(counts[rows]) / 3:
            groups.append((mean.tolist(), rows))
    coverage = sum(len(rows) for _, rows in groups) / len(analyses)
    profile_means = [
        mean for mean, rows in groups if coverage >= MIN_COVERAGE or np.mean(rows % 2) > 0.5
    ]
    return ExaminerProfiles(means=profile_means, covariance=covariance) if profile_means else None


def _compute_sampling_variances(voices: Sequence[Voice]) -> np.ndarray:
    return PHONEME_VARIANCE / np.array([voice.seconds for voice in voices])


def _compute_squared_distances(
    first: ArrayLike, second: ArrayLike, covariance: ArrayLike
) -> np.ndarray:
    """Return the squared Mahalanobis distances between the rows of `first` and of `second`."""
    whitening = np.linalg.cholesky(np.linalg.inv(regularize_covariance(covariance)))
    return cdist(np.asarray(first) @ whitening, np.asarray(second) @ whitening, "sqeuclidean")
