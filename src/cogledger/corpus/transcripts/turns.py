"""The timed turns that every transcript format except CHAT is parsed into."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from cogledger.corpus.files import CorpusFileError

MAX_TIME_MS = 1000 * 3600 * 1000
# Whole-number times are milliseconds if a turn would otherwise last this many seconds.
MIN_MILLISECOND_SPAN = 200
UNSPACED_CHARACTER = re.compile("[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uff9f]")

Notes = list[tuple[str, str]]  # (message, remedy) pairs


class Turn(NamedTuple):
    """A stretch of one speaker's speech. `speaker` is empty if the file does not name it."""

    speaker: str
    text: str
    start_ms: int | None = None
    end_ms: int | None = None


@dataclass
class Dialogue:
    """The turns of a file, in chronological order."""

    turns: list[Turn]
    notes: Notes = field(default_factory=list)
    # Speaker -> further names, such as the PARTICIPANT attribute of an ELAN tier.
    aliases: dict[str, list[str]] = field(default_factory=dict)


def convert_to_ms(time: float, unit_ms: int = 1000) -> int:
    """Return `time` in milliseconds. Raises CorpusFileError if it is out of range or NaN."""
    if not 0 <= time * unit_ms <= MAX_TIME_MS:
        raise CorpusFileError(
            f"A time is outside the range 0 to {MAX_TIME_MS // 3_600_000:,} hours.", "Correct it."
        )
    return round(time * unit_ms)


def infer_unit_ms(spans: list[tuple[float, float]]) -> int:
    """Return 1 if the (start, end) `spans` are in milliseconds, and 1000 if in seconds."""
    is_whole = all(start % 1 == 0 and end % 1 == 0 for start, end in spans)
    is_long = any(end - start >= MIN_MILLISECOND_SPAN for start, end in spans)
    return 1 if is_whole and is_long else 1000


def sort_turns(turns: list[Turn]) -> list[Turn]:
    """Return `turns` by start time. A turn without one stays after its predecessor."""
    starts = [0]
    for turn in turns:
        starts.append(starts[-1] if turn.start_ms is None else turn.start_ms)
    return [turns[index] for index in sorted(range(len(turns)), key=lambda i: starts[i + 1])]


def join_texts(texts: list[str]) -> str:
    """Join `texts` with spaces, except within scripts that have none."""
    parts: list[str] = []
    for text in filter(None, map(str.strip, texts)):
        if parts and not all(map(UNSPACED_CHARACTER.match, (parts[-1][-1], text[0]))):
            parts.append(" ")
        parts.append(text)
    return "".join(parts)
