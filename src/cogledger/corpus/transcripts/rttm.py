"""Parsing RTTM files, which list the intervals in which each speaker talks."""

from typing import NamedTuple

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.files import CorpusFileError, get_recording_key
from cogledger.corpus.transcripts.roles import (
    PARTICIPANT_REMEDY,
    assign_roles,
    get_role,
    matches_name,
)
from cogledger.corpus.transcripts.turns import convert_to_ms

OTHER_RECORD_TYPES = {
    *("SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"),
    *("FILLER", "EDIT", "IP", "CB", "A/P", "SU"),
}
LINE_FORMAT = "SPEAKER file 1 START DURATION <NA> <NA> NAME <NA> <NA>"

Span = tuple[int, int]


class Diarization(NamedTuple):
    """The sorted (start_ms, end_ms) intervals of the participant and of everyone else."""

    segments: tuple[Span, ...] = ()
    examiner_segments: tuple[Span, ...] = ()
    speakers: tuple[str, ...] = ()


def parse_rttm(text: str, file: str, participant: str | None) -> Diarization:
    """Return the intervals in `text`. Of several recordings, it selects that of the path `file`.

    Raises:
        CorpusFileError: A line is malformed, or the participant is ambiguous or has no interval.
    """
    records = _parse_records(text)
    if len(recordings := {recording for recording, _, _ in records}) > 1:
        key = get_recording_key(file)
        records = [record for record in records if get_recording_key(record[0]) == key]
        if not records:
            raise CorpusFileError(
                f"The RTTM file describes other recordings: "
                f"{format_truncated_list(sorted(recordings))}.",
                "Keep only this recording's lines.",
            )
    speakers = list(dict.fromkeys(speaker for _, speaker, _ in records))
    roles = _assign_speaker_roles(speakers, participant)
    spans = sorted((span, roles[speaker] == "participant") for _, speaker, span in records)
    segments = tuple(span for span, is_participant in spans if is_participant)
    if not segments:
        raise CorpusFileError(
            "The RTTM file has no interval of the participant.",
            PARTICIPANT_REMEDY if speakers else f"Add lines of the form `{LINE_FORMAT}`.",
        )
    others = tuple(span for span, is_participant in spans if not is_participant)
    return Diarization(segments, others, tuple(speakers))


def _assign_speaker_roles(speakers: list[str], participant: str | None) -> dict[str, str | None]:
    """Return each speaker's role. Raises CorpusFileError for a name that may be a mistake."""
    unnamed = [speaker for speaker in speakers if not get_role(speaker)]
    has_participant = any(get_role(speaker) == "participant" for speaker in speakers)
    # `participant` may name a channel or a transcript's tag instead.
    is_named = any(matches_name(speaker, participant) for speaker in unnamed)
    if unnamed and not is_named and (has_participant or len(unnamed) > 1):
        names = format_truncated_list(f"`{speaker}`" for speaker in unnamed)
        remedy = "Rename each to `participant` or `examiner`, or to `companion` for a third person."
        if not has_participant:
            remedy += " Or name the participant in corpus.participant or a `participant` column."
        raise CorpusFileError(f"The speaker role is unknown for {names}.", remedy)
    aliases = {unnamed[0]: ["participant"]} if len(unnamed) == 1 and not has_participant else {}
    return assign_roles(speakers, participant, aliases)


def _parse_records(text: str) -> list[tuple[str, str, Span]]:
    """Return the recording, speaker and interval of each SPEAKER line with a duration."""
    records = []
    for number, line in enumerate(text.split("\n"), 1):
        fields = line.split()
        if not fields or fields[0].startswith((";", "#")) or fields[0] in OTHER_RECORD_TYPES:
            continue
        # A recording's name may contain spaces, which shift the fields before the first <NA>.
        shift = max(0, fields.index("<NA>") - 5) if "<NA>" in fields else 0
        try:
            start, duration = (float(field.replace(",", ".")) for field in fields[3 + shift :][:2])
            span = convert_to_ms(start), convert_to_ms(start + duration)
            # So may a speaker's name, which the confidence and the lookahead time follow.
            speaker = " ".join(fields[7 + shift : -2]) or fields[7 + shift]
            if fields[0].upper() != "SPEAKER" or duration < 0:
                raise ValueError
        except ValueError, IndexError, CorpusFileError:
            raise CorpusFileError(
                f"Line {number} is not a valid RTTM line.",
                f"Write it as `{LINE_FORMAT}`, with times in seconds.",
            ) from None
        if span[0] < span[1]:
            records.append((" ".join(fields[1 : 2 + shift]), speaker, span))
    return records
