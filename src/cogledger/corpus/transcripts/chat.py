"""Parsing of CHAT files."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pylangacq import CHAT, Participant

from cogledger.core.errors import format_truncated_list
from cogledger.core.languages import normalize_language
from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.model import Transcript, Utterance
from cogledger.corpus.transcripts.chat_gems import GemTracker, select_gem
from cogledger.corpus.transcripts.chat_tiers import parse_tier
from cogledger.corpus.transcripts.remarks import PAUSE, remove_remarks

PARTICIPANT_ROLES = {"participant", "target_child", "subject", "target_adult"}
EXAMINER_CODES = {"INV", "EXA"}
# Any other line continues the previous header or tier.
ENTRY_START = re.compile(r"[*@%]|\s+(?:[*%][^\s:]+:|@[A-Z])")
# Joining such a line to the previous tier would give its words to the wrong speaker.
DISPLACED_ENTRY = re.compile(r"^[^\s*@%][^\n*@%]*(?:\*\w+|[@%][A-Za-z]+):\s", re.M)
MAIN_TIER = re.compile(r"\*([^\s:]+):(.*)")
EXCLUSION_POSTCODE = re.compile(r"\[\+ ?exc ?\]", re.I)
# The size limit of a text file, which [x N] could otherwise exceed.
MAX_SPEECH_LENGTH = 20_000_000


class MainTier(NamedTuple):
    """One speaker's line, with its continuation lines."""

    line_number: int
    code: str
    text: str
    gem_keys: frozenset[str]


def parse_chat(text: str) -> tuple[CHAT, list[MainTier], GemTracker]:
    """Return the parsed headers, the main tiers and the gems.

    Raises:
        CorpusFileError: A line is malformed, or @Participants is repeated.
    """
    # pylangacq gets only the headers: it drops the gems before the first utterance, and deeply
    # nested groups in a main tier abort the process.
    header_lines, tiers, gems = [], [], GemTracker()
    for line_number, entry in _split_entries(text):
        if entry.startswith("@"):
            header_lines.append(entry)
            gems.apply_header(entry)
        elif tier := MAIN_TIER.match(entry):
            tiers.append(MainTier(line_number, tier[1], tier[2].strip(), gems.add_utterance()))
        elif entry.startswith("*"):
            raise CorpusFileError(
                f"Line {line_number} has no speaker code.", "Start it with a code such as `*PAR:`."
            )
    # pylangacq panics on a second, shorter list.
    if sum(bool(re.match(r"@Participants\s*:", line)) for line in header_lines) > 1:
        raise CorpusFileError(
            "The file has several @Participants headers.",
            "Keep one. If the file joins several transcripts, split it.",
        )
    return CHAT.from_strs(["\n".join(header_lines)], parallel=False, strict=False), tiers, gems


def _split_entries(text: str) -> Iterator[tuple[int, str]]:
    """Yield the first line number and the joined lines of each header or tier."""
    if displaced := DISPLACED_ENTRY.search(text):
        line_number = text.count("\n", 0, displaced.start()) + 1
        raise CorpusFileError(
            f"Line {line_number} has characters before its speaker code or header.",
            "Remove them. They may be invisible.",
        )
    lines = text.split("\n")
    starts = [index for index, line in enumerate(lines) if ENTRY_START.match(line)]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield start + 1, " ".join(filter(None, map(str.strip, lines[start:end])))


