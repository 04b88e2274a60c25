"""Parsing table cells.

The message of each `ValueError` is a predicate, to which the caller prepends the cell.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from cogledger.corpus.missing_values import is_missing, is_spreadsheet_error

# The only missing values in free text. `is_missing` also recognizes words and error values.
MISSING_VALUES = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "--", *"-–—.?"}
# Precedes the name of a column in `corpus.confounders`, among a row's cells.
CONFOUNDER_PREFIX = "confounder "
# sex_codes.py translates a table's other words and letters.
SEX_ALIASES = {"f": "female", "female": "female", "m": "male", "male": "male"}
SPLIT_ALIASES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SCALE_MAXIMA = {"mmse": 30, "moca": 30, "hds": 30}
SCALE_NAMES = {"mmse": "MMSE", "hds": "HDS", "moca": "MoCA"}
LITERAL_SCORE_SUFFIX = "!"  # marks a valid score that equals a missing-value code
# Initials, or a name that resembles a missing value
SHORT_NAME = re.compile(r"[A-Za-z]{2}|Nan|Nat")
ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d+")
MAX_AGE_YEARS = 120
MAX_EDUCATION_YEARS = 50


def parse_number(cell: str, maximum: float | None = None) -> float:
    """Return the number in `cell`, which may have a decimal comma or full-width digits.

    Raises:
        ValueError: `cell` is not a number, is ambiguous, or is outside 0 to `maximum` (if set).
    """
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("٫", ".")
    if not re.fullmatch(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?", text):
        raise ValueError("is not a number")
    if maximum is None and re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError("may have a decimal comma or a thousands separator")
    value = float(text.replace(",", "."))
    if maximum is not None and not 0 <= value <= maximum:
        raise ValueError(f"is outside the range 0 to {maximum}")
    return value


def normalize_label(label: str) -> str:
    """Return the form that spelling variants of a label share, such as `1` and `1.0`."""
    try:
        return f"{parse_number(label):.15g}"
    except ValueError:
        return " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())


def _create_choice_parser(aliases: dict[str, str]) -> Callable[[str], str]:
    def parse_choice(cell: str) -> str:
        if cell.casefold() not in aliases:
            raise ValueError("is neither " + " nor ".join(dict.fromkeys(aliases.values())))
        return aliases[cell.casefold()]

    return parse_choice


PARSERS: dict[str, Callable[[str], str | float]] = {
    # An asterisk marks an imputed age.
    "age": lambda cell: parse_number(cell.removesuffix("*"), MAX_AGE_YEARS),
    "education": lambda cell: parse_number(cell, MAX_EDUCATION_YEARS),
    "sex": _create_choice_parser(SEX_ALIASES),
    "split": _create_choice_parser(SPLIT_ALIASES),
}


@lru_cache(maxsize=4096)
def parse_cell(column: str, cell: str, scale: str) -> str | float | None:
    """Return the value of `cell`, or None if it is missing.

    Raises:
        ValueError: `cell` is invalid for `column` or, if it is a score, for `scale`.
    """
    if column == "written":
        return None if cell.casefold() in MISSING_VALUES else _parse_written_answer(cell)
    is_confounder = column.startswith(CONFOUNDER_PREFIX)
    if SHORT_NAME.fullmatch(cell) and (
        column in ("speaker", "site") or (is_confounder and cell.casefold() not in MISSING_VALUES)
    ):
        return cell
    if is_missing(cell):
        # As a missing value, each of these would regroup the recordings.
        if column in ("speaker", "visit", "split") and is_spreadsheet_error(cell):
            raise ValueError("is a spreadsheet's error value")
        if column == "speaker" and cell:
            raise ValueError("is a missing value, not an ID")
        return None
    if column == "speaker" and ROUNDED_ID.fullmatch(cell):
        raise ValueError("is a long ID that a spreadsheet has rounded")
    if column == "label" or is_confounder:
        number = unicodedata.normalize("NFKC", cell).removesuffix(LITERAL_SCORE_SUFFIX)
        return number if re.fullmatch(r"[+−-]?[\d.,]+", number) else cell
    if column == "score":
        return parse_number(cell.removesuffix(LITERAL_SCORE_SUFFIX), SCALE_MAXIMA.get(scale))
    return PARSERS.get(column, str)(cell)


def _parse_written_answer(cell: str) -> str | None:
    return None if is_spreadsheet_error(cell) else normalize_apostrophes(cell)


def normalize_apostrophes(text: str) -> str:
    """Return `text` with a straight apostrophe for each curly one within a word."""
    return re.sub(r"’(?<=\w’)(?=\w)", "'", text)
