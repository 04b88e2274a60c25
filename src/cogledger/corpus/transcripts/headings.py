"""Turn headings: a speaker's name on a line of its own, with or without a time."""

import re
from collections import Counter
from typing import NamedTuple

from cogledger.corpus.transcripts.roles import get_role, is_known_name, matches_name
from cogledger.corpus.transcripts.tagged_lines import SPEAKER_CODE, Line, is_name, parse_line
from cogledger.corpus.transcripts.timestamps import DIGIT, TIMES, TIMESTAMP, parse_timestamp

MAX_HEADING_LENGTH = 100
STAMP = rf"(?P<stamp>[\[(#（【]?{TIMES}(?: ?[AP]M)?[\])#）】]?)"
NAME = r"(?P<name>[^\s:](?:[^:]{0,68}[^\s:|·•–—-])??)"
SEPARATOR = r"(?P<gap>\s{0,8}[-–—|·•:]\s{1,8}|\s{1,12}|(?<=[\])])|(?=[\[(（]))"
TIME_ONLY = re.compile(STAMP)
TIMED_HEADINGS = (
    re.compile(rf"{NAME}{SEPARATOR}{STAMP}:?"),
    re.compile(rf"{STAMP}{SEPARATOR}{NAME}:?"),
)
# The speech may follow a time that is in brackets or, in Teams, after several spaces.
INLINE_HEADING = re.compile(rf"({NAME}(?:\s{{2,12}}|\s(?=[\[(])){STAMP})\s{{1,12}}(?=[^\s:])")
DATE = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d/\d")
NUMBERED_NAME = re.compile(r"[^\W\d]\D{0,24}\d{1,3}")
MIN_HEADING_SHARE = 0.2  # of the lines, where only repetition marks a name as one


class Heading(NamedTuple):
    """A line that has the form of a heading. `is_certain` if speech cannot have that form."""

    name: str
    stamp: str
    is_certain: bool


def split_lines(rows: list[tuple[int, str]], participant: str | None) -> list[Line]:
    """Return the lines for the (number, text) `rows`. A heading is a tag without content."""
    has_times = any(DIGIT.search(text) for _, text in rows if ":" in text)
    rows = _split_inline_headings(rows, participant) if has_times else rows
    texts = [_remove_markdown(text) if len(text) <= MAX_HEADING_LENGTH else "" for _, text in rows]
    headings = _find_timed_headings(texts, participant) if has_times else {}
    headings = headings or _find_bare_headings(texts, participant)
    lines: list[Line] = []
    for index, (number, text) in enumerate(rows):
        if heading := headings.get(index):
            start, end = parse_timestamp(heading.stamp) if heading.stamp else (None, None)
            lines.append(Line(number, heading.name, heading.name, "", start, end, is_explicit=True))
        else:
            lines += parse_line(number, text)
    return lines


def _remove_markdown(text: str) -> str:
    return text.lstrip("# ").replace("**", "")


def _split_inline_headings(
    rows: list[tuple[int, str]], participant: str | None
) -> list[tuple[int, str]]:
    """Return `rows` with each name and time apart from the speech that follows them."""
    matches = {
        number: match
        for number, text in rows
        if ":" in text and (match := INLINE_HEADING.match(text))
        if is_name(match["name"]) or matches_name(match["name"], participant)
    }
    names = [match["name"] for match in matches.values()]
    # "Well [0:05] a boy" is speech, unless such names recur throughout the file.
    is_regular = len(names) > max(len(rows) / 2, len(set(names)))
    if not (is_regular or any(is_known_name(name, participant) for name in names)):
        return rows
    parts = {number: (m[1], m.string[m.end() :]) for number, m in matches.items()}
    return [(number, part) for number, text in rows for part in parts.get(number, (text,))]


def _unwrap_name(text: str) -> str:
    return text[1:-1] if text[:1] + text[-1:] in ("[]", "【】") else text


