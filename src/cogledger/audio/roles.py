"""Deciding whether a recording has two voices, and which is the participant's."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from cogledger.audio.known_voice import MIN_DISTANCE_RATIO, find_known_examiner
from cogledger.audio.recurrence import (
    MAX_PROFILE_DISTANCE,
    ExaminerProfiles,
    find_examiner_profiles,
)
from cogledger.audio.spans import Span, subtract_spans
from cogledger.audio.voices import Voice, VoiceAnalysis

# Thresholds on `VoiceAnalysis.evidence`. They are lower where two voices are more probable.
CERTAIN_EVIDENCE = -0.25
DEFAULT_EVIDENCE = -0.4
INTERVIEW_EVIDENCE = -0.6
# Recordings with this much evidence inform the model of their corpus.
MODEL_EVIDENCE = -0.5
MIN_INTERVIEW_SHARE = 0.7
MIN_PARTICIPANT_SHARE = 0.55
MAX_LONE_EXAMINER_DISTANCE = 1.0
MIN_CROSSTALK_DB = 6

Basis = Literal["one voice", "own channel", "recurring examiner", "speaking time"]


class RoleModel(BaseModel, frozen=True):
    """What a corpus reveals about each of its recordings. No label enters it.

    Attributes:
        has_interviews: Whether most recordings have two voices.
        examiners: The voices that recur in the recordings of different speakers.
    """

    has_interviews: bool = False
    examiners: ExaminerProfiles | None = None


class Roles(NamedTuple):
    """Each role's turns, and the rule that identified the participant."""

    participant: list[Span]
    examiner: list[Span]
    basis: Basis


class UnclearRolesError(Exception):
    """None of `voices` can be identified as the participant's. The message has the cause."""

    def __init__(self, message: str, voices: Sequence[Voice]) -> None:
        super().__init__(message)
        self.voices = voices


def fit_role_model(analyses: Sequence[VoiceAnalysis], speakers: Sequence[str]) -> RoleModel:
    """Return the model of one corpus. `speakers` has the participant's id in each analysis."""
    indices = [i for i, analysis in enumerate(analyses) if analysis.evidence >= MODEL_EVIDENCE]
    return RoleModel(
        has_interviews=len(indices) >= MIN_INTERVIEW_SHARE * len(analyses),
        examiners=find_examiner_profiles(
            [analyses[i] for i in indices], [speakers[i] for i in indices]
        ),
    )


def assign_roles(analysis: VoiceAnalysis, model: RoleModel, is_own_channel: bool = False) -> Roles:
    """Return the participant's and the examiner's turns.

    Args:
        analysis: The recording's voices.
        model: The model of its corpus.
        is_own_channel: Whether the user named this channel as the participant's.

    Raises:
        UnclearRolesError: No rule identifies the participant's voice.
    """
    roles = _choose_participant(analysis, model, is_own_channel)
    others = subtract_spans(analysis.other_sources, roles.participant)
    if not others:
        return roles
    basis: Basis = "own channel" if roles.basis == "one voice" else roles.basis
    return Roles(roles.participant, subtract_spans([*others, *roles.examiner], [], 1), basis)


def _choose_participant(analysis: VoiceAnalysis, model: RoleModel, is_own_channel: bool) -> Roles:
    evidence, parts = analysis.evidence, analysis.parts
    has_two_voices = evidence >= (INTERVIEW_EVIDENCE if model.has_interviews else DEFAULT_EVIDENCE)
    if has_two_voices and is_own_channel and np.ptp(analysis.levels_db) >= MIN_CROSSTALK_DB:
        louder = int(np.argmax(analysis.levels_db))
        return Roles(parts[louder].turns, parts[1 - louder].turns, "own channel")
    if model.examiners and (division := find_known_examiner(analysis, model.examiners)):
        return Roles(division.participant.turns, division.examiner.turns, "recurring examiner")
    if model.examiners and model.has_interviews and not is_own_channel:
        _require_other_than_examiner(parts if has_two_voices else [analysis.whole], model.examiners)
    if has_two_voices:
        longer, shorter = parts
        if longer.seconds >= MIN_PARTICIPANT_SHARE * analysis.whole.seconds:
            return Roles(longer.turns, shorter.turns, "speaking time")
        # With less evidence, two equal parts are more likely one person's sentences.
        if model.has_interviews or evidence >= CERTAIN_EVIDENCE:
            raise UnclearRolesError(
                f"two voices speak about equally long, {longer.seconds:.1f} s and "
                f"{shorter.seconds:.1f} s, and neither is a recurring examiner's",
                parts,
            )
    return Roles(analysis.whole.turns, [], "one voice")


def _require_other_than_examiner(voices: list[Voice], profiles: ExaminerProfiles) -> None:
    """Raise UnclearRolesError if the first of `voices`, the longest, may be an examiner's."""
    distance, *others = profiles.compute_distances(voices)
    if not others and distance < MAX_LONE_EXAMINER_DISTANCE:
        message = "the only voice found is like the examiner's in other recordings"
        raise UnclearRolesError(message, voices)
    if others and distance < min(2 * MAX_PROFILE_DISTANCE, others[0] / MIN_DISTANCE_RATIO):
        message = "the voice that speaks longer resembles the examiner's in other recordings"
        raise UnclearRolesError(message, voices)
