"""Parsing the JSON of Whisper, WhisperX, whisper.cpp and compatible programs."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.transcripts.speaker_fields import find_speaker_field
from cogledger.corpus.transcripts.speaker_tags import create_speaker_change_error
from cogledger.corpus.transcripts.turns import (
    Dialogue,
    Turn,
    convert_to_ms,
    infer_unit_ms,
    join_texts,
)

SEGMENT_KEYS = ("speakers", "segments", "transcription", "utterances", "chunks")
# An object with any other key is metadata, whose `text` may not be speech.
TEXT_ONLY_KEYS = {"text", "language", "duration", "task", "usage", "words", "segments"}
MAX_EXTRA_KEYS = 50
REMEDY = "Export the transcript as Whisper JSON, WebVTT, SubRip or plain text."


class Word(BaseModel):
    """WhisperX gives numerals no times and no speaker."""

    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")

    word: str = ""
    speaker: str | None = None
    start: float | None = None
    end: float | None = None


class Segment(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")

    text: str
    speaker: str | None = None
    start: float | None = None
    end: float | None = None
    words: list[Word] | None = None
    timestamp: tuple[float | None, float | None] | None = None  # Transformers
    offsets: dict[str, float] | None = None  # whisper.cpp, in milliseconds
    speaker_turn_next: bool = False


def parse_whisper_json(text: str, participant: str | None) -> Dialogue:
    """Return a turn for each segment, or for each speaker within a segment.

    Raises:
        CorpusFileError: The text is not JSON, or not that of a supported program.
    """
    segments = _parse_segments(text)
    _fill_speakers(segments, participant)
    if not any(segment.speaker for segment in segments):
        _fill_speakers([word for segment in segments for word in segment.words or []], participant)
    spans = [(s.start, s.end) for s in segments if s.start is not None and s.end is not None]
    unit_ms = infer_unit_ms(spans)
    turns = [turn for segment in segments for turn in _split_speakers(segment, unit_ms)]
    if not any(turn.speaker for turn in turns):
        if any(segment.speaker_turn_next for segment in segments):
            raise create_speaker_change_error("`speaker_turn_next`")
        return Dialogue(turns)
    dialogue = Dialogue([turn for turn in turns if turn.speaker])
    if omitted_count := len(turns) - len(dialogue.turns):
        message = f"Segments without a speaker are omitted: {omitted_count} of {len(turns)}."
        dialogue.notes.append((message, "To read one, add its `speaker`."))
    return dialogue


def _fill_speakers(items: Sequence[Segment | Word], participant: str | None) -> None:
    """Set each `speaker` from another key, such as `speaker_id`, if no item has one."""
    if any(item.speaker for item in items):
        return
    extras = [item.model_extra or {} for item in items]
    key_counts = Counter(key for extra in extras for key in extra if type(extra[key]) in (str, int))
    fields = {
        key: ["" if extra.get(key) is None else str(extra[key]) for extra in extras]
        for key, _ in key_counts.most_common(MAX_EXTRA_KEYS)
    }
    if (key := find_speaker_field(fields, participant)) is not None:
        for item, speaker in zip(items, fields[key], strict=True):
            item.speaker = speaker


def _parse_segments(text: str) -> list[Segment]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CorpusFileError(f"The file is not valid JSON: {str(error)[:100]}.", REMEDY) from None
    lists = [document]
    if isinstance(document, dict):
        lists = [document.get(key) for key in SEGMENT_KEYS]
        if "text" in document and document.keys() <= TEXT_ONLY_KEYS:
            lists.append([{"text": document["text"], "start": None}])
        elif not any(lists) and [] in lists[1:3]:  # a recording without speech
            return []
    for items in lists:
        if items and isinstance(items, list) and all(map(_is_segment, items)):
            try:
                return TypeAdapter(list[Segment]).validate_python(items)
            except ValidationError as error:
                detail = error.errors()[0]
                location = ".".join(map(str, detail["loc"]))
                raise CorpusFileError(
                    f"The JSON segment value at {location} is invalid: {detail['msg']}.", REMEDY
                ) from None
    raise CorpusFileError(
        "The content is JSON, but has no segments as Whisper, WhisperX or whisper.cpp write them.",
        REMEDY,
    )


def _is_segment(item: object) -> bool:
    keys = item.keys() if isinstance(item, dict) else set()
    return "text" in keys and not keys.isdisjoint(("start", "timestamp", "offsets", "speaker"))


def _split_speakers(segment: Segment, unit_ms: int) -> Iterator[Turn]:
    start, end = segment.timestamp or (segment.start, segment.end)
    if segment.offsets:
        start, end, unit_ms = segment.offsets.get("from"), segment.offsets.get("to"), 1

    def create_turn(speaker: str | None, text: str, *times: float | None) -> Turn:
        times_ms = [None if time is None else convert_to_ms(time, unit_ms) for time in times]
        # JSON escapes can encode lone surrogates, which no table can store.
        name, text = (value.encode(errors="replace").decode() for value in (speaker or "", text))
        return Turn("" if name == "?" else name, text, *times_ms)

    words = segment.words or []
    speakers = [word.speaker for word in words if word.speaker]
    if len(set(speakers)) < 2 or not all(word.word for word in words):
        yield create_turn(segment.speaker or next(iter(speakers), ""), segment.text, start, end)
        return
    speaker = speakers[0]
    for word in words:
        speaker = word.speaker = word.speaker or speaker
    for name, group in groupby(words, key=lambda word: word.speaker):
        run = list(group)
        times = [time for word in run for time in (word.start, word.end) if time is not None]
        text = join_texts([word.word for word in run])
        yield create_turn(name, text, min(times, default=start), max(times, default=end))
