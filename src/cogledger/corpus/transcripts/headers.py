"""Removing headers, titles and a program's boilerplate, which often state the diagnosis."""

import re
from collections import Counter
from itertools import dropwhile, zip_longest

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.transcripts.roles import get_role, matches_name
from cogledger.corpus.transcripts.tagged_lines import Line
from cogledger.corpus.transcripts.timestamps import DIGIT
from cogledger.corpus.transcripts.turns import Notes
from cogledger.corpus.transcripts.utterances import is_terminated

SCALE_NAME = "mmse|mmst|moca|hds(?:-?r)?|cdr|meem"
HEADER_FIELD = (
    r"(?:(?:participant|patient|subject|speaker|clinical|total|interview|recording|audio|source)"
    rf"[ _])?(?:{SCALE_NAME}"
    r"|diagn[oó][sz]\w{0,5}|dx|group|label|class|score|id|code|name|age|sex|gender|education"
    "|date(?: of birth)?|dob|visit|session|site|task|language|duration|file ?(?:name)?|cohort"
    "|transcriber|transcript|speakers|keywords|grup+[oe]|groupe|nome|nombre|idade|edad|âge"
    "|sexo|sexe|geschlecht|escolaridade?|data|datum|fecha|диагноз|группа|возраст|διάγνωση|التشخيص"
    "|[診诊][断斷]名?|氏名|姓名|年[齢龄齡]|性[別别]|진단명?|나이|성별)"
    r"(?: score| total| number)?(?: ?\([^()]{1,20}\))?"
)
HEADER = re.compile(
    rf"\W{{0,4}}(?:{HEADER_FIELD}\** ?[:：=\t]|(?:diagnosis|dx) [-–—] "
    rf"|(?:{SCALE_NAME})\W{{1,3}}\d)",
    re.I,
)
SCORE = re.compile(rf"\b(?:{SCALE_NAME}) ?[:=] ?\d", re.I)
TRANSCRIPT_WORD = (
    r"tran?s[ck]r[iy]\w{1,10}|транскри\w{1,10}|расшифровк\w"
    "|文字起こし|トランスクリプト|转录|轉錄|전사"
)
# What transcription programs write: their name, a title, and the path of the audio.
BOILERPLATE = re.compile(
    rf"\W{{0,4}}(?:(?:{TRANSCRIPT_WORD})\W{{0,3}}$"
    r"|tran?s[ck]ri\w{1,10} (?:by|with|for|of|ended)\b"
    rf"|(?:end|start) of (?:the )?(?:{TRANSCRIPT_WORD}|recording|interview|audio)\W{{0,3}}$"
    r"|this (?:editable )?transcript (?:was|has|is)\b|subtitles by\b|summary keywords$"
    r"|detect(?:ed|ing) language\b|audio file$)",
    re.I,
)
PROGRAM_TRACE = re.compile(
    r"noScribe|https?://|\.(?i:wav|mp[34]|m4a|flac|ogg|opus|aac|wma|mov|webm|mkv|aiff?)\b"
)
DIAGNOSIS = re.compile(
    r"\b(?:AD|MCI|HC|CCL|DCL|(?i:alzheimer|d[eé]m[eê]n[tczs]\w*|controle?s?|healthy|aphasia))\b"
    "|認知症|痴呆|치매|(?i:деменци)"
)
# The value in headers such as "Participant: P07", "Patient: AD" and "Subject: Given Family".
IDENTIFIER = re.compile(r"[A-Z_-]*\d[\w-]*|(?!OK)[A-Z]{2,4}|[A-Z][a-z]+(?: [A-Z][a-z]+){1,2}")
SENTENCE_START = re.compile(r"(?:I|My|The|A)\b")
FILE_STEM = re.compile(r"(?=[a-zA-Z_-]{1,30}\d)[\w-]+")
MAX_HEADER_WORDS = 12
MAX_PREAMBLE_LINES = 30


def remove_headers(
    lines: list[Line], participant: str | None, notes: Notes, has_titles: bool
) -> list[Line]:
    """Return `lines` without headers, and add a note that lists them.

    Args:
        has_titles: Whether a line's position can identify it as a header, as in plain text.

    Raises:
        CorpusFileError: A line may be either a header or speech.
    """
    headers = {line for line in lines if _is_field(line.text)}
    boilerplate = {line for line in lines if _is_boilerplate(line)}
    if has_titles:
        boilerplate |= _find_service_lines(lines, participant)
    for line in sorted(headers - boilerplate, key=lambda line: line.number):
        if len(line.text.split()) > MAX_HEADER_WORDS:
            raise CorpusFileError(
                f"Line {line.number} appears to contain both a header and speech.",
                "Remove the header, or move it to a separate line.",
            )
    headers |= boilerplate
    if has_titles:
        headers |= _find_title_lines(lines, headers, participant)
    if not headers:
        return lines
    numbers = format_truncated_list(sorted({line.number for line in headers}))
    unit = "lines" if has_titles else "turns"
    message = f"These {unit} are headers and are ignored: {numbers}."
    notes.append((message, "If one is speech, prefix it with `Participant:`."))
    return [line for line in lines if line not in headers]


def _is_field(text: str) -> bool:
    return bool(HEADER.match(text) or (DIGIT.search(text) and SCORE.search(text)))


def _is_boilerplate(line: Line) -> bool:
    if line.is_explicit or get_role(line.tag):
        return False
    if line.text.startswith(("# ", "## ", "### ")):  # a Markdown or Word heading
        return not (line.tag and len(line.text.split()) > MAX_HEADER_WORDS)
    return bool(BOILERPLATE.match(line.text))


