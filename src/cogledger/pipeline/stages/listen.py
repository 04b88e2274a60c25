"""Write the utterances, from manual transcripts or Whisper, and the audio features."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd

from cogledger.audio.heard import get_frames_filename
from cogledger.audio.rttm import format_rttm
from cogledger.audio.spans import Turns
from cogledger.catalog.inputs import AUDIO, TEXT
from cogledger.catalog.params import read_params
from cogledger.core.english import format_count
from cogledger.core.errors import UserError
from cogledger.core.executor.cached import PreviousResults
from cogledger.core.files import encode_json
from cogledger.core.progress import log_status
from cogledger.pipeline.execution import create_executor
from cogledger.pipeline.plans import ListenPlan, read_plan
from cogledger.pipeline.steps.listen import analyze_recordings
from cogledger.pipeline.steps.transcript_source import (
    EXCLUDE_REMEDY,
    select_own_recordings,
    select_transcript_source,
)
from cogledger.pipeline.steps.turns import UnclearSpeakersError
from cogledger.study.revisions import resolve_revision
from cogledger.study.schemas.corpus import RECORDINGS, TRANSCRIPTS
from cogledger.study.schemas.speech import (
    GIVEN_BASES,
    ROLE_MODEL_FILE,
    SEGMENTS,
    SOUNDS,
    TURNS,
    TWO_VOICE_BASES,
    UTTERANCES,
    TextMetadata,
)
from cogledger.study.study import Study
from cogledger.study.tables import find_table, read_table, write_table

# A task's key and its result's header on each line, so that a clone need not run Whisper again.
ANALYSES_FILE = "heard.tsv"
VOICES_FILE = "voices.tsv"
# Outside the stage's outputs, which are not written if it stops.
UNCLEAR_DIRECTORY = "data/unclear-turns"


def run_stage(study: Study) -> None:
    """Write data/text and data/audio."""
    plan = read_plan(study, "listen", ListenPlan)
    config = plan.config
    recordings, transcripts = read_table(study, RECORDINGS), find_table(study, TRANSCRIPTS)
    source = select_transcript_source(config, recordings, transcripts)
    metadata = TextMetadata(source=source)
    if source == "asr" and (whisper := config.whisper):
        # The plan reads only file names, and misses a transcript without the participant's speech.
        revision = whisper.revision or resolve_revision(study, whisper.model)
        whisper = whisper.model_copy(update={"revision": revision})
        config = config.model_copy(update={"whisper": whisper})
        metadata["whisper"] = {"model": whisper.model, "revision": revision}
        has_transcripts = select_own_recordings(recordings)["transcript"].notna().any()
        if has_transcripts and config.transcripts == "auto":
            log_status(
                "Some recordings have no transcript, so Whisper transcribes all of them and no "
                f"manual transcript's text is used. To use those, add the rest or {EXCLUDE_REMEDY}."
            )
    missing_audio_count = int(select_own_recordings(recordings)["audio"].isna().sum())
    needs_frames = config.frames and not missing_audio_count
    previous = _read_previous(study, needs_frames) if needs_frames or source == "asr" else {}

    with (
        study.open_output(TEXT) as text_output,
        study.open_output(AUDIO) as audio_output,
        _save_unclear_turns(study),
    ):
        result = analyze_recordings(
            recordings,
            transcripts,
            source,
            config,
            corpus_directory=study.root / "data/raw",
            frames_directory=audio_output / "frames",
            executor=create_executor(study, read_params(study.root)),
            task_code=plan.task_code,
            previous=previous,
        )
        for schema, table, output_directory in (
            (UTTERANCES, result.utterances, text_output),
            (TURNS, result.turns, audio_output),
            (SEGMENTS, result.segments, audio_output),
            (SOUNDS, result.sounds, audio_output),
        ):
            if table is not None:
                write_table(study, schema, table, output_directory)
        if result.headers:
            lines = (f"{key}\t".encode() + header for key, header in result.headers.items())
            (audio_output / ANALYSES_FILE).write_bytes(b"".join(lines))
        if analyses := result.turn_search.analyses:
            lines = (f"{key}\t".encode() + value + b"\n" for key, value in analyses.items())
            (audio_output / VOICES_FILE).write_bytes(b"".join(lines))
        if role_model := result.turn_search.role_model:
            for directory in (audio_output, text_output) if source == "asr" else (audio_output,):
                (directory / ROLE_MODEL_FILE).write_bytes(encode_json(role_model.model_dump()))
        if result.turns is not None:
            _write_detected_turns(result.turns, audio_output / "turns")
        (text_output / "about.json").write_bytes(encode_json(metadata))
        (audio_output / "about.json").write_bytes(encode_json({"lacking": missing_audio_count}))
    if result.headers:
        log_status(f"Analyzed {recordings['audio'].count()} recordings with Whisper.")


@contextmanager
def _save_unclear_turns(study: Study) -> Iterator[None]:
    """If the block cannot identify some participants, write the voices for the user to name."""
    shutil.rmtree(directory := study.root / UNCLEAR_DIRECTORY, ignore_errors=True)
    try:
        yield
    except UnclearSpeakersError as error:
        for recording, voices in error.voices.items():
            turns = {f"unclear-{number}": voice.turns for number, voice in enumerate(voices, 1)}
            _write_rttm(directory, recording, turns)
        raise UserError(
            f"{error} {UNCLEAR_DIRECTORY} has these voices as RTTM files: copy each beside its "
            "audio, and rename its speakers there. If only the participant speaks in this corpus, "
            "set corpus.speakers to single."
        ) from None


def _write_detected_turns(turns: pd.DataFrame, directory: Path) -> None:
    detected = turns[~turns["basis"].isin(GIVEN_BASES)]
    for recording, rows in detected.groupby("recording"):
        spans = {
            r: group[["start_ms", "end_ms"]].to_numpy(int) for r, group in rows.groupby("role")
        }
        _write_rttm(directory, recording, spans)
    bases = detected.drop_duplicates("recording")["basis"]
    if len(bases := bases[bases != "setting"]):
        log_status(
            f"Found a second voice in {bases.isin(TWO_VOICE_BASES).sum()} of "
            f"{format_count(len(bases), 'recording')} without time marks. "
            f"The turns are in {AUDIO}/{directory.name}."
        )


def _write_rttm(directory: Path, recording: str, turns: Mapping[str, Turns]) -> None:
    (path := directory / f"{recording}.rttm").parent.mkdir(parents=True, exist_ok=True)
    path.write_text(format_rttm(path.stem, turns), "utf-8")


def _read_previous(study: Study, needs_frames: bool) -> PreviousResults:
    frame_files = study.dvc.find_previous_files(AUDIO, ".npy") if needs_frames else []
    by_name = {get_frames_filename(file.read_bytes()): file for file in frame_files}
    results = {}
    for listing in study.dvc.find_previous_files(AUDIO, ANALYSES_FILE):
        for line in listing.read_bytes().splitlines(keepends=True):
            key, _, header = line.partition(b"\t")
            if (frame_file := by_name.get(json.loads(header)["file"])) or not needs_frames:
                results[key.decode()] = partial(_read_analysis, header, frame_file)
    for listing in study.dvc.find_previous_files(AUDIO, VOICES_FILE):
        for line in listing.read_bytes().splitlines():
            key, _, analysis = line.partition(b"\t")
            results[key.decode()] = partial(_read_analysis, analysis, None)
    return results


def _read_analysis(header: bytes, frame_file: Path | None) -> bytes:
    return header + frame_file.read_bytes() if frame_file else header
