"""Detecting missing-value codes, such as -99, in columns that have no fixed range."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.cells import (
    CONFOUNDER_PREFIX,
    LITERAL_SCORE_SUFFIX,
    MISSING_VALUES,
    SCALE_MAXIMA,
    normalize_label,
    parse_cell,
    parse_number,
)
from cogledger.corpus.missing_values import fold_word, is_missing
from cogledger.corpus.model import Problem
from cogledger.corpus.tables import Row

UNAMBIGUOUS_CODES = {666, 777, 888, 997, 998, 999, 7777, 8888, 9997, 9998, 9999, 99999, 999999}
UNAMBIGUOUS_CODES |= {-99, -666, -777, -888, -998, -999, -9999}
# These are also valid scores on many scales.
AMBIGUOUS_CODES = {77, 88, 97, 98, 99, -1, -7, -8, -9, -77, -88, -97, -98}
MISSING_VALUE_CODES = UNAMBIGUOUS_CODES | AMBIGUOUS_CODES
# These mean missing, but also no diagnosis, no impairment, no dementia and the like.
AMBIGUOUS_WORDS = {"none", "nil", "ni", "nd", "nr", "ns", "np", "nv", "sd", "inv", "x", "xx", "u"}
# Such as n.b. and b.d. An abbreviated diagnosis begins with a capital.
ABBREVIATION = re.compile(r"[^\W\d][./] ?[^\W\d]{1,2}\.?")
GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}\.\d{3}")
CONTROL_WORD = re.compile(r".*[ck]ontrol.*|healthy.*|normal|ctrl?|hc|nc|cn")


def find_missing_value_codes(rows: list[Row], scale: str) -> Iterator[Problem]:
    """Yield an error for each probable missing-value code, and a note for each missing word."""
    yield from _check_labels(rows)
    columns = sorted({column for row in rows for column in row.cells})
    for column in columns:
        is_confounder = column.startswith(CONFOUNDER_PREFIX)
        if is_confounder or (column == "score" and scale not in SCALE_MAXIMA):
            yield from _check_numbers(rows, column)
        if is_confounder or column in ("label", "score", "age", "sex", "education", "site"):
            yield from _note_missing_words(rows, column)


def _check_labels(rows: list[Row]) -> Iterator[Problem]:
    cells = Counter(row.cells.get("label", "") for row in rows)
    labels = {cell: normalize_label(cell) for cell in cells if not is_missing(cell)}
    counts = Counter[str]()
    for cell, label in labels.items():
        counts[label] += cells[cell]
    numbers = {label: value for label in counts if (value := _try_number(label)) is not None}
    words = {label: count for label, count in counts.items() if label not in numbers}
    ambiguous = {label for cell, label in labels.items() if _is_ambiguous_word(cell)}
    codes = set(_find_numeric_codes(numbers, counts))
    codes |= set(_find_word_codes(words, ambiguous, len(numbers)))
    for row in rows:
        cell = row.cells.get("label", "")
        if labels.get(cell) in codes or (cell in ("-", "–", "−") and "+" in cells):
            yield _create_problem(row, "label", "If it is a class, rename it.")


def _find_numeric_codes(numbers: dict[str, float], counts: Counter[str]) -> Iterator[str]:
    """Yield the labels in `numbers` that are detached from the classes."""
    word_count = sum(not re.search(r"\d", label) for label in counts)
    is_minority = 2 * sum(counts[label] for label in numbers) <= counts.total()
    classes = sorted(value for value in numbers.values() if 0 <= value < 7)
    values = set(numbers.values())
    for label, value in numbers.items():
        if value in UNAMBIGUOUS_CODES or (word_count > 1 and is_minority):
            yield label
        elif value < 0:  # -1 and 1 may be the two classes, and so may -2 to 2 be five.
            is_symmetric = -value in values and (len(counts) == 2 or min(values) < -1 < max(values))
            if not (is_symmetric and value + 1 in {0, *values}) and (classes or word_count):
                yield label
        elif value in MISSING_VALUE_CODES or (value in (7, 8, 9) and len(counts) > 2):
            # In a series of classes such as 6, 7, 8 and 9, no number is a code.
            lower = [other for other in values if other < value]
            is_series = {value - 1, value - 2, value - 3} <= values
            if not is_series and (word_count or (lower and min(lower) < min(value - 3, 50))):
                yield label


def _is_ambiguous_word(cell: str) -> bool:
    is_abbreviation = cell[0].islower() and ABBREVIATION.fullmatch(cell)
    return bool(is_abbreviation) or fold_word(cell) in AMBIGUOUS_WORDS


def _find_word_codes(
    counts: dict[str, int], ambiguous: set[str], number_count: int
) -> Iterator[str]:
    """Yield each ambiguous word that is not needed as the controls' label."""
    classes = {label: n for label, n in counts.items() if label not in ambiguous}
    has_controls = number_count > 1 or any(CONTROL_WORD.fullmatch(fold_word(c)) for c in classes)
    for label in counts.keys() - classes.keys():
        is_rare = 2 * counts[label] <= min(classes.values(), default=0)
        if len(classes) + number_count > 1 and (has_controls or is_rare):
            yield label