def _resolve_role(line: Line, participant: str | None) -> str | None:
    if not line.tag:
        return None
    return "participant" if matches_name(line.tag, participant) else get_role(line.tag)


def _find_service_lines(lines: list[Line], participant: str | None) -> set[Line]:
    """Return the lines that a transcription program adds before and after the turns."""
    count = 0
    for index, line in enumerate(lines[:MAX_PREAMBLE_LINES]):
        if count == index > 0 and line.text[0] + line.text[-1] in ("()", "（）"):
            count += 1  # the program's options
        elif line.is_explicit or line.start_ms is not None or _resolve_role(line, participant):
            break
        elif PROGRAM_TRACE.search(line.text):
            count = index + 1
        elif is_terminated(line.text):
            break
    if headings := [index for index, line in enumerate(lines) if line.is_explicit]:
        is_timed = any(line.start_ms is not None for line in lines[headings[0] : headings[0] + 2])
        if is_timed and all(line.start_ms is None for line in lines[: headings[0]]):
            count = max(count, headings[0] if headings[0] <= MAX_PREAMBLE_LINES else 0)
    return {*lines[:count], *(lines[-1:] if _has_footer(lines) else [])}


def _has_footer(lines: list[Line]) -> bool:
    """Return whether a dialogue ends with a notice, such as "NAME stopped transcription"."""
    if len(lines) < 3 or not any(line.tag for line in lines):
        return False
    *body, last = lines
    if last.tag or body[-1].is_explicit or is_terminated(last.text):
        return False
    names = tuple({f"{line.tag} " for line in body if line.is_explicit})
    if names and (last.text.startswith(names) or re.search(TRANSCRIPT_WORD, last.text, re.I)):
        return True
    # Where every turn is one tagged sentence or more, an untagged phrase does not continue one.
    turns = list(dropwhile(lambda line: not line.tag, body))
    is_regular = all(line.tag for line in turns) and is_terminated(body[-1].text)
    return is_regular and not last.text[0].islower() and any(map(_is_boilerplate, body))


def _is_role_header(line: Line, following: Line | None, tag_count: int) -> bool:
    """Return whether a leading line with the participant's tag describes the participant.

    Raises:
        CorpusFileError: The line may be either a header or speech.
    """
    value = line.content
    if IDENTIFIER.fullmatch(value):
        return True
    is_short = 0 < len(value.split()) <= MAX_HEADER_WORDS
    if not (following and is_short) or line.start_ms is not None or SENTENCE_START.match(value):
        return False
    ends_block = following.number > line.number + 1 or _is_field(following.text)
    is_wrapped = following.text[0].islower() and not ends_block
    if is_wrapped or (value[0].islower() and tag_count > 1):
        return False
    is_phrase, has_diagnosis = not is_terminated(value), bool(DIAGNOSIS.search(value))
    # A word list is in title case too, but is longer, or continues on the next line.
    is_full_name = value.istitle() and 1 < len(value.split()) <= 4 and value.count(",") < 2
    is_full_name &= ends_block or is_terminated(following.text)
    if is_phrase and (ends_block or tag_count == 1) and (has_diagnosis or is_full_name):
        return True
    is_title = has_diagnosis or (is_phrase and is_terminated(following.text))
    if is_title and ends_block and tag_count == 1 and not following.tag:
        raise CorpusFileError(
            f"Line {line.number} begins with `{line.tag}:`, and may be a header.",
            "Remove the line or, if it is speech, the tag.",
        )
    return False


def _find_title_lines(lines: list[Line], headers: set[Line], participant: str | None) -> set[Line]:
    """Return the short leading lines that are identified as headers by their position."""
    tag_counts = Counter(line.tag for line in lines)
    identified, titles = set(), []
    last_header_number = 0
    for line, following in zip_longest(lines, lines[1:]):
        if line in headers:
            last_header_number = line.number
        elif get_role(line.tag) == "participant" and _is_role_header(
            line, following, tag_counts[line.tag]
        ):
            identified.add(line)
            last_header_number = line.number
        elif (
            len(lines) > 1 and line is lines[0] and not line.tag and FILE_STEM.fullmatch(line.text)
        ):
            identified.add(line)
        else:
            is_short = len(line.text.split()) <= MAX_HEADER_WORDS and not is_terminated(line.text)
            role = _resolve_role(line, participant)
            precedes_diagnosis = following and following.tag and DIAGNOSIS.search(following.text)
            if role == "examiner" and is_short and (line.content.istitle() or precedes_diagnosis):
                continue  # as in "Interviewer: Given Family"
            is_turn = line.is_explicit or (line.tag and tag_counts[line.tag] > 1)
            if role or not is_short or line.text[0].islower() or is_turn or line.start_ms:
                break
            titles.append(line)
    if not titles:
        return identified
    speech = [line for line in lines if line not in identified]
    if any(
        line.is_explicit or _resolve_role(line, participant) == "participant" for line in speech
    ):
        return identified | set(titles)

    numbers = {line.number for line in lines}
    for line in reversed(titles):
        if line is lines[-1]:
            continue
        ends_block = line.number + 1 not in numbers
        names_diagnosis = DIAGNOSIS.search(line.text) and (ends_block or line is lines[0])
        if (line.number < last_header_number < lines[-1].number) or (
            names_diagnosis and (line.tag or not SENTENCE_START.match(line.text))
        ):
            identified.add(line)
            last_header_number = max(last_header_number, line.number)
        elif (line.tag and line.text[0] not in "[【<" and line.content) and (
            len(line.content.split()) <= 2 or ends_block
        ):
            raise CorpusFileError(
                f"Line {line.number} begins with `{line.tag}:`, and may be a header.",
                "Remove the line or, if it is speech, the colon.",
            )
    return identified
