"""From recordings to the turns in which the participant and the examiner speak."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from cogledger.audio.decode import AudioError
from cogledger.audio.roles import RoleModel, UnclearRolesError, assign_roles, fit_role_model
from cogledger.audio.spans import Span, subtract_spans
from cogledger.audio.voices import Voice, VoiceAnalysis, analyze_voices
from cogledger.core.errors import UserError, format_truncated_list
from cogledger.core.executor.cached import CachedExecutor, PreviousResults, Task
from cogledger.core.fingerprint import CodeFingerprint
from cogledger.core.hashing import hash_values
from cogledger.pipeline.preprocessing import ListenConfig
from cogledger.study.schemas.speech import TURNS, TurnBasis
from cogledger.study.tables import build_table


class RecordingTurns(NamedTuple):
    """`examiner` is None if it is unknown when anybody else speaks."""

    participant: list[Span]
    examiner: list[Span] | None
    basis: TurnBasis


class UnclearSpeakersError(UserError):
    """`voices` has the candidates of each recording in which the participant was not found."""

    def __init__(self, message: str, voices: dict[str, list[Voice]]) -> None:
        super().__init__(message)
        self.voices = voices


@dataclass
class TurnSearch:
    """The result of `find_turns`.

    Attributes:
        turns: By recording. One in `audio_errors` or `unclear` has no entry.
        audio_errors: The message for each unusable audio file.
        unclear: The error for each (recording, audio file) whose participant is not identified.
        role_model: The model of the study's own corpus.
        analyses: Each task's result by its key.
    """

    turns: dict[str, RecordingTurns] = field(default_factory=dict)
    audio_errors: dict[str, str] = field(default_factory=dict)
    unclear: dict[tuple[str, str], UnclearRolesError] = field(default_factory=dict)
    role_model: RoleModel | None = None
    analyses: dict[str, bytes] = field(default_factory=dict)

    def require_clear_roles(self) -> None:
        """Raise UnclearSpeakersError if `unclear` has a recording."""
        if self.unclear:
            raise UnclearSpeakersError(
                "The participant cannot be identified in these recordings:\n"
                + "".join(_describe_unclear(file, e) for (_, file), e in self.unclear.items())
                + "For each, add an RTTM file with the same stem, whose speakers are named "
                "`participant` and `examiner`.",
                {recording: list(error.voices) for (recording, _), error in self.unclear.items()},
            )

    def build_table(self, recordings: pd.DataFrame) -> pd.DataFrame:
        """Return the turns table of `recordings`, in time order."""
        rows = []
        for row in recordings[["recording", "speaker", "visit"]].to_dict("records"):
            participant, examiner, basis = self.turns[row["recording"]]
            turns = [(*span, "participant") for span in participant]
            turns += [(*span, "examiner") for span in examiner or []]
            rows += [
                row | {"position": i, "role": role, "start_ms": s, "end_ms": e, "basis": basis}
                for i, (s, e, role) in enumerate(sorted(turns))
            ]
        return build_table(TURNS, rows)


def find_turns(
    recordings: pd.DataFrame,
    config: ListenConfig,
    *,
    corpus_directory: Path,
    executor: CachedExecutor,
    task_code: CodeFingerprint,
    previous: PreviousResults,
    role_model: RoleModel | None,
) -> TurnSearch:
    """Return the turns of `recordings`, which all have audio.

    Given turns are kept. Elsewhere the voices are separated, by `role_model` or, if that is None,
    by a model of each recording's own corpus.
    """
    search, rows = TurnSearch(), list(recordings.itertuples())
    if config.detector == "loudness":
        search.turns = {
            row.recording: RecordingTurns(_list_spans(row.turns), None, "time marks")
            for row in rows
        }
        return search
    pending = [row for row in rows if not len(row.turns) or _lists_participant_only(row)]
    tasks = [
        Task(
            hash_values(row.audio_hash, get_channel(row), task_code),
            [row.speaker],
            partial(_analyze_voices, corpus_directory / row.audio, get_channel(row)),
        )
        for row in pending
    ]
    analyses: dict[str, VoiceAnalysis] = {}
    results = executor.run_tasks("voices", tasks, "Detecting speech", previous)
    for row, task, result in zip(pending, tasks, results, strict=True):
        if result.startswith(b"{"):
            search.analyses[task.key] = result
            analyses[row.recording] = VoiceAnalysis.model_validate_json(result)
        elif not len(row.turns):
            search.audio_errors[row.audio] = result.decode()
    for row in rows:
        if len(row.turns):
            search.turns[row.recording] = _get_given_turns(row, analyses.pop(row.recording, None))
    detected = recordings[recordings["recording"].isin(analyses)]
    if config.speakers == "single":
        search.turns |= {
            recording: RecordingTurns(analysis.whole.turns, [], "setting")
            for recording, analysis in analyses.items()
        }
        return search
    for corpus, group in detected.groupby(detected["corpus"].fillna("")):
        model = role_model or fit_role_model(
            [analyses[recording] for recording in group["recording"]], list(group["speaker"])
        )
        search.role_model = search.role_model if corpus else model
        _assign_roles(search, group, analyses, model)
    return search


def get_channel(row: Any) -> str | None:
    """Return the `channel` of a row of the recordings table."""
    return None if pd.isna(row.channel) else row.channel


def _assign_roles(
    search: TurnSearch,
    recordings: pd.DataFrame,
    analyses: Mapping[str, VoiceAnalysis],
    model: RoleModel,
) -> None:
    for row in recordings.itertuples():
        is_own_channel = (get_channel(row) or "").startswith("channel")
        try:
            roles = assign_roles(analyses[row.recording], model, is_own_channel)
            search.turns[row.recording] = RecordingTurns(*roles)
        except UnclearRolesError as error:
            search.unclear[row.recording, row.audio] = error


def _get_given_turns(row: Any, analysis: VoiceAnalysis | None) -> RecordingTurns:
    """Speech that a turn file leaves out, as when it lists the participant only, is another's."""
    turns = _list_spans(row.turns)
    if not pd.api.types.is_list_like(row.examiner_turns):
        return RecordingTurns(turns, None, "time marks")
    others = _list_spans(row.examiner_turns)
    if analysis:
        others = subtract_spans(analysis.whole.turns, turns)
    return RecordingTurns(turns, others, "turn file")


def _lists_participant_only(row: Any) -> bool:
    return pd.api.types.is_list_like(row.examiner_turns) and not len(row.examiner_turns)


def _list_spans(turns: Any) -> list[Span]:
    return [(int(start), int(end)) for start, end in turns]


def _analyze_voices(path: Path, channel: str | None) -> bytes:
    """Return the analysis as a JSON object, or else the recording's error message."""
    try:
        return analyze_voices(path, channel).model_dump_json().encode()
    except AudioError as error:
        return str(error).encode()


def _describe_unclear(file: str, error: UnclearRolesError) -> str:
    lines = [f"  {file}: {error}.\n"]
    for number, voice in enumerate(error.voices, 1):
        spans = (f"{start / 1000:.1f}-{end / 1000:.1f} s" for start, end in voice.turns)
        lines.append(f"    Voice {number}: {format_truncated_list(spans, 4)}\n")
    return "".join(lines)