def _check_numbers(rows: list[Row], column: str) -> Iterator[Problem]:
    cells = [(row, _try_number(row.cells.get(column, ""))) for row in rows]
    valid_values = sorted(v for _, v in cells if v is not None and v not in MISSING_VALUE_CODES)
    for row, value in cells:
        if value in MISSING_VALUE_CODES and _is_outlier(value, valid_values):
            remedy = f"If it is a valid value, write {value:g}{LITERAL_SCORE_SUFFIX}"
            yield _create_problem(row, column, remedy)
    yield from _check_thousands_points([(r, v) for r, v in cells if v is not None], column)


def _check_thousands_points(cells: list[tuple[Row, float]], column: str) -> Iterator[Problem]:
    """Yield an error for 1.100 beside 950, where it is more likely 1100 than 1.1."""
    dotted = [(row, value) for row, value in cells if "." in row.cells[column]]
    if not dotted or not all(GROUPED_NUMBER.fullmatch(row.cells[column]) for row, _ in dotted):
        return
    row, value = min(dotted, key=lambda cell: cell[1])
    others = [v for r, v in cells if "." not in r.cells[column] and v not in MISSING_VALUE_CODES]
    if max(others, default=0) > 50 * value:
        yield Problem(
            "error",
            row.table,
            f"Line {row.line} ({row.cells['file']}): the {column} `{row.cells[column]}` may have "
            "a decimal point or a thousands separator.",
            "Save the column without thousands separators, or with another number of decimals.",
        )


def _note_missing_words(rows: list[Row], column: str) -> Iterator[Problem]:
    rows_by_cell = defaultdict(list)
    for row in rows:
        rows_by_cell[row.table, row.cells.get(column, "")].append(row)
    for (table, cell), members in rows_by_cell.items():
        is_word = cell.casefold() not in MISSING_VALUES and is_missing(cell)
        if is_word and parse_cell(column, cell, "score") is None:
            yield Problem(
                "note",
                table,
                f"The {column} `{cell}` is read as a missing value, on line "
                f"{format_truncated_list(row.line for row in members)}.",
                "If the value is known, enter it. If this is a class, rename it."
                if column == "label"
                else "If the value is known, enter it.",
            )


def _try_number(cell: str) -> float | None:
    with suppress(ValueError):
        return parse_number(cell)
    return None


def _is_outlier(value: float, sorted_scores: list[float]) -> bool:
    if not sorted_scores:
        return value in UNAMBIGUOUS_CODES
    low, high = sorted_scores[0], sorted_scores[-1]
    if value < 0 <= low:
        return True
    # The magnitude terms accept 99 in a small sample of scores near 100.
    return max(low - value, value - high) > max(high - low, abs(high) / 2, abs(low) / 2, 1)


def _create_problem(row: Row, column: str, alternative_remedy: str) -> Problem:
    return Problem(
        "error",
        row.table,
        f"Line {row.line} ({row.cells['file']}): the {column} `{row.cells[column]}` appears to be "
        "a missing-value code.",
        f"If the value is missing, leave the cell empty. {alternative_remedy}",
    )
