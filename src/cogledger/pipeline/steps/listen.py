"""From recordings to the participant's utterances, Whisper frames and acoustic measures."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from cogledger.audio.decode import AudioError
from cogledger.audio.heard import AudioAnalysis, Settings
from cogledger.audio.roles import RoleModel
from cogledger.audio.speech import find_speech
from cogledger.core.errors import UserError, format_truncated_list
from cogledger.core.executor.cached import CachedExecutor, PreviousResults, Task
from cogledger.core.fingerprint import CodeFingerprint
from cogledger.core.hashing import hash_values
from cogledger.core.progress import log_status
from cogledger.pipeline.preprocessing import ListenConfig
from cogledger.pipeline.steps.transcript_source import select_own_recordings
from cogledger.pipeline.steps.turns import RecordingTurns, TurnSearch, find_turns, get_channel
from cogledger.study.schemas.speech import (
    GIVEN_BASES,
    SEGMENTS,
    SOUNDS,
    UTTERANCES,
    TranscriptSource,
)
from cogledger.study.tables import build_table


@dataclass(frozen=True)
class ListenResult:
    """A table is None if it was not asked for. `headers` has each analysis by its task's key."""

    utterances: pd.DataFrame | None
    segments: pd.DataFrame | None = None
    sounds: pd.DataFrame | None = None
    turns: pd.DataFrame | None = None
    headers: dict[str, bytes] = field(default_factory=dict)
    turn_search: TurnSearch = field(default_factory=TurnSearch)


@dataclass(frozen=True)
class _Job:
    """`ids` identifies the recording in tables. Neither it nor `path` affects a result."""

    path: Path
    audio_hash: str
    channel: str | None
    turns: RecordingTurns
    settings: Settings
    ids: dict[str, str]

    def hash_inputs(self, *others: object) -> str:
        participant, examiner, _ = self.turns
        return hash_values(self.audio_hash, self.channel, participant, examiner, *others)

    def compute_analysis_key(self, code: CodeFingerprint) -> str:
        return self.hash_inputs(asdict(self.settings), code)


def analyze_recordings(
    recordings: pd.DataFrame,
    transcripts: pd.DataFrame | None,
    source: TranscriptSource | None,
    config: ListenConfig,
    *,
    corpus_directory: Path,
    frames_directory: Path,
    executor: CachedExecutor,
    task_code: CodeFingerprint,
    previous: PreviousResults | None = None,
    role_model: RoleModel | None = None,
) -> ListenResult:
    """Return the utterances from `source`, and the audio tables if `config.frames` is set.

    Frames are written to `frames_directory`, if each of the study's own recordings has audio.
    `role_model` is a stored model's. Without it, each corpus gets its own.

    Raises:
        UserError: Some recordings are unreadable or contain no speech, or the participant's voice
            cannot be identified.
    """
    manual = build_table(UTTERANCES, transcripts) if source == "manual" else None
    keep_frames = config.frames and select_own_recordings(recordings)["audio"].notna().all()
    if not config.whisper or not (keep_frames or source == "asr"):
        return ListenResult(manual)
    settings = Settings(
        **config.whisper.model_dump(), transcribe=source == "asr", detector=config.detector
    )
    recordings, previous = recordings.dropna(subset="audio"), previous or {}
    search = find_turns(
        recordings,
        config,
        corpus_directory=corpus_directory,
        executor=executor,
        task_code=task_code,
        previous=previous,
        role_model=role_model,
    )
    jobs = [
        _create_job(row, search.turns[row.recording], settings, config, corpus_directory)
        for row in recordings.itertuples()
        if row.recording in search.turns
    ]
    _raise_audio_errors(search.audio_errors | _check_jobs(jobs, executor, task_code, previous))
    search.require_clear_roles()
    utterances, segments, sounds, headers, errors = [], [], [], {}, {}
    detected_languages = Counter[str]()
    for job, key, analysis in _run_jobs(jobs, executor, task_code, previous):
        headers[key] = analysis.encode_header()
        if keep_frames:
            frames_directory.mkdir(exist_ok=True)
            (frames_directory / analysis.file).write_bytes(analysis.frames)
        utterances += _index_rows(analysis.utterances, {**job.ids, "language": analysis.language})
        segments += _index_rows(analysis.segments, {**job.ids, "file": analysis.file})
        sounds.append({**job.ids, **analysis.sound})
        if settings.transcribe and not analysis.utterances:
            errors[job.ids["audio"]] = "audio is not silent, but Whisper transcribed no word"
        if analysis.language and not job.settings.language:
            detected_languages[analysis.language] += 1
    _raise_audio_errors(errors)
    _warn_of_mixed_languages(detected_languages)
    return ListenResult(
        build_table(UTTERANCES, utterances) if settings.transcribe else manual,
        build_table(SEGMENTS, segments) if keep_frames else None,
        build_table(SOUNDS, sounds) if keep_frames else None,
        search.build_table(recordings),
        headers,
        search,
    )


