"""Attributing lines of text to speakers: plain text, and the turns of formats with tags."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.transcripts.headers import remove_headers
from cogledger.corpus.transcripts.headings import split_lines
from cogledger.corpus.transcripts.prefixes import tag_prefixes
from cogledger.corpus.transcripts.remarks import has_words
from cogledger.corpus.transcripts.roles import get_role, matches_name
from cogledger.corpus.transcripts.speaker_tags import NUMBERED_TAG, find_speaker_tags
from cogledger.corpus.transcripts.tagged_lines import (
    Line,
    number_lines,
    parse_line,
    remove_line_numbers,
)
from cogledger.corpus.transcripts.timestamps import normalize_timecodes
from cogledger.corpus.transcripts.turns import Dialogue, Notes, Turn, join_texts
from cogledger.corpus.transcripts.utterances import is_terminated

# An interjection within another speaker's turn: [Examiner: mhm], or noScribe's //S01: mhm//.
INLINE_TURN = re.compile(
    r"[\[(]([^\[\]():]{1,40}):([^\[\]()]*)[\])]|//([^/:]{1,40}):([^/]{0,1000})//"
)
FRONT_MATTER = re.compile(r"---\n(?:[\w -]{1,40}:.*\n){1,50}---")
WRAP_WIDTHS = range(60, 133)  # An unterminated line of such a length may continue on the next.
UNFINISHED_PHRASE = re.compile(r"(?:,|\b(?:the|an?|and|of|that|what|de[mnrs]|die|das|und|que))$")


def parse_plain_text(text: str, participant: str | None) -> Dialogue:
    """Return the turns in `text`, which may have speaker tags, headers and timestamps.

    Raises:
        CorpusFileError: A line's speaker is ambiguous, or a line may be either header or speech.
    """
    notes: Notes = []
    if front_matter := FRONT_MATTER.match(text):
        text = front_matter[0].replace("\n", "\n# ") + text[front_matter.end() :]
    rows = remove_line_numbers(list(number_lines(normalize_timecodes(text))))
    lines = _attach_timestamps(tag_prefixes(split_lines(rows, participant), participant))
    lines = remove_headers(lines, participant, notes, has_titles=True)
    return Dialogue(_attribute_lines(lines, participant, notes, is_plain=True), notes)


def resolve_tags(dialogue: Dialogue, participant: str | None) -> Dialogue:
    """Return a structured file's turns without headers, and with the speakers that tags name.

    Raises:
        CorpusFileError: A turn's speaker is ambiguous.
    """
    speakers = {turn.speaker for turn in dialogue.turns}
    parts = [
        line
        for number, turn in enumerate(dialogue.turns, 1)
        for _, text in number_lines(turn.text)
        for line in parse_line(number, text)
    ]
    lines: list[Line] = []
    for number, group in groupby(tag_prefixes(parts, participant), key=lambda line: line.number):
        turn = dialogue.turns[number - 1]
        # A single tier or column may hold the tagged turns of several speakers.
        lines += _share_times(_join_wrapped_lines(group), turn, len(speakers) == 1, participant)
    notes = list(dialogue.notes)
    lines = remove_headers(lines, participant, notes, has_titles=False)
    if len(speakers) == 1 and not all(line.is_explicit for line in lines):
        lines = [_make_untagged(line) if line.is_explicit else line for line in lines]
    turns = _attribute_lines(lines, participant, notes, is_plain=False)
    return Dialogue(turns, notes, dialogue.aliases)


def _make_untagged(line: Line) -> Line:
    return line._replace(tag="", is_explicit=False)


def _join_wrapped_lines(lines: Iterable[Line]) -> list[Line]:
    """Append each untagged line of one cue to the line before it."""
    groups: list[list[Line]] = []
    for line in lines:
        if groups and not line.tag and not line.text.startswith(">>"):
            groups[-1].append(line)
        else:
            groups.append([line])
    return [
        first._replace(
            text=join_texts([first.text, *(line.text for line in rest)]),
            content=join_texts([first.content, *(line.text for line in rest)]),
        )
        for first, *rest in groups
    ]


def _share_times(
    lines: list[Line], turn: Turn, may_have_tags: bool, participant: str | None
) -> Iterator[Line]:
    """Yield the `lines` of `turn` with its speaker, and its time divided by their length."""
    total, offset = sum(len(line.content) + 1 for line in lines), 0
    for line in lines:
        start_ms, end_ms = turn.start_ms, turn.end_ms
        if turn.start_ms is not None and turn.end_ms is not None:
            duration_ms = turn.end_ms - turn.start_ms
            start_ms = turn.start_ms + duration_ms * offset // total
            offset += len(line.content) + 1
            end_ms = turn.start_ms + duration_ms * offset // total
        line = line._replace(start_ms=start_ms, end_ms=end_ms)
        if turn.speaker and not (may_have_tags and _is_certain_tag(line.tag, participant)):
            content = line.content if matches_name(line.tag, turn.speaker) else line.text
            line = line._replace(tag=turn.speaker, content=content, is_explicit=True)
        yield line


def _is_certain_tag(tag: str, participant: str | None) -> bool:
    return bool(get_role(tag) or NUMBERED_TAG.fullmatch(tag) or matches_name(tag, participant))


def _attach_timestamps(lines: list[Line]) -> list[Line]:
    """Return the lines with a letter or digit. A timestamp on its own moves to the next one."""
    result: list[Line] = []
    pending = None
    for line in lines:
        if not any(map(str.isalnum, line.text)):
            pending = pending if line.start_ms is None else line
            continue
        if pending and line.start_ms is None:
            line = line._replace(start_ms=pending.start_ms, end_ms=pending.end_ms)
        result.append(line)
        pending = None
    return result


def _attribute_lines(
    lines: list[Line], participant: str | None, notes: Notes, is_plain: bool
) -> list[Turn]:
    """Return a turn for each line. An untagged line continues a turn, or is the participant's."""
    tags = find_speaker_tags(lines, participant)
    participant_tags = {tag for tag in tags if matches_name(tag, participant)} or {
        tag for tag in tags if get_role(tag) in ("participant", None)
    }
    starts = [index for index, line in enumerate(lines) if line.tag in tags]
    turns = []
    for line in lines[: starts[0] if starts else None]:
        if participant_tags and has_words(line.text):
            raise _create_untagged_line_error(line, is_plain)
        turns.append(Turn("", line.text, line.start_ms, line.end_ms))

    inferred_numbers = []
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        previous = first = lines[start]
        speaker = first.tag
        turns.append(Turn(speaker, first.content, first.start_ms, first.end_ms))
        # A tag on a separate line, or in a cue, applies to the untagged lines that follow.
        is_block = participant_tags and not (is_plain and first.content)
        # If the participant's tag comes next, the speaker does not change before it.
        is_answered = end < len(lines) and lines[end].tag in participant_tags
        for line in lines[start + 1 : end]:
            is_other = speaker and speaker not in participant_tags
            if is_other and previous.content and not is_block and has_words(line.text):
                is_continuation = _is_continuation(previous, line, bool(participant_tags), is_plain)
                if not (participant_tags or is_continuation):
                    speaker = ""
                elif not (is_answered or (is_continuation and (participant_tags or not is_plain))):
                    raise _create_untagged_line_error(line, is_plain)
                if not is_continuation:
                    inferred_numbers.append(line.number)
            turn = Turn(speaker, line.text, line.start_ms, line.end_ms)
            if not turns[-1].text:  # The heading's time applies to the first line of speech.
                heading = turns.pop()
                turn = turn if heading.start_ms is None else heading._replace(text=line.text)
            turns.append(turn)
            previous = line
    if inferred_numbers:
        attribution = "the preceding turn" if participant_tags else "the participant"
        unit, numbers = "line" if is_plain else "turn", format_truncated_list(inferred_numbers)
        message = f"Untagged {unit}s are attributed to {attribution}, from {unit} {numbers}."
        notes.append((message, "If that is incorrect, prefix them with the speaker's tag."))
    return [part for turn in turns for part in _split_inline_turns(turn, tags)]


