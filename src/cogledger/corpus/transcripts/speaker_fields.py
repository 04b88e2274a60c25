"""Finding the column or JSON key that names each turn's speaker, if it has an unusual name."""

import re
from collections.abc import Mapping

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.transcripts.roles import SPEAKER_WORD, is_alternating, is_known_name

MAX_SPEAKER_COUNT = 6
SPEAKER_FIELD = re.compile(rf"(?:{SPEAKER_WORD})(?!.*(?:conf|prob|score))|channel", re.I)
OTHER_FIELD = re.compile(r"seek|temperature|lang(?:uage)?|text|type|tokens?|.{0,20}word", re.I)
# A name or a small integer, but not a measurement or a sentence.
SPEAKER_VALUE = re.compile(r"\d{1,2}|(?![\d\s.,:;%-]+$).{1,60}")


def find_speaker_field(fields: Mapping[str, list[str]], participant: str | None) -> str | None:
    """Return the key of the field that holds the speakers, or None.

    Args:
        fields: The value in each turn, for each field whose meaning is unknown.

    Raises:
        CorpusFileError: A field may hold speakers, but neither its name nor its values confirm it.
    """
    candidates = {
        field: names
        for field, values in fields.items()
        if (names := [value for value in values if value]) and not OTHER_FIELD.fullmatch(field)
        if all(map(SPEAKER_VALUE.fullmatch, names))
    }
    for field, names in candidates.items():
        # A running number or a recording's ID may equal `participant` too.
        is_named = _has_speaker_pattern(names)
        if any(is_known_name(name, participant if is_named else None) for name in set(names)):
            return field
    for field, names in candidates.items():
        if SPEAKER_FIELD.search(field[:100]) and len(set(names)) > 1:
            return field
    for field, names in candidates.items():
        if len(names) > len(fields[field]) / 2 and _has_speaker_pattern(names):
            raise CorpusFileError(
                f"The field `{field}` may name the speakers: "
                f"{format_truncated_list(dict.fromkeys(names))}.",
                "If it does, rename it `speaker`. Otherwise, remove it.",
            )
    return None


def _has_speaker_pattern(values: list[str]) -> bool:
    """Return whether `values` has two distinct values, or a few that alternate."""
    value_count = len(set(values))
    is_row_number = value_count == len(values) and all(map(str.isdigit, values))
    return (value_count == 2 and not is_row_number) or (
        value_count <= MAX_SPEAKER_COUNT and is_alternating(values)
    )
