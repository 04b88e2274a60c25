"""Splitting text into lines, each with its candidate speaker tag and its times."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cogledger.corpus.transcripts.roles import NUMBERED_SPEAKER, PARENTHESIS, ROLE_NAME
from cogledger.corpus.transcripts.timestamps import DIGIT, TIMES, TIMESTAMP, parse_timestamp

SPEAKER_CODE = r"[A-Z]{1,12}_?\d{1,6}"
KNOWN_NAME = rf"(?:(?i:{ROLE_NAME})|{NUMBERED_SPEAKER})"
KNOWN_TAG = re.compile(rf"(?:>> ?|[-–] ?)?({KNOWN_NAME})(?: ?\([^()]{{1,30}}\))? ?[:：\t]")
BRACKETED_TAG = re.compile(r"[\[【<]([^\[\]【】<>]{1,60})[\]】>] ?[:：]")
# Any text before a colon, optionally in Markdown bold. A time such as 3:30 does not match.
GENERIC_TAG = re.compile(
    r"[*>•#_-]{0,3} ?(\+?[^\W_]"
    r"(?:[^:：\t*\[(]|\*{1,8}\d|\([^():]{1,40}\)|\[[^\[\]:]{1,40}\]){0,60}?)"
    r"[*_]{0,2} ?(?:[:：](?!\d|//)|\t)[*_]{0,2}"
)
SHORT_TAG = re.compile(r"[^\W\d][\w.'’#-]{0,24}(?: [\w.'’#-]{1,24}){0,2}")
DELIMITER = re.compile(r"[:：\t\[(<【>–—-]")
# Spaces that align the speech after a name are equivalent to a tab.
ALIGNED_NAME = re.compile(r"^([^\W\d]\w{0,24}(?: \w{1,24}){0,2}) {3,}")
LINE_NUMBER = re.compile(r"(\d{1,5})[.)]?\s+")
SENTENCE_BEFORE_COLON = re.compile(r"[.?!…。？！][^:：]{1,50}[:：]")
TURN_BOUNDARY = re.compile(
    rf"(?<=[.?!…。？！]) ?(?=\[?(?:{KNOWN_NAME}|{SPEAKER_CODE})\]? ?[:：](?!\d))"
)
# These are timestamps only by their position: alone, or beside a tag.
BARE_TIMESTAMP = re.compile(
    rf"^{TIMES}(?=$|\t|\s(?:[-–|] )?(?:{KNOWN_NAME}|[^\Wa-z\d][^\s:]{{0,24}}"
    rf"(?: [^\sa-z:][^\s:]{{0,24}}){{0,2}}) ?[:：](?!\d))"
    rf"|(?<=\s){TIMES}(?=:\s)|(?<=[:：]\s)(?=0){TIMES}"
)
NAME_PARTICLE = re.compile(
    r"v[ao]n|d[aeiou]s?|de[lnr]|l[ae]|el|al|bin|te[nr]|[ey]|(?:d'|al-|i[A-Z]).*"
)
MAX_NAME_WORDS = 7
MAX_CASELESS_NAME_LENGTH = 25
MULTILINE_REMARK = re.compile(r"\[[^\[\]\n]{0,500}(?:\n[^\[\]\n]{1,500}){1,4}\]")
JOINED_LINE_BREAK = "\u2028"
INVISIBLE_CHARACTER = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")


class Line(NamedTuple):
    """A line of a transcript, without its timestamps. `text` includes the tag."""

    number: int
    text: str
    tag: str  # a candidate speaker tag, or ""
    content: str  # the text after the tag
    start_ms: int | None = None
    end_ms: int | None = None
    is_explicit: bool = False  # whether the tag is certainly a speaker's name


def number_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each nonempty line. A remark in brackets joins its lines."""
    if not text.isascii():
        text = INVISIBLE_CHARACTER.sub("", text).replace(JOINED_LINE_BREAK, "\n")
    if "[" in text:
        text = MULTILINE_REMARK.sub(lambda remark: remark[0].replace("\n", JOINED_LINE_BREAK), text)
    number = 1
    for line in text.split("\n"):
        if stripped := line.strip():
            yield number, stripped
        number += 1 + line.count(JOINED_LINE_BREAK)


def remove_line_numbers(rows: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Return `rows` without the consecutive numbers that begin most lines of a tagged dialogue."""
    matches = {number: match for number, text in rows if (match := LINE_NUMBER.match(text))}
    values = [int(match[1]) for match in matches.values()]
    step_count = sum(second == first + 1 for first, second in pairwise(values))
    texts = {number: match.string[match.end() :] for number, match in matches.items()}
    if step_count < len(rows) / 2 or not any(_split_tag(text)[0] for text in texts.values()):
        return rows
    return [(number, texts.get(number, text)) for number, text in rows]


def parse_line(number: int, text: str) -> list[Line]:
    """Return a `Line` for each turn that starts in `text`."""
    if "\t" in (text := ALIGNED_NAME.sub("\\1\t", text)):
        text = "\t".join(filter(None, (" ".join(cell.split()) for cell in text.split("\t"))))
    else:
        text = " ".join(text.split())
    if not DELIMITER.search(text):
        return [Line(number, text, "", text)]
    text, start_ms, end_ms = _extract_times(text) if DIGIT.search(text) else (text, None, None)
    first, *rest = TURN_BOUNDARY.split(text) if SENTENCE_BEFORE_COLON.search(text) else [text]
    return [
        Line(number, first, *_split_tag(first), start_ms, None if rest else end_ms),
        *[Line(number, part, *_split_tag(part)) for part in rest],
    ]


def is_name(text: str) -> bool:
    """Return whether `text` has the form of a display name, such as `van Dijk, A. (Guest)`."""
    name = PARENTHESIS.sub("", text)
    words = name.split()
    if not 0 < len(words) <= MAX_NAME_WORDS or re.search(r"[?!…。？！、，]|\w{4}\.$", name):
        return False
    if name.lower() == name.upper():
        return len(name) <= MAX_CASELESS_NAME_LENGTH and any(map(str.isalpha, name))
    return not name.islower() and all(
        not word[0].islower() or NAME_PARTICLE.fullmatch(word) for word in words
    )


def _extract_times(text: str) -> tuple[str, int | None, int | None]:
    """Return `text` without timestamps, and the times of those that precede or end the speech."""
    start_ms = end_ms = None
    if first := TIMESTAMP.search(text) or BARE_TIMESTAMP.search(text):
        before, after = text[: first.start()].strip(), text[first.end() :].strip()
        if not before or after[:1] in (":", "：") or before[-1] in ":：]":
            start_ms, end_ms = parse_timestamp(first[0])
            text = f"{before} {after.removeprefix('- ').removeprefix('| ')}"
        elif not after:
            times = parse_timestamp(first[0])
            start_ms, end_ms = (None, times[0]) if times[1] is None else times
        text = re.sub(" +", " ", TIMESTAMP.sub(" ", text)).strip()
    return text, start_ms, end_ms


def _split_tag(text: str) -> tuple[str, str]:
    """Return the candidate tag, or "", and the text after it."""
    match = KNOWN_TAG.match(text) or BRACKETED_TAG.match(text) or GENERIC_TAG.match(text)
    return (match[1].strip(), text[match.end() :].strip()) if match else ("", text)
