"""Finding speaker tags without a colon, such as `(Nurse) text`, `Q. text` and `Paciente.- text`."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from cogledger.corpus.transcripts.remarks import has_words
from cogledger.corpus.transcripts.roles import get_role, is_alternating, is_known_name
from cogledger.corpus.transcripts.tagged_lines import Line, is_name

TURN_MARK = r"(?:>> ?|[-–] ?)?"
ENCLOSED_NAME = r"(?P<name>[^][()<>【】（）［］]{1,60}(?:\([^()]{1,30}\))?)"
NAME = r"(?P<name>[^\W\d][\w'’]{0,24}(?:(?:\.? |-(?=\d))[\w'’]{1,24}){0,2}?)"
SHORT_NAME = r"(?P<name>\w{1,24}(?: \d{1,3})?)"
# In order of precedence. Speech often has the last two forms, so they need a code or a known name.
PREFIX_FORMS = {
    "brackets": rf"{TURN_MARK}(?P<delimiter>\[\[?|[(<【（［]){ENCLOSED_NAME}"
    r"(?:\]\]?|[)>】）］])(?: ?[:：])?",
    "symbol": rf"{TURN_MARK}(?!I ?[-–—] I\b){NAME} ?"
    r"(?P<delimiter>\.[-–—]|[-–—](?= )|[;；|=→>)]{1,2}|[「『])",
    "period": rf"{SHORT_NAME}(?P<delimiter>[.．])(?= )",
    "space": rf"{SHORT_NAME}(?P<delimiter> )",
}
PREFIX_PATTERNS = {form: re.compile(pattern) for form, pattern in PREFIX_FORMS.items()}
CODE = re.compile(r"[A-Z]{1,4}|[A-Z]{1,12}_?\d{1,6}")
MIN_RECURRING_SHARE = 0.2  # of the lines


class Prefix(NamedTuple):
    """The start of a line that may be a tag. `form` is a key of `PREFIX_FORMS`."""

    form: str
    delimiter: str
    name: str
    content: str


def tag_prefixes(lines: list[Line], participant: str | None) -> list[Line]:
    """Return `lines` with a tag for each prefix that names a speaker.

    Prefixes with the same delimiter are tags if one is a known name, or if their names alternate.
    So is a prefix that has a colon elsewhere in the file.
    """
    prefixes = {
        index: prefix
        for index, line in enumerate(lines)
        if not line.is_explicit and (prefix := _parse_prefix(line, participant))
    }
    groups = defaultdict(list)
    for prefix in prefixes.values():
        groups[prefix.delimiter].append(prefix)
    line_count = sum(any(map(str.isalnum, line.text)) for line in lines) if prefixes else 0
    delimiters = {d for d, group in groups.items() if _are_tags(group, line_count, participant)}
    tag_counts = Counter(line.tag for line in lines)
    tagged_lines = list(lines)
    for index, prefix in prefixes.items():
        min_count = 1 if is_known_name(prefix.name, participant) else 2
        is_mistyped = len(prefix.name) > 1 and tag_counts[prefix.name] >= min_count
        if prefix.delimiter in delimiters or is_mistyped:
            tagged_lines[index] = lines[index]._replace(tag=prefix.name, content=prefix.content)
    return tagged_lines


def _parse_prefix(line: Line, participant: str | None) -> Prefix | None:
    if line.tag and is_known_name(line.tag, participant):
        return None
    for form, pattern in PREFIX_PATTERNS.items():
        if not (match := pattern.match(line.text)):
            continue
        name, content = match["name"].strip(), line.text[match.end() :].strip()
        content = content.rstrip("」』") if match["delimiter"] in "「『" else content
        prefix = Prefix(form, match["delimiter"], name, content)
        # `Nurse - Room 2: text` has one tag, and so has `Patient - Look: a boy`.
        is_in_tag = is_name(line.tag) and not (form == "symbol" and get_role(name))
        if not is_in_tag and _may_be_tag(prefix, participant):
            return prefix
    return None


def _may_be_tag(prefix: Prefix, participant: str | None) -> bool:
    form, delimiter, name, content = prefix
    is_known = is_known_name(name, participant)
    if form == "brackets":
        is_remark = not has_words(f"({name})") or (delimiter in "[【<" and not content)
        return is_known or bool(get_role(name)) or (is_name(name) and not is_remark)
    if form == "symbol":
        return is_known or bool(get_role(name)) or is_name(name)
    is_code = bool(CODE.fullmatch(name)) and not content.isupper()
    # In "A boy" and "Patient is", the name is the first word of a sentence.
    is_sentence = form == "space" and content[:1].islower() and not (is_code and len(name) > 1)
    return (is_known or is_code) and not is_sentence


def _are_tags(prefixes: list[Prefix], line_count: int, participant: str | None) -> bool:
    """Return whether `prefixes`, which have one delimiter, name speakers."""
    form, names = prefixes[0].form, [prefix.name for prefix in prefixes]
    counts = Counter(names)
    # `I` and `P` are also a pronoun and a stutter.
    roles = {name for name in counts if get_role(name) and (len(name) > 1 or form == "brackets")}
    if form in ("brackets", "symbol") and (
        roles or any(is_known_name(name, participant) for name in counts)
    ):
        return True
    if len(counts) > 1 and len(names) > line_count / 2:
        return form != "symbol" or is_alternating(names)
    recurring = [name for name in names if counts[name] > 1]
    return is_alternating(recurring) and len(recurring) >= MIN_RECURRING_SHARE * line_count