def read_chat(text: str, participant: str | None = None, gem: str | None = None) -> Transcript:
    """Return the transcript in CHAT `text`, without the utterances marked `[+ exc]`.

    Args:
        text: The decoded content of the file.
        participant: The participant's speaker code, which overrides the roles in the header.
        gem: The task to read, from `corpus.gem`.

    Raises:
        CorpusFileError: The text is malformed, truncated or over a limit, or the participant or
            the task is ambiguous.
    """
    chat, tiers, gems = parse_chat(text)
    if not tiers and "@Begin" not in text:
        if text.strip():
            raise CorpusFileError(
                "The file is not in CHAT format.", "If it is plain text, use the suffix .txt."
            )
        return Transcript()
    if "@Begin" in text and "\n@End" not in text:
        raise CorpusFileError(
            "The file has no @End line, so it may be truncated.",
            "Copy the file again. If it is complete, append an @End line.",
        )
    headers = chat.headers()[0]
    speakers = {speaker.code: speaker for speaker in headers.participants}
    active_codes = {tier.code for tier in tiers}
    if speakers and (undeclared_codes := active_codes - set(speakers) - EXAMINER_CODES):
        raise CorpusFileError(
            f"@Participants does not declare {format_truncated_list(sorted(undeclared_codes))}.",
            "Correct the speaker code, or declare it.",
        )
    examiner_codes = EXAMINER_CODES | {
        code for code, speaker in speakers.items() if speaker.role == "Investigator"
    }
    participant_code = _find_participant_code(speakers, active_codes, examiner_codes, participant)
    task_tiers, notes = _select_task_tiers(tiers, gems, participant_code, gem)
    utterances = _parse_utterances(task_tiers, {participant_code})
    # Audio must not replace a transcript whose speech is all outside the task.
    is_outside_task = not utterances and len(task_tiers) < len(tiers)
    return Transcript(
        utterances=utterances,
        examiner=_parse_utterances(task_tiers, examiner_codes - {participant_code}),
        language=normalize_language(headers.languages[0]) if headers.languages else None,
        header=_get_id_fields(speakers[participant_code]) if participant_code in speakers else {},
        has_other_speakers=bool(active_codes - {participant_code}) or is_outside_task,
        is_excerpt=_count_turns(task_tiers, participant_code)
        < _count_turns(tiers, participant_code),
        implicit_gem=None if gem else next(filter(None, gems.names), None),
        speakers=tuple(sorted(active_codes | set(speakers))),
        notes=notes,
    )


def _select_task_tiers(
    tiers: list[MainTier], gems: GemTracker, participant_code: str, gem: str | None
) -> tuple[list[MainTier], tuple[tuple[str, str], ...]]:
    """Return the tiers that are in `gem` and not excluded, and (message, remedy) notes."""
    included = [tier for tier in tiers if not EXCLUSION_POSTCODE.search(tier.text)]
    participant_gems = [tier.gem_keys for tier in included if tier.code == participant_code]
    key, notes = select_gem(gems, participant_gems, gem)
    if excluded_count := len(tiers) - len(included):
        message = f"Utterances marked [+ exc] are omitted: {excluded_count}."
        notes += ((message, "To read one, remove its postcode."),)
    return [tier for tier in included if key is None or key in tier.gem_keys], notes


def _count_turns(tiers: list[MainTier], code: str) -> int:
    return sum(tier.code == code and not EXCLUSION_POSTCODE.search(tier.text) for tier in tiers)


def _parse_utterances(tiers: list[MainTier], codes: set[str]) -> tuple[Utterance, ...]:
    utterances, speech_length = [], 0
    for tier in tiers:
        try:
            utterance = parse_tier(_convert_pauses(tier.text)) if tier.code in codes else None
        except CorpusFileError as error:
            message = f"Line {tier.line_number}: {error.message}"
            raise CorpusFileError(message, error.remedy) from None
        if utterance:
            utterances.append(utterance)
            speech_length += len(utterance.verbatim)
        if speech_length > MAX_SPEECH_LENGTH:
            raise CorpusFileError(
                f"With its repetitions, the speech exceeds {MAX_SPEECH_LENGTH:,} characters.",
                "Correct the [x N] codes, or split the file.",
            )
    return tuple(utterances)


def _convert_pauses(tier: str) -> str:
    """Return `tier` with a pause mark for each pause in words, such as `(2 seconds)`."""
    return PAUSE.sub(
        lambda pause: remove_remarks(pause[0]) if any(map(str.isalpha, pause[0])) else pause[0],
        tier,
    )


def _get_id_fields(speaker: Participant) -> dict[str, str]:
    return {
        "age": str(speaker.age.years) if speaker.age else "",
        "sex": speaker.sex or "",
        "group": speaker.group or "",
        "education": speaker.education or "",
    }


def _find_participant_code(
    speakers: dict[str, Participant],
    active_codes: set[str],
    examiner_codes: set[str],
    configured_code: str | None,
) -> str:
    codes = active_codes | set(speakers)
    if configured_code and (matches := {configured_code, configured_code.upper()} & codes):
        return max(matches)
    codes_with_role = {
        code
        for code in set(speakers) - examiner_codes
        if speakers[code].role.lower() in PARTICIPANT_ROLES
    }
    candidates = codes_with_role & active_codes or codes_with_role or codes & {"PAR"}
    if len(candidates) == 1 or active_codes <= examiner_codes:
        return min(candidates, default="")
    raise CorpusFileError(
        f"The participant is ambiguous: {format_truncated_list(sorted(candidates))}."
        if candidates
        else f"None of {format_truncated_list(sorted(codes))} has a participant role.",
        "Set corpus.participant to the speaker code, or correct @Participants.",
    )
