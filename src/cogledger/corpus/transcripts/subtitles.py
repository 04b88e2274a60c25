"""Parsing WebVTT, SubRip and SubViewer subtitles."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.transcripts.roles import get_role, is_alternating, is_known_name
from cogledger.corpus.transcripts.speaker_tags import create_speaker_change_error
from cogledger.corpus.transcripts.tagged_lines import is_name
from cogledger.corpus.transcripts.turns import Dialogue, Turn, sort_turns

if TYPE_CHECKING:
    from webvtt import Caption

FORMAT_NAMES = {"vtt": "WebVTT", "srt": "SubRip", "sbv": "SubViewer"}
# Webex names the speaker in the cue identifier: 1 "Name" (123)
NAMED_IDENTIFIER = re.compile(r'\d+ "([^"]+)"')
NAME_LINE = re.compile(r"(\w[^\n:：]{1,60})\n(?![a-z])")
# Two lines that begin with a dash are two speakers.
DASHED_DIALOGUE = re.compile(r"[-–][^:\n]*\n[-–][^:]*")


def parse_subtitles(text: str, format_name: str) -> Dialogue:
    """Return a turn for each cue, or for each voice within a cue.

    Raises:
        CorpusFileError: A cue is malformed, or has several speakers without names.
    """
    import webvtt

    name = FORMAT_NAMES[format_name]
    try:
        captions = webvtt.from_string(text.strip().replace("\xa0", " "), format=format_name)
    except webvtt.errors.WebVTTError as error:
        raise CorpusFileError(
            f"The file is not valid {name}: {str(error)[:100]}.", "Export it again."
        ) from None
    for issue in captions.parse_issues:  # Blocks that the library skips.
        if not issue.message.startswith("Cue without text"):
            line_number = issue.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise CorpusFileError(
                f"The block at line {line_number} is not a valid {name} cue.",
                "Correct its times, or remove the empty line before it.",
            )
    turns: list[Turn] = []
    for number, caption in enumerate(captions.captions, 1):
        if DASHED_DIALOGUE.fullmatch(caption.text):
            raise create_speaker_change_error(f"Cue {number}")
        turns += _split_voices(caption)
    return Dialogue(sort_turns(_remove_rolling_lines(_tag_name_lines(turns))))


def _tag_name_lines(turns: list[Turn]) -> list[Turn]:
    """Return `turns` with a colon after each first line that is a speaker's name."""
    first_lines = [match[1] if (match := NAME_LINE.match(t.text)) else "" for t in turns]
    counts = Counter(filter(is_name, first_lines))
    names = [line for line in first_lines if counts[line] > 1]
    is_regular = len(names) > len(turns) / 2 and is_alternating(names)
    return [
        turn._replace(text=turn.text.replace("\n", ": ", 1))
        if get_role(line) or is_known_name(line, None) or (is_regular and counts[line] > 1)
        else turn
        for turn, line in zip(turns, first_lines, strict=True)
    ]


def _split_voices(caption: Caption) -> Iterator[Turn]:
    from webvtt import Caption

    identifier = NAMED_IDENTIFIER.match(caption.identifier or "")
    spans = [span for span in re.split(r"(?=<v[ .])", caption.raw_text) if span.strip()]
    voices = [Caption(text=span.strip()) for span in spans] if len(spans) > 1 else [caption]
    start_ms, end_ms = caption.start_in_milliseconds, caption.end_in_milliseconds
    total, offset = sum(len(voice.text) + 1 for voice in voices), 0
    for voice in voices:
        voice_start_ms = start_ms + (end_ms - start_ms) * offset // total
        offset += len(voice.text) + 1
        speaker = next(iter(voice.voices), "") or (identifier[1] if identifier else "")
        voice_end_ms = start_ms + (end_ms - start_ms) * offset // total
        yield Turn(speaker, voice.text, voice_start_ms, voice_end_ms)


def _remove_rolling_lines(turns: list[Turn]) -> list[Turn]:
    """Remove the text that a cue repeats for display, as scrolling and karaoke captions do."""
    repeats = [
        (first.end_ms or 0) >= (second.start_ms or 0)
        and second.text.strip().split("\n")[0] in (first.text, first.text.strip().split("\n")[-1])
        for first, second in pairwise(turns)
    ]
    # A speaker may repeat a phrase, but not in most cues.
    if len(repeats) < 3 or sum(repeats) <= len(repeats) / 2:
        return turns
    result = turns[:1]
    for turn, is_repeat in zip(turns[1:], repeats, strict=True):
        text = turn.text.strip().partition("\n")[2] if is_repeat else turn.text
        if text.strip():
            result.append(turn._replace(text=text))
        else:
            result[-1] = result[-1]._replace(end_ms=turn.end_ms)
    return result
