"""Finding a known examiner's voice in a recording, even where it is too brief to form a cluster."""

from typing import NamedTuple

import numpy as np

from cogledger.audio.activity import HOP_MS
from cogledger.audio.cepstra import regularize_covariance
from cogledger.audio.partition import MIN_VOICE_HOPS, decode_voices
from cogledger.audio.recurrence import MAX_PROFILE_DISTANCE, ExaminerProfiles
from cogledger.audio.spans import merge_spans
from cogledger.audio.voices import Voice, VoiceAnalysis

# The participant's voice must be this many times as far from the profiles as the examiner's.
MIN_DISTANCE_RATIO = 1.5
# A division that is chosen to fit a profile needs more support than an independent one.
MIN_GUIDED_SEPARATION = 10
GUIDED_DISCOUNT = 0.85
MIN_CLUSTER_EVIDENCE = -0.7
ITERATION_COUNT = 3


class Division(NamedTuple):
    """Two voices, and the squared distance of their means in units of its sampling variance."""

    participant: Voice
    examiner: Voice
    separation: float


def find_known_examiner(analysis: VoiceAnalysis, profiles: ExaminerProfiles) -> Division | None:
    """Return the best division in which only one voice matches a profile, if there is any."""
    precision = np.linalg.inv(regularize_covariance(profiles.covariance))

    def verify_division(voices: list[Voice]) -> Division | None:
        distances = profiles.compute_distances(voices)
        nearer = int(distances.argmin())
        is_distinct = distances[1 - nearer] > MIN_DISTANCE_RATIO * max(distances[nearer], 1)
        if not (distances[nearer] < MAX_PROFILE_DISTANCE and is_distinct):
            return None
        difference = np.subtract(voices[0].mean, voices[1].mean)
        separation = difference @ precision @ difference / sum(1 / v.seconds for v in voices)
        return Division(voices[1 - nearer], voices[nearer], float(separation))

    divisions = []
    if analysis.evidence >= MIN_CLUSTER_EVIDENCE:
        divisions.append(verify_division(analysis.parts))
    for mean in profiles.means:
        voices = _divide_blocks(analysis, np.array(mean), precision)
        division = verify_division(voices) if voices else None
        if division and division.separation >= MIN_GUIDED_SEPARATION:
            divisions.append(division._replace(separation=GUIDED_DISCOUNT * division.separation))
    return max(filter(None, divisions), key=lambda d: d.separation, default=None)


def _divide_blocks(
    analysis: VoiceAnalysis, profile: np.ndarray, precision: np.ndarray
) -> list[Voice]:
    """Return the blocks that are nearer to `profile` than to the rest, and the rest, or nothing."""
    spans, means = np.array(analysis.block_spans), np.array(analysis.block_means)
    hop_counts = (spans[:, 1] - spans[:, 0]) // HOP_MS
    is_span_start = np.r_[True, spans[1:, 0] > spans[:-1, 1]]

    def compute_mean(mask: np.ndarray) -> np.ndarray:
        return np.average(means[mask], axis=0, weights=hop_counts[mask])

    is_examiner = np.zeros(len(spans), bool)
    for _ in range(ITERATION_COUNT):
        participant_mean = compute_mean(~is_examiner)
        log_ratios = (
            (means - (participant_mean + profile) / 2) @ precision @ (profile - participant_mean)
        )
        is_examiner = decode_voices(log_ratios, is_span_start, hop_counts)
        if min(hop_counts @ is_examiner, hop_counts @ ~is_examiner) < MIN_VOICE_HOPS:
            return []
    return [
        Voice(turns=merge_spans(spans[mask].tolist(), 1), mean=compute_mean(mask).tolist())
        for mask in (is_examiner, ~is_examiner)
    ]