def _find_timed_headings(texts: list[str], participant: str | None) -> dict[int, Heading]:
    """Return the headings with a name and a time, by index, if the file consistently has them."""
    timed = {index for index, text in enumerate(texts) if ":" in text and re.search(TIMES, text)}
    for pattern in TIMED_HEADINGS if timed else ():
        candidates = {}
        for index in sorted(timed):
            if (match := pattern.fullmatch(texts[index])) and not DATE.search(match["name"]):
                name = _unwrap_name(match["name"])
                is_certain = len(match["gap"]) > 1 or bool(TIMESTAMP.search(match["stamp"]))
                candidates[index] = Heading(name, match["stamp"], is_certain)
        known = {i for i, h in candidates.items() if is_known_name(h.name, participant)}
        # A heading is followed by speech. In "0:05 Yes", the line itself is the speech.
        followed = {i for i in candidates if i + 1 < len(texts) and i + 1 not in candidates}
        followed -= {i for i in followed if TIMESTAMP.match(texts[i + 1])}
        counts = Counter(candidates[index].name for index in followed)
        names = {
            index
            for index in followed
            if is_name(name := candidates[index].name) or (counts[name] > 1 and name[-1].isalnum())
        }
        if len(names) == 1 and pattern is TIMED_HEADINGS[1]:
            names = {index for index in names if NUMBERED_NAME.fullmatch(candidates[index].name)}
        is_certain = any(candidates[i].is_certain or counts[candidates[i].name] > 1 for i in names)
        if known or (is_certain and len(names) > len(candidates) / 2):
            speakers = {candidates[index].name for index in known | names}
            # A name in an unusual form, such as "iPad of the clinic", has its position only.
            others = {i for i in followed if candidates[i].name[-1] not in ".?!。？！"}
            return {i: h for i, h in candidates.items() if h.name in speakers or i in others}
    return {}


def _find_bare_headings(texts: list[str], participant: str | None) -> dict[int, Heading]:
    """Return the lines that consist of a speaker's name, by index."""
    stamps = {i for i, text in enumerate(texts) if ":" in text and TIME_ONLY.fullmatch(text)}
    candidates = {
        index: name
        for index, text in enumerate(texts[:-1])
        if text[-1:] not in ".?!：" and ":" not in text
        if is_name(name := _unwrap_name(text))
        or is_known_name(name, participant)
        or (NUMBERED_NAME.fullmatch(name) and name[0].isupper())
    }
    if not candidates:
        return {}
    # In a word list, names follow each other.
    counts = Counter(name for index, name in candidates.items() if index + 1 not in candidates)
    known = {name for name in counts if is_known_name(name, participant)}
    codes = {name for name in counts if re.fullmatch(SPEAKER_CODE, name)}
    unwrapped = {name for index, name in candidates.items() if name == texts[index]}
    repeated = {name for name in unwrapped if counts[name] > 1}
    numbered = {name for name in counts if NUMBERED_NAME.fullmatch(name)}

    speakers = known | {name for name in counts if known and get_role(name) == "other"}
    if len(codes) > 1:
        speakers |= codes
    if len(numbered) > 1 and numbered & repeated:
        speakers |= numbered
    is_frequent = sum(counts[name] for name in repeated) >= MIN_HEADING_SHARE * len(texts)
    if (len(repeated) > 1 and is_frequent) or (speakers and len(speakers | repeated) <= 2):
        speakers |= repeated
    # A name after every timestamp, or before it, and then the speech.
    for name_offset, speech_offset in ((1, 2), (-1, 1)):
        speech_indices = {index + speech_offset for index in stamps}
        name_indices = {index + name_offset for index in stamps}
        has_speech = not speech_indices & (stamps | name_indices)
        if len(stamps) > 1 and has_speech and name_indices <= candidates.keys():
            speakers |= {candidates[index] for index in name_indices}
            break
    headings = {i: Heading(name, "", True) for i, name in candidates.items() if name in speakers}
    # A first line that only a `participant` cell names is the speaker's ID, used as a title.
    is_title = list(headings) == [0] and not is_known_name(candidates[0], None)
    return {} if is_title else headings
