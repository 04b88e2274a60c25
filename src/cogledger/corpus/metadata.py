"""Parsing a recording's label rows, written answer and segment table."""

from typing import Literal, TypedDict, cast

from cogledger.corpus.cell_text import clean_line, clean_text
from cogledger.corpus.cells import (
    CONFOUNDER_PREFIX,
    normalize_apostrophes,
    parse_cell,
    parse_number,
)
from cogledger.corpus.files import CorpusFileError, get_recording_key, get_suffix
from cogledger.corpus.source import EXCLUSION_TABLE, CorpusSource, Manifest
from cogledger.corpus.tables import Row

# No method requires these, so an invalid value is a note and is treated as missing.
DEMOGRAPHIC_COLUMNS = {"age", "sex", "education"}
SEGMENT_COLUMNS = {name: name for name in ("speaker", "begin", "end")}


class RecordingMetadata(TypedDict, total=False):
    """The fields of `Recording` that table rows define. Missing values have no key."""

    speaker: str
    visit: str
    label: str
    score: float
    age: float
    sex: Literal["female", "male"]
    education: float
    site: str
    split: Literal["train", "test"]
    written: str
    confounders: dict[str, str]


class Segments(TypedDict, total=False):
    """The fields of `Recording` that a segment table defines: sorted (start_ms, end_ms) pairs."""

    segments: tuple[tuple[int, int], ...]
    examiner_segments: tuple[tuple[int, int], ...]


def merge_rows(source: CorpusSource, rows: list[Row], scale: str, stem: str) -> RecordingMetadata:
    """Return the values in the rows of recording `stem`. Report invalid and conflicting ones.

    A row with line number 0 holds the cells from the path and the CHAT header.
    """
    metadata: dict[str, str | float] = {}
    for row in rows:
        location = f"Line {row.line} ({stem})" if row.line else "The @ID header"
        if row.overflows:
            source.report_problem(
                "error",
                row.table,
                f"{location} has more cells than the header.",
                'Quote each cell that contains a comma, as in "21,5".',
            )
            continue
        if row.cells.get("speaker") == "":
            message = f"{location} has an empty `speaker` cell."
            source.report_problem("error", row.table, message, "Enter the speaker ID.")
        for column, value in _parse_row(source, row, scale, location).items():
            if metadata.setdefault(column, value) != value:
                source.report_problem(
                    "error",
                    row.table,
                    f"{location} has {column} {value}, which conflicts with {metadata[column]}.",
                    "Keep one row for each recording.",
                )
    confounders = {
        column.removeprefix(CONFOUNDER_PREFIX): metadata.pop(column)
        for column in list(metadata)
        if column.startswith(CONFOUNDER_PREFIX)
    }
    return cast(RecordingMetadata, {**metadata, "confounders": confounders})


def _parse_row(source: CorpusSource, row: Row, scale: str, location: str) -> dict[str, str | float]:
    values: dict[str, str | float | None] = {}
    for column, text in row.cells.items():
        cell = text if row.line else clean_line(text)  # A table's cells are already clean.
        try:
            if column == "written_file":
                values["written"] = _read_written_answer(source, cell)
            elif column not in ("file", "participant"):  # These select files and turns.
                values[column] = values.get(column) or parse_cell(column, cell, scale)
        except CorpusFileError as error:
            message = f"{location}: the written answer {cell} cannot be read. {error.message}"
            source.report_problem("error", row.table, message, error.remedy)
        except ValueError as error:
            message = f"{location}: the {column} `{cell}` {error}."
            if column in DEMOGRAPHIC_COLUMNS:
                remedy = "The value is treated as missing until it is corrected."
                source.report_problem("note", row.table, message, remedy)
            elif column == "speaker":
                source.report_problem("error", row.table, message, "Enter the speaker ID as text.")
            else:
                remedy = "Correct the value, or leave the cell empty if it is missing."
                source.report_problem("error", row.table, message, remedy)
    return {column: value for column, value in values.items() if value is not None}


def _read_written_answer(source: CorpusSource, file: str) -> str | None:
    if any(exclusion.file == file for exclusion in source.excluded):
        return None
    if file not in source.all_files or get_suffix(file) != ".txt":
        raise CorpusFileError(
            "The path is not a .txt file in the corpus.",
            "Use a path relative to the corpus directory.",
        )
    return normalize_apostrophes(clean_text(source.read_text(file))) or None


def read_segments(source: CorpusSource, manifest: Manifest, audio_file: str) -> Segments:
    """Return the intervals in the recording's segment table, unless it has no participant row."""
    if not manifest.segment_tables:
        return {}
    table_file = manifest.segment_tables.get(get_recording_key(audio_file))
    intervals: dict[str, list[tuple[int, int]]] = {"PAR": [], "INV": []}
    try:
        rows = source.read_table(table_file, SEGMENT_COLUMNS, "speaker").rows if table_file else []
        for row in rows:
            if (code := row.cells["speaker"].upper()) in intervals:
                start_ms = round(parse_number(row.cells.get("begin", "")))
                end_ms = round(parse_number(row.cells.get("end", "")))
                if start_ms < end_ms:
                    intervals[code].append((start_ms, end_ms))
    except CorpusFileError as error:
        source.report_file_error(table_file or audio_file, error)
    except ValueError as error:
        message = f"Line {row.line}: `begin` or `end` {error}."
        source.report_problem("error", row.table, message, "Enter both in milliseconds.")
    else:
        if intervals["PAR"]:
            return {
                "segments": tuple(sorted(intervals["PAR"])),
                "examiner_segments": tuple(sorted(intervals["INV"])),
            }
        cause = "table has no PAR row" if table_file else "recording has no segment table"
        effect = (
            "the speakers are separated automatically"
            if source.settings.speakers == "auto"
            else "all speech is the participant's (corpus.speakers is single)"
        )
        source.report_problem(
            "note",
            table_file or audio_file,
            f"The {cause}, so {effect}.",
            f"Add the participant's segments, or list the recording in {EXCLUSION_TABLE}.",
        )
    return {}