def _is_continuation(previous: Line, line: Line, has_participant_tag: bool, is_plain: bool) -> bool:
    """Return whether `line` continues the sentence in `previous`."""
    if line.number != previous.number + 1 or is_terminated(previous.text):
        return False
    is_unfinished = line.text[0].islower() or bool(UNFINISHED_PHRASE.search(previous.text))
    if not is_plain:
        return is_unfinished and not previous.content.islower()
    if has_participant_tag:
        return len(previous.text) >= WRAP_WIDTHS.start
    # Text that is wrapped at a fixed width has no much longer line.
    fits_width = len(previous.text) in WRAP_WIDTHS and len(line.text) <= len(previous.text) + 20
    return is_unfinished and fits_width


def _split_inline_turns(turn: Turn, tags: set[str]) -> list[Turn]:
    """Return `turn` without other speakers' interjections, and those, which have no duration."""
    interjections = []

    def extract_interjection(match: re.Match[str]) -> str:
        tag, text = (match[1] or match[3]).strip(), match[2] or match[4] or ""
        if not (tag in tags or _is_certain_tag(tag, None)):
            return match[0]
        interjections.append(Turn(tag, text, turn.end_ms, turn.end_ms))
        return " "

    if ":" not in turn.text:
        return [turn]
    return [turn._replace(text=INLINE_TURN.sub(extract_interjection, turn.text)), *interjections]


def _create_untagged_line_error(line: Line, is_plain: bool) -> CorpusFileError:
    return CorpusFileError(
        f"{'Line' if is_plain else 'Turn'} {line.number} has no tag, and its speaker is ambiguous.",
        "Prefix it with `Participant:` or `Examiner:`, or remove it if it is not speech.",
    )
