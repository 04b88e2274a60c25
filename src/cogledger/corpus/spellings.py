"""Unifying the spellings of one speaker, visit or site, such as `12`, `12.0` and `１２`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.context import ReadContext
from cogledger.corpus.missing_values import is_missing
from cogledger.corpus.tables import Row


def normalize_id(cell: str) -> str:
    """Return `cell` with one character width, ASCII digits and hyphens, and no zero fraction."""
    if not cell.isascii():
        cell = re.sub(r"[\u200c\u200d]", "", unicodedata.normalize("NFKC", cell))
        cell = re.sub(r"\d", lambda match: str(int(match[0])), cell)
        cell = re.sub(r"[‐‑‒–—―−]|ー(?=\d)", "-", cell)
    cell = " ".join(cell.split())
    # `12,000` and `12.000` may have a thousands separator.
    return match[1] if (match := re.fullmatch(r"(\d+)[.,](?!000$)0*", cell)) else cell


def normalize_category(cell: str) -> str:
    """Return `normalize_id(cell)`, case-folded and without leading zeros."""
    return re.sub(r"^0+(?=\d+$)", "", normalize_id(cell).casefold())


def unify_spellings(context: ReadContext, rows: list[Row]) -> list[Row]:
    """Return the rows with one spelling for each speaker, visit and site, and note each change."""
    normalizers: dict[str, Callable[[str], str]] = {
        "speaker": normalize_id,
        "visit": normalize_category,
        "site": normalize_category,
    }
    rows = _remove_zero_fractions(rows, [*normalizers, "label"])
    for column, normalize in normalizers.items():
        counts = Counter(cell for row in rows if (cell := row.cells.get(column)))
        spellings: dict[str, str] = {}
        for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
            spellings.setdefault(normalize(cell), cell)
        if len(spellings) == len(counts):
            continue
        replacements = {cell: normalize_id(spellings[normalize(cell)]) for cell in counts}
        changes = [f"`{old}` as `{new}`" for old, new in sorted(replacements.items()) if old != new]
        context.report_problem(
            "note",
            rows[0].table,
            f"The {column} column has several spellings of one value, so it reads "
            f"{format_truncated_list(changes)}.",
            f"If they are different {column}s, rename one.",
        )
        rows = [
            replace(row, cells=row.cells | {column: replacements[cell]})
            if (cell := row.cells.get(column, "")) in replacements
            else row
            for row in rows
        ]
    return rows


def _remove_zero_fractions(rows: list[Row], columns: list[str]) -> list[Row]:
    """Restore each integer column that was saved as floats, as pandas does if a cell is empty."""
    for column in columns:
        cells = {cell for row in rows if not is_missing(cell := row.cells.get(column, ""))}
        if cells and all(re.fullmatch(r"-?\d+[.,]00?", cell) for cell in cells):
            rows = [
                replace(row, cells=row.cells | {column: re.sub(r"[.,]0+$", "", row.cells[column])})
                for row in rows
            ]
    return rows
