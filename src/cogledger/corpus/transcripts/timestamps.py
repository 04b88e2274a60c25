"""Timestamps in plain text, and the conversion of single timestamps into intervals."""

import re
from itertools import pairwise

from cogledger.corpus.transcripts.turns import Turn

FRACTION = r"(?:[.,-]\d{1,6}(?![\d:]))?"
CLOCK = rf"\d{{1,3}}:\d\d(?::\d\d)?{FRACTION}"
# A range is unmistakable, so it may also have unpadded fields (0:0:5.1) or plain seconds.
RANGE_CLOCK = rf"\d{{1,3}}:\d\d?(?::\d\d?)?{FRACTION}"
SECONDS = r"\d{1,6}(?:\.\d{1,20} ?s?| ?s)"
RANGE_SEPARATOR = r" ?(?:-{1,2}>|[-–—→]) ?"
TIMES = rf"(?:{RANGE_CLOCK}{RANGE_SEPARATOR}{RANGE_CLOCK}|{CLOCK})"
# An undelimited 10:30 may be speech. 0:30 and 1:10:30 are not.
TIMESTAMP = re.compile(
    rf"[\[(<#（【] ?(?:{TIMES}|{SECONDS}{RANGE_SEPARATOR}{SECONDS}) ?[\])>#）】]"
    rf"|^\[{SECONDS}\](?= ?\S)|^{SECONDS} ?-{{1,2}}> ?{SECONDS}(?!\w)"
    rf"|(?<![\d:])(?:{RANGE_CLOCK} ?--> ?{RANGE_CLOCK}|(?=\d\d?:\d\d:\d\d|00?:\d\d){TIMES})"
)
DIGIT = re.compile(r"\d")  # Searching for it first is much faster than a failed match.
TIME = re.compile(rf"{RANGE_CLOCK}|\d+(?:\.\d+)?")
# Video editors append a frame number, whose duration is unknown.
FRAME_TIMECODE = re.compile(r"(?<![\d:])(\d\d)[:;](\d\d)[:;](\d\d)[:;]\d\d(?![\d:])")
# ELAN's traditional transcript gives a line's times on the next line.
TIMECODE_LINE = re.compile(rf"\nTC[ \t]+({TIMES})")
# A turn that would last longer than this ends before the next timestamp, at an unknown time.
MAX_SILENCE_MS = 20_000
MAX_MS_PER_CHARACTER = 400


def normalize_timecodes(text: str) -> str:
    """Return `text` with each timecode as an ordinary timestamp. Line numbers do not change."""
    return TIMECODE_LINE.sub(" [\\1]\n", FRAME_TIMECODE.sub(r"\1:\2:\3", text))


def parse_clock(clock: str) -> int:
    """Return the milliseconds in `[[h:]m:]s[.fraction]`."""
    fields, fraction = [*re.split("[.,-]", clock), "0"][:2]
    seconds = 0
    for field in fields.split(":"):
        seconds = 60 * seconds + int(field)
    return 1000 * seconds + round(1000 * float(f"0.{fraction}"))


def parse_timestamp(timestamp: str) -> tuple[int, int | None]:
    """Return the start and, for a range, the end in milliseconds."""
    start, *ends = map(parse_clock, TIME.findall(timestamp))
    return start, ends[0] if ends else None


def complete_times(turns: list[Turn], duration_ms: int | None) -> list[Turn]:
    """Return `turns` with both times, or with none if single timestamps cannot bound every turn.

    A turn with only a start ends at the next start, or with the audio. A turn with only an end
    starts at the previous end. A turn with neither continues the same speaker's timed turn.
    """
    has_start = any(turn.start_ms is not None for turn in turns)
    has_end = any(turn.end_ms is not None for turn in turns)
    if not (has_start or has_end):
        return turns
    is_start_only = has_start and not has_end
    groups: list[list[Turn]] = []
    for turn in turns if has_start else reversed(turns):
        is_untimed = turn.start_ms is None and turn.end_ms is None
        if groups and is_untimed and groups[-1][0].speaker == turn.speaker:
            groups[-1].append(turn)
        else:
            groups.append([turn])
    step = 1 if has_start else -1
    merged = [g[0]._replace(text="\n".join(t.text for t in g[::step])) for g in groups[::step]]
    if all(turn.start_ms is not None and turn.end_ms is not None for turn in merged):
        return merged

    if is_start_only:
        bounds = [*(turn.start_ms for turn in merged), duration_ms]
    else:
        bounds = [0, *(None if has_start else turn.end_ms for turn in merged)]
    timed = [
        turn._replace(start_ms=start, end_ms=end)
        for turn, (start, end) in zip(merged, pairwise(bounds), strict=True)
    ]
    # In a monologue, the intervals would include whatever an examiner says in between.
    if len({turn.speaker for turn in turns}) > 1 and all(map(_has_plausible_duration, timed)):
        return timed
    return [Turn(turn.speaker, turn.text) for turn in turns]


def _has_plausible_duration(turn: Turn) -> bool:
    if turn.start_ms is None or turn.end_ms is None:
        return False
    return 0 < turn.end_ms - turn.start_ms <= MAX_SILENCE_MS + MAX_MS_PER_CHARACTER * len(turn.text)
