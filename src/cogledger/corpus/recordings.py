"""Creating a `Recording` from its files and table rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.audio import read_audio_info
from cogledger.corpus.context import ParticipantLookup, ReadContext
from cogledger.corpus.file_group import FileGroup
from cogledger.corpus.files import CorpusFileError, get_stem, get_suffix
from cogledger.corpus.metadata import merge_rows, read_segments
from cogledger.corpus.model import AudioInfo, Recording, Transcript
from cogledger.corpus.source import EXCLUSION_TABLE, CorpusSource, Manifest
from cogledger.corpus.tables import Row
from cogledger.corpus.transcripts.formats import read_transcript
from cogledger.corpus.transcripts.roles import matches_name
from cogledger.corpus.transcripts.rttm import Diarization, parse_rttm


class Media(NamedTuple):
    """The content of a recording's files."""

    transcript: Transcript | None  # empty if there is none, and None if it is unreadable
    audio_info: AudioInfo
    diarization: Diarization


def read_recording(source: CorpusSource, manifest: Manifest, group: FileGroup) -> Recording | None:
    """Return the group's recording with its metadata, or None if it is invalid or excluded."""
    file = group.get_main_file()
    implied_cells = manifest.parse_path(file)
    is_chat = get_suffix(file) == ".cha"
    uses_header = bool(manifest.header_columns) and is_chat
    # Test labels are often withheld. A .txt test file without audio is probably a results form.
    needs_no_label = implied_cells.get("split") == "test" and (group.get_file("audio") or is_chat)
    if not (group.rows or uses_header or needs_no_label):
        missing = "CHAT transcript" if manifest.header_columns else "row in the label table"
        remedy = f"Add one, or list the file in {EXCLUSION_TABLE}."
        source.report_problem("bias", file, f"The file has no {missing}.", remedy)
        source.record_exclusions(group.files, f"no {missing}")
        return None

    if len(names := group.list_participants()) > 1:
        message = f"The rows have conflicting `participant` cells: {format_truncated_list(names)}."
        source.report_problem("error", file, message, "Give one name for each recording.")
    media = read_media(source, group)
    if (transcript := media.transcript) and uses_header:
        implied_cells |= {
            column: transcript.header.get(header_field, "")
            for header_field, column in manifest.header_columns.items()
        }
    rows = [Row(file, 0, implied_cells), *group.rows]
    metadata = merge_rows(source, rows, manifest.scale, get_stem(file))
    if not (recording := create_recording(source, group, media)):
        return None
    if transcript and transcript.implicit_gem:
        source.implicit_gems.setdefault(transcript.implicit_gem, file)
    if not group.get_file("turns"):
        recording = replace(recording, **read_segments(source, manifest, file))
    return replace(recording, **metadata)


def read_media(context: ReadContext, group: FileGroup) -> Media:
    """Return the content of the group's files, and report read errors."""
    cell = group.get_participant()
    participant = cell or context.settings.participant
    transcript: Transcript | None = Transcript()
    audio_info, diarization = AudioInfo(), Diarization()
    problem_count = len(context.problems)
    if file := group.get_file("audio"):
        with _report_errors(context, file):
            audio_info = read_audio_info(context.directory / file, participant)
    if file := group.get_file("transcript"):
        transcript = None
        duration_ms = round(1000 * audio_info.get("duration_s", 0)) or None
        with _report_errors(context, file):
            transcript = read_transcript(context, file, participant, duration_ms)
    if file := group.get_file("turns"):
        with _report_errors(context, file):
            diarization = parse_rttm(context.read_text(file), file, participant)
    if participant and transcript and len(context.problems) == problem_count:
        speakers = tuple(dict.fromkeys((*transcript.speakers, *diarization.speakers)))
        is_match = "channel" in audio_info or any(matches_name(s, participant) for s in speakers)
        lookup = ParticipantLookup(
            group.get_main_file(), participant, bool(cell), is_match, speakers
        )
        context.participant_lookups.append(lookup)
    return Media(transcript, audio_info, diarization)


@contextmanager
def _report_errors(context: ReadContext, file: str) -> Iterator[None]:
    try:
        yield
    except CorpusFileError as error:
        context.report_file_error(file, error)


def create_recording(context: ReadContext, group: FileGroup, media: Media) -> Recording | None:
    """Return a recording without metadata, or None if it has no readable participant speech."""
    transcript, audio_info, diarization = media
    if not transcript:
        return None
    transcript_file, audio_file = group.get_file("transcript"), group.get_file("audio")
    file = group.get_main_file()
    for message, remedy in transcript.notes:
        context.report_problem("note", file, message, remedy)
    if transcript_file and not transcript.utterances:
        # If the transcript contains only other speakers, so does the audio.
        if transcript.has_other_speakers or not audio_file:
            detail = " (only the examiner or others)" if transcript.has_other_speakers else ""
            context.record_exclusions(group.files, f"no participant speech{detail}")
            return None
        context.report_problem(
            "note",
            transcript_file,
            "The transcript has no participant speech, so only the audio is used.",
            f"To exclude both files, list one in {EXCLUSION_TABLE}.",
        )
        transcript_file = None
    stem = get_stem(file)
    return Recording(
        recording=stem,
        speaker=stem,
        visit=stem,
        language=context.settings.language or transcript.language,
        transcript=transcript_file,
        audio=audio_file,
        **audio_info,
        utterances=transcript.utterances,
        examiner=transcript.examiner,
        is_excerpt=transcript.is_excerpt,
        segments=diarization.segments,
        examiner_segments=diarization.examiner_segments,
    )
