"""Deciding which of the texts before a colon are speaker tags."""

import re
from collections import Counter

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.transcripts.roles import (
    NUMBERED_SPEAKER,
    create_unknown_role_error,
    get_role,
    is_alternating,
    matches_name,
)
from cogledger.corpus.transcripts.tagged_lines import SHORT_TAG, SPEAKER_CODE, Line, is_name
from cogledger.corpus.transcripts.utterances import is_terminated

NUMBERED_TAG = re.compile(rf"{NUMBERED_SPEAKER}|(?i:speaker)\W?\w+|{SPEAKER_CODE}")
# Captions and whisper.cpp's tinydiarize mark a change of speaker without naming the speaker.
SPEAKER_CHANGE = re.compile(r"^>>|\[SPEAKER_TURN\]")
MIN_PROMPT_LENGTH = 20


def find_speaker_tags(lines: list[Line], participant: str | None) -> set[str]:
    """Return the tags that name a speaker. Any other text before a colon is speech.

    Raises:
        CorpusFileError: A tag has no role and may be speech, or speakers change without tags.
    """
    counts = Counter(line.tag for line in lines if line.tag)
    tags = _classify_tags(lines, counts, participant) if counts else set()
    for line in lines:
        if line.tag not in tags and SPEAKER_CHANGE.search(line.text):
            raise create_speaker_change_error(f"Line {line.number}")
    if not tags:
        _check_dashed_lines(lines)
    return tags


def _check_dashed_lines(lines: list[Line]) -> None:
    """Raise CorpusFileError if dashes mark the turns, as opposed to list items or quotations."""
    dashed = [line for line in lines if line.text.startswith(tuple("-–—―"))]
    is_regular = len(dashed) > 1 and (dashed[0] is lines[0] or len(dashed) > len(lines) / 2)
    if is_regular and any(is_terminated(line.text) for line in dashed):
        raise CorpusFileError(
            f"Lines begin with a dash (from line {dashed[0].number}), which may mark a change of "
            "speaker.",
            "Prefix each turn with `Participant:` or `Examiner:`. If only the participant speaks, "
            "remove the dashes.",
        )


def create_speaker_change_error(location: str) -> CorpusFileError:
    """Return the error for a change of speaker at `location` that names no speaker."""
    return CorpusFileError(
        f"{location} marks a change of speaker, but does not name the speaker.",
        "Prefix each turn with `Participant:` or `Examiner:`.",
    )


def _classify_tags(lines: list[Line], counts: Counter[str], participant: str | None) -> set[str]:
    explicit = {line.tag for line in lines if line.is_explicit}
    roles = {tag for tag in counts if get_role(tag)}
    configured = {tag for tag in counts if matches_name(tag, participant)}
    is_all_tagged = len(lines) > 1 and all(line.tag for line in lines)
    is_dialogue = is_all_tagged and all(
        not tag[0].islower() and (SHORT_TAG.fullmatch(tag) or is_name(tag)) for tag in counts
    )
    tag_sequence = [line.tag for line in lines if line.tag]
    is_regular = len(tag_sequence) > len(lines) / 2 and is_alternating(tag_sequence)
    # The only tag may be that of the examiner's prompt. "Look: a boy" continues in lowercase.
    first = lines[0]
    is_prompt = len(lines) > 1 and len(first.content) >= MIN_PROMPT_LENGTH
    prompt_tag = first.tag if is_prompt and not first.content[0].islower() else None

    def is_speaker_tag(tag: str) -> bool:
        if NUMBERED_TAG.fullmatch(tag):
            return True
        if explicit:  # Where headings name the speakers, a colon does not.
            return False
        if is_regular and (counts[tag] > 1 or is_all_tagged):
            return True
        if not (SHORT_TAG.fullmatch(tag) or is_name(tag)):
            return is_all_tagged and (bool(configured) or counts[tag] > 1)
        if not is_name(tag) and any(word[0].islower() for word in tag.split()):  # "she said:"
            matches_tag_case = tag.islower() and " " not in tag
            return (
                (matches_tag_case and any(map(str.islower, roles | configured)))
                or (is_all_tagged and bool(configured))
                or (bool(roles or configured) and (is_dialogue or counts[tag] > 1))
            )
        return bool(configured or roles) or is_dialogue or counts[tag] > 1 or tag == prompt_tag

    certain = explicit | roles | configured
    unknown = [tag for tag in counts if tag not in certain and is_speaker_tag(tag)]
    is_monologue = len(counts) == 1 and all(line.tag for line in lines) and not participant
    if unknown and not configured and not (is_monologue and NUMBERED_TAG.fullmatch(unknown[0])):
        number = next(line.number for line in lines if line.tag == unknown[0])
        names = format_truncated_list(f"`{tag}:`" for tag in unknown)
        error = create_unknown_role_error(f"{names} (from line {number})", participant)
        raise CorpusFileError(
            error.message,
            f"{error.remedy} Or use `Participant:`, `Examiner:` and `Caregiver:`. "
            "If the text is speech, remove the punctuation after it.",
        )
    return certain | set(unknown)
