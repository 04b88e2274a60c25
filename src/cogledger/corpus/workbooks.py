"""Reading the sheets of an xlsx workbook as they are displayed."""

import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS_MAX_SIZE
from openpyxl.utils import get_column_letter

# The public reader pads each row to its last formatted cell, and omits merged ranges.
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.xml.constants import SHEET_MAIN_NS

from cogledger.corpus.cell_text import clean_line, clean_text
from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.grids import MAX_CELLS, Grid, UnreadableCell, check_table_size

MAX_UNCOMPRESSED_MB = 50
MAX_XML_ELEMENTS = 2_000_000
TEXT_TAG = f"{{{SHEET_MAIN_NS}}}t"
ESCAPED_CONTROL = re.compile(r"_x(00[0189][0-9A-F]|007F)_")  # XML cannot hold these literally.

SparseRows = dict[int, dict[int, str]]  # row number -> column number -> non-empty cell


class _SheetParser(WorkSheetParser):
    """Yields only the cells with a value or a formula, and adds `is_computed` to the latter."""

    def parse_cell(self, element: Element) -> dict[str, Any]:
        # openpyxl builds a rich text object for each inline string, which is most of its time.
        is_plain = element.get("t") == "inlineStr" and len(element) == 1 and len(element[0]) == 1
        text = element[0].findtext(TEXT_TAG) if is_plain else None
        if text is None:
            return dict(super().parse_cell(element))
        del element[0]
        return dict(super().parse_cell(element), value=text)

    def parse_row(self, row: Element) -> tuple[int, list[dict[str, Any]]]:
        # A cell without a reference is positioned by the cells before it, so those must stay.
        if all(cell.get("r") for cell in row):
            row[:] = [cell for cell in row if len(cell)]
        row.attrib = {"r": row.attrib["r"]} if "r" in row.attrib else {}  # Formats are not needed.
        row_number, cells = super().parse_row(row)
        for cell, element in zip(cells, row, strict=True):
            if element.find(FORMULA_TAG) is not None:
                # A formula whose result is empty text has an empty value element.
                has_value = element.find(VALUE_TAG) is not None
                cell["is_computed"] = cell["value"] is not None or (
                    has_value and element.get("t") == "str"
                )
        return row_number, cells


def read_sheets(path: Path) -> dict[str, Grid]:
    """Return the grid of each sheet, by title.

    Raises:
        CorpusFileError: The file is not a workbook, or exceeds a size limit.
    """
    grids, cell_count = {}, 0
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            _check_archive_size(file)
            reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
            reader.read()
            is_uncomputed = bool(
                re.search(
                    rb'fullCalcOnLoad="(1|true)"',
                    reader.archive.read(reader.parser.workbook_part_name),
                )
            )
            for sheet in reader.wb.worksheets:
                title = clean_line(sheet.title)
                subject = f"The range with values in the sheet {title}"
                rows, merged_ranges = _parse_sheet(sheet, subject, is_uncomputed)
                width = max(map(max, rows.values()), default=0)
                cell_count += len(rows) * width
                check_table_size(subject, max(rows, default=0), width, cell_count)
                _fill_merged_cells(rows, merged_ranges)
                grids[title] = [
                    (number, [cells.get(column, "") for column in range(1, max(cells) + 1)])
                    for number, cells in sorted(rows.items())
                ]
    except CorpusFileError:
        raise
    except Exception as error:  # openpyxl propagates arbitrary zipfile and XML parser errors.
        raise CorpusFileError(
            f"The file is not a valid workbook ({clean_line(str(error))[:200]}).",
            "Save it again as xlsx, without a password.",
        ) from None
    return grids


def _check_archive_size(file: IO[bytes]) -> None:
    remedy = "Copy the table's cells to a new workbook, or save it as CSV."
    with ZipFile(file) as archive:
        members = archive.infolist()
        if (size_mb := sum(member.file_size for member in members) / 1e6) > MAX_UNCOMPRESSED_MB:
            raise CorpusFileError(
                f"The workbook is too large: uncompressed size {size_mb:,.0f} MB, "
                f"limit {MAX_UNCOMPRESSED_MB} MB.",
                remedy,
            )
        contents = (archive.open(member).read(member.file_size) for member in members)
        element_count = sum(content.count(b"<") - content.count(b"</") for content in contents)
    if element_count > MAX_XML_ELEMENTS:
        raise CorpusFileError(
            f"The workbook is too large: {element_count:,} XML elements (cells, values and "
            f"formats), limit {MAX_XML_ELEMENTS:,}.",
            remedy,
        )


def _parse_sheet(sheet: Any, subject: str, is_uncomputed: bool) -> tuple[SparseRows, list[Any]]:
    """Return the cells and the merged ranges.

    `subject` begins a message about the size. `is_uncomputed` is whether the workbook asks to be
    recalculated when it is opened.
    """
    workbook = sheet.parent
    rows: SparseRows = {}
    formulas = []

    @cache
    def format_text(text: str) -> str:
        return clean_text(ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), text))

    @cache
    def count_digits(style_id: int) -> int:
        """Return the padded width: 7 in the number format 000 is the speaker ID 007."""
        index = workbook._cell_styles[style_id].numFmtId - BUILTIN_FORMATS_MAX_SIZE
        number_format = workbook._number_formats[index] if index >= 0 else ""
        return len(number_format) if set(number_format) == {"0"} else 0

    with sheet._get_source() as source:
        parser = _SheetParser(
            source, sheet._shared_strings, True, workbook.epoch, workbook._date_formats
        )
        for row_number, cells in parser.parse():
            for cell in cells:
                if "is_computed" in cell:
                    formulas.append(cell)
                if isinstance(value := cell["value"], str):
                    text = format_text(value)
                elif type(value) in (int, float) and value == int(value):
                    text = str(int(value)).zfill(count_digits(cell["style_id"]))
                else:
                    text = "" if value is None else str(value).removesuffix(" 00:00:00")
                if text:
                    rows.setdefault(row_number, {})[cell["column"]] = text
            if row_number in rows:
                check_table_size(subject, row_number, max(rows[row_number]), 0)
    # Libraries that cannot compute a formula save no value (openpyxl) or 0 (XlsxWriter).
    has_placeholders = is_uncomputed and not any(cell["value"] for cell in formulas)
    for cell in formulas:
        if has_placeholders or not cell["is_computed"]:
            rows.setdefault(cell["row"], {})[cell["column"]] = UnreadableCell.create(
                f"Cell {get_column_letter(cell['column'])}{cell['row']} is a formula that was "
                "saved without its computed value.",
                "Open the workbook in Excel or LibreOffice, recalculate it and save it.",
            )
    return rows, parser.merged_cells.mergeCell if parser.merged_cells else []


def _fill_merged_cells(rows: SparseRows, merged_ranges: Iterable[Any]) -> None:
    """Repeat each range's value down its first column, in the rows that have other values."""
    row_numbers, filled_count = sorted(rows), 0
    for merged in merged_ranges:
        if not (value := rows.get(merged.min_row, {}).get(merged.min_col)):
            continue
        start = bisect_left(row_numbers, merged.min_row + 1)
        end = bisect_right(row_numbers, merged.max_row)
        if (filled_count := filled_count + end - start) > MAX_CELLS:
            raise ValueError("merged ranges overlap")
        for number in row_numbers[start:end]:
            if rows[number].setdefault(merged.min_col, value) != value:
                rows[number][merged.min_col] = UnreadableCell.create(
                    f"The merged cells {merged.coord} hide another value in row {number}.",
                    "Unmerge them, and enter a value in each row.",
                )
