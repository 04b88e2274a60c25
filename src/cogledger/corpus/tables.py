"""Reading a table of any format, with detection of the delimiter, sheet and header row."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import inf
from pathlib import Path

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.cell_text import ESCAPE_SEQUENCE, clean_line, clean_text
from cogledger.corpus.decoding import MAX_TEXT_MB, read_text
from cogledger.corpus.files import CorpusFileError, check_readable_file
from cogledger.corpus.grids import Grid, UnreadableCell
from cogledger.corpus.statistical_files import (
    PROGRAMS_BY_SUFFIX,
    ValueLabels,
    apply_value_labels,
    read_statistical_file,
)
from cogledger.study.settings.corpus import CorpusParams

# Normalized heading -> the canonical name of its column, or the names if it has several uses
ColumnMap = Mapping[str, str | tuple[str, ...]]
MAX_HEADER_SEARCH_ROWS = 50
UNSUPPORTED_SUFFIXES = (".xls", ".ods", ".numbers", ".por", ".sas7bdat", ".rds")
QUOTED_TEXT_FORMULA = re.compile(r'="([^"]*)"')  # ="007" makes Excel keep the zeros of a CSV cell.


class MissingHeaderError(CorpusFileError):
    """No row contains `required_column`. `actual_headings` is a formatted list for messages."""

    def __init__(self, required_column: str, actual_headings: str) -> None:
        detail = f", only {actual_headings}." if actual_headings else ": it is empty."
        super().__init__(
            f"The table has no `{required_column}` column{detail}",
            "Add a header row that contains it.",
        )
        self.actual_headings = actual_headings


@dataclass(frozen=True)
class Row:
    """A table row. `overflows` is true if it has more cells than the header."""

    table: str
    line: int
    cells: dict[str, str]
    overflows: bool = False


@dataclass(frozen=True)
class Table:
    """A parsed table. Its rows contain only the recognized columns."""

    columns: dict[str, str]  # canonical column name -> heading in the file
    ignored_columns: dict[str, list[str]]  # heading -> the cell of each row
    rows: list[Row]
    encoding: str | None = None  # None unless the file is text

    @property
    def ignored_headings(self) -> list[str]:
        return list(self.ignored_columns)


def normalize_heading(heading: str) -> str:
    """Return `heading` in NFKC, case-folded, with only its letters and digits."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading)).casefold()


def read_table(
    path: Path,
    name: str,
    columns: ColumnMap,
    required_column: str,
    settings: CorpusParams,
    text_columns: Collection[str] | None = None,
) -> Table:
    """Return the table at `path`.

    Args:
        path: An xlsx workbook, an SPSS or Stata file, or text delimited by commas, semicolons or
            tabs.
        name: The table's name in messages.
        columns: The canonical column names for each normalized heading.
        required_column: The canonical name of a column that the header row must contain.
        settings: Only the encoding applies.
        text_columns: The only columns that need not be numeric. The default is all but `score`.

    Raises:
        MissingHeaderError: No row contains `required_column`.
        CorpusFileError: The file or a cell is unreadable, or the sheet or a column is ambiguous.
    """
    grids, encoding, value_labels = _read_grids(path, settings)
    candidates = {
        title: grid[index:]
        for title, grid in grids.items()
        if (index := _find_header(grid, columns, required_column)) is not None
    }
    if not candidates:
        first_rows = [cells for grid in grids.values() for _, cells in grid[:5]]
        headings = [clean_line(cell[:30]) for cell in max(first_rows, key=len, default=[]) if cell]
        raise MissingHeaderError(required_column, format_truncated_list(headings, 12))
    if len(candidates) > 1 and not encoding:
        titles = format_truncated_list(candidates)
        raise CorpusFileError(
            f"The sheets {titles} all have a `{required_column}` column.",
            "Keep one sheet.",
        )
    (_, raw_header), *body = max(candidates.values(), key=lambda grid: len(grid[0][1]))
    header = [clean_line(heading) for heading in raw_header]
    indices = _find_column_indices(header, columns)
    # Concatenated tables repeat the header, and so does a header that is merged over two rows.
    body = [
        (line, cells)
        for line, cells in body
        if not all(cells[i : i + 1] == [raw_header[i]] for i in indices.values())
    ]

    def get_cells(index: int) -> list[str]:
        return [cells[index] if index < len(cells) else "" for _, cells in body]

    values = {}
    for column, index in indices.items():
        values[column] = [_format_cell(cell, column) for cell in get_cells(index)]
        if labels := value_labels.get(header[index]):
            is_numeric = column == "score" if text_columns is None else column not in text_columns
            values[column] = apply_value_labels(column, values[column], labels, is_numeric)
    # An unquoted decimal comma shifts the following cells, even if the last of them is empty.
    widths = [len(cells) for _, cells in body]
    max_width = max(len(header), min(widths, default=0)) if encoding else inf
    rows = [
        Row(
            name,
            line,
            {column: values[column][position] for column in indices},
            overflows=any(cells[len(header) :]) or len(cells) > max_width,
        )
        for position, (line, cells) in enumerate(body)
    ]
    ignored = {
        heading: get_cells(index)
        for index, heading in enumerate(header)
        if heading and not _get_columns(columns, heading)
    }
    return Table({column: header[i] for column, i in indices.items()}, ignored, rows, encoding)