def _create_job(
    row: Any,
    turns: RecordingTurns,
    settings: Settings,
    config: ListenConfig,
    corpus_directory: Path,
) -> _Job:
    if settings.transcribe:
        stated_language = None if pd.isna(row.language) else row.language
        language = (config.language if pd.isna(row.corpus) else None) or stated_language
        settings = replace(settings, language=language)
    ids = {name: getattr(row, name) for name in ("audio", "recording", "speaker", "visit")}
    return _Job(
        corpus_directory / row.audio, row.audio_hash, get_channel(row), turns, settings, ids
    )


def _check_jobs(
    jobs: list[_Job], executor: CachedExecutor, code: CodeFingerprint, previous: PreviousResults
) -> dict[str, str]:
    """Return the error of each new recording that speech detection has not already read."""
    new_jobs = [
        job
        for job in jobs
        if job.turns.basis in GIVEN_BASES and job.compute_analysis_key(code) not in previous
    ]
    checks = [
        Task(job.hash_inputs(code), [job.ids["speaker"]], partial(_check_audio, job))
        for job in new_jobs
    ]
    errors = zip(new_jobs, executor.run_tasks("soundchecks", checks, "Checking audio"), strict=True)
    return {job.ids["audio"]: error.decode() for job, error in errors if error}


def _run_jobs(
    jobs: list[_Job], executor: CachedExecutor, code: CodeFingerprint, previous: PreviousResults
) -> Iterator[tuple[_Job, str, AudioAnalysis]]:
    """Yield one analysis at a time, with its task's key."""
    tasks = [
        Task(
            job.compute_analysis_key(code),
            [job.ids["speaker"]],
            partial(_analyze_audio, job),
        )
        for job in jobs
    ]
    results = executor.run_tasks("heard", tasks, "Running Whisper", previous)
    for job, task, result in zip(jobs, tasks, results, strict=True):
        yield job, task.key, AudioAnalysis.from_bytes(result)


def _check_audio(job: _Job) -> bytes:
    """Return the recording's error message, or nothing if it is usable."""
    participant, examiner, _ = job.turns
    try:
        find_speech(job.path, participant, examiner, job.channel, job.settings.detector)
    except AudioError as error:
        return str(error).encode()
    return b""


def _analyze_audio(job: _Job) -> bytes:
    # Imported here, so that cached results do not load torch.
    from cogledger.audio.hearing import hear

    participant, examiner, _ = job.turns
    return hear(job.path, participant, job.settings, examiner, job.channel).to_bytes()


def _index_rows(
    rows: Iterable[Mapping[str, object]], shared_values: Mapping[str, object]
) -> list[dict[str, object]]:
    return [{**shared_values, **row, "position": index} for index, row in enumerate(rows)]


def _raise_audio_errors(errors: dict[str, str]) -> None:
    if errors:
        raise UserError(
            "These recordings cannot be used:\n"
            + "".join(f"  {file}: {message}.\n" for file, message in errors.items())
            + "Replace or omit each one. In a study's corpus, list it in exclude.csv."
        )


def _warn_of_mixed_languages(detected_languages: Counter[str]) -> None:
    if len(detected_languages) > 1:
        counts = (f"{count} as {language}" for language, count in detected_languages.most_common())
        log_status(
            "Whisper transcribed the recordings in several languages: "
            f"{format_truncated_list(counts)}. An accent can cause that. If all are in one "
            "language, set corpus.language."
        )
