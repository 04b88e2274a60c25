"""Recognizing which labels are the controls', so that a healthy class is never the positive one."""

import re
import unicodedata
from collections.abc import Iterable

# The patterns match a label without case, accents, spaces or punctuation.
_DIAGNOSES = (
    r"(probable|possible|mild|moderate|severe|early)?"
    r"(ad|da|ea|dat|add|adrd|pwd|alz.*|dem|demen.*|.*dementia|ftd|bvftd|ftld|ppa|dlb|lbd|vad|pdd?"
    r"|認知症|痴呆|치매)"
)
_MILD_DIAGNOSES = (
    r"(a|na|e|l)?mci.*|cind|ccl|dcl|dcc|lkb|tcl|mildcognitive.*|軽度認知障害|轻度认知障碍"
)
_SUBJECTIVE_DIAGNOSES = r"scd|sci|smc|subjective.*"
_CASES = (
    r"cases?|pa[tcz]i?en.*|pat|pt|cd|ci|(cognitive|cognitively)?impair.*|affected|disease.*|sick"
    r"|ill|krank|enferm.*|doente|malade|ab?normal|unhealthy|positive|pos|yes|true|患者"
)
# From the most to the least certain. The later ones have other meanings, as ND (neurodegenerative).
CONTROL_PATTERNS = (
    re.compile(
        r"[ck]ontrol.*|(?!non?).*controle?s?|healthy.*|typical|ctrl?|ctl|cntr?l|hc|nc|cn|cc|cu"
        r"|(cog|cognitively)?(normal(controls?|cognition|aging)?|unimpaired|intact)"
        r"|gesund.*|san[oaie]s?|sains?|temoins?|saudave.*|gezond|frisk|здоров.*|контрол.*|норма"
        r"|健常.*|健康.*|正常.*|対照.*|对照.*|정상.*"
    ),
    # "Non-AD dementia" is a diagnosis, whereas "non-AD" and "no dementia" are not.
    re.compile(
        r"no|none|false|negative|neg"
        rf"|(non?|not)(?!.+dementia)({_DIAGNOSES}|{_MILD_DIAGNOSES}|{_CASES})"
    ),
    re.compile(r"cnt|con|cont|nl|hv|hs|he|hoa|nci|nd|c|h"),
)
# From the least to the most impaired.
IMPAIRMENT_PATTERNS = tuple(
    map(re.compile, (_SUBJECTIVE_DIAGNOSES, _MILD_DIAGNOSES, f"{_DIAGNOSES}|{_CASES}"))
)


def is_control_label(label: str) -> bool:
    """Return whether `label` is a common name for a healthy control group."""
    return _get_control_rank(label) < len(CONTROL_PATTERNS)


def find_reference_label(labels: Iterable[str]) -> str | None:
    """Return the label against which the others are positive, or None if the names do not tell.

    It is the control label, else the only label that is no diagnosis, else the mildest diagnosis.
    """
    labels = sorted(labels, key=lambda label: (_get_control_rank(label), label))
    controls = [label for label in labels if is_control_label(label)]
    if all(re.fullmatch("[A-Za-z]", label) for label in labels):
        # C may be one of the groups A, B and C, or the cases beside H.
        return controls[0] if len(labels) == 2 and len(controls) == 1 else None
    if controls or "0" in labels:
        return controls[0] if controls else "0"
    severities = [_get_severity(label) for label in labels]
    lowest = min(severities)
    # Beside mild impairment alone, an unknown label may as well be a more severe diagnosis.
    is_ordered = lowest > 0 or max(severities) == len(IMPAIRMENT_PATTERNS)
    return (
        labels[severities.index(lowest)] if is_ordered and severities.count(lowest) == 1 else None
    )


def sort_labels(labels: Iterable[str]) -> list[str]:
    """Return the reference label or else the likeliest one, other controls, and then the rest."""
    labels = sorted(labels)
    first = find_reference_label(labels) or min(labels, key=_get_severity, default=None)
    return sorted(labels, key=lambda label: (label != first, _get_control_rank(label) > 0))


def _get_control_rank(label: str) -> int:
    """Return the index of the first of CONTROL_PATTERNS that matches, or else their number."""
    name = _normalize_label(label)
    matches = (i for i, pattern in enumerate(CONTROL_PATTERNS) if pattern.fullmatch(name))
    return next(matches, len(CONTROL_PATTERNS))


def _get_severity(label: str) -> int:
    """Return 0 for a label that is no known diagnosis."""
    name = _normalize_label(label)
    return next((i for i, p in enumerate(IMPAIRMENT_PATTERNS, 1) if p.fullmatch(name)), 0)


def _normalize_label(label: str) -> str:
    letters = re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", label.casefold()))
    return unicodedata.normalize("NFC", letters)