def _read_grids(
    path: Path, settings: CorpusParams
) -> tuple[dict[str, Grid], str | None, dict[str, ValueLabels]]:
    """Return a grid for each sheet or delimiter, a text file's encoding, and the value labels."""
    suffix = path.suffix.lower()
    if suffix in UNSUPPORTED_SUFFIXES:
        raise CorpusFileError(f"{path.suffix} files are not supported.", "Save it as CSV or xlsx.")
    check_readable_file(path, MAX_TEXT_MB)
    if suffix == ".xlsx":
        from cogledger.corpus.workbooks import read_sheets

        return read_sheets(path), None, {}
    if suffix in PROGRAMS_BY_SUFFIX:
        grid, value_labels = read_statistical_file(path, settings.legacy_encoding)
        return {"": grid}, None, value_labels
    text, encoding = read_text(path, settings.legacy_encoding)
    return _parse_delimited_text(text), encoding, {}


def _get_columns(columns: ColumnMap, heading: str) -> tuple[str, ...]:
    names = columns.get(normalize_heading(heading)) or ()
    return (names,) if isinstance(names, str) else names


def _format_cell(cell: str, column: str) -> str:
    if isinstance(cell, UnreadableCell):
        raise cell.error
    return cell if column == "written" or cell.isprintable() else re.sub(r"[\n\t]+", " ", cell)


def _find_header(grid: Grid, columns: ColumnMap, required_column: str) -> int | None:
    """Return the index of the row with `required_column` and the most recognized columns."""
    row_columns = [
        {name for cell in set(cells) for name in _get_columns(columns, cell)}
        for _, cells in grid[:MAX_HEADER_SEARCH_ROWS]
    ]
    # A title row such as "File:, scores.xlsx" also matches, but has fewer recognized columns.
    indices = [index for index, names in enumerate(row_columns) if required_column in names]
    return max(indices, key=lambda index: len(row_columns[index]), default=None)


def _find_column_indices(header: list[str], columns: ColumnMap) -> dict[str, int]:
    indices: dict[str, int] = {}
    for index, heading in enumerate(header):
        for column in _get_columns(columns, heading):
            if (first_index := indices.setdefault(column, index)) == index:
                continue
            if normalize_heading(header[first_index]) == normalize_heading(heading):
                raise CorpusFileError(
                    f"Columns {first_index + 1} and {index + 1} are both named `{heading}`.",
                    "Remove or rename one.",
                )
            raise CorpusFileError(
                f"The columns `{header[first_index]}` and `{heading}` both map to `{column}`.",
                f"Rename one, or select one with corpus.columns.{column}.",
            )
    return indices


def _parse_delimited_text(text: str) -> dict[str, Grid]:
    """Return one grid for each candidate delimiter."""
    # A colour code may contain a semicolon, so it must be removed before the cells are split.
    text = ESCAPE_SEQUENCE.sub("", text)
    grids = {}
    for delimiter in [d for d in ",;\t" if d in text] or [","]:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [_clean_cell(cell) for cell in cells]) for cells in reader]
        except csv.Error:
            raise CorpusFileError(
                f"A cell exceeds {csv.field_size_limit():,} characters at line {reader.line_num}.",
                "Check for an unclosed quotation mark.",
            ) from None
        grids[delimiter] = [(line, cells) for line, cells in lines if any(cells)]
    return grids


def _clean_cell(cell: str) -> str:
    match = QUOTED_TEXT_FORMULA.fullmatch(cell) if cell.startswith("=") else None
    return clean_text(match[1] if match else cell)
