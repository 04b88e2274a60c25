"""The generic layout: any directory, and a label table with one row for each recording."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache

from cogledger.core.errors import format_suggestion, format_truncated_list
from cogledger.corpus.cells import CONFOUNDER_PREFIX
from cogledger.corpus.event_rows import merge_event_rows
from cogledger.corpus.files import (
    TABLE_SUFFIXES,
    CorpusFileError,
    get_file_kind,
    get_recording_key,
    get_stem,
    get_suffix,
    normalize_path,
)
from cogledger.corpus.missing_values import is_missing
from cogledger.corpus.model import Scale
from cogledger.corpus.source import CorpusSource, Manifest
from cogledger.corpus.spellings import normalize_id, unify_spellings
from cogledger.corpus.tables import MissingHeaderError, Row, Table, normalize_heading
from cogledger.study.settings.corpus import CORPUS_COLUMNS

NAMED_SCALES: tuple[Scale, ...] = ("mmse", "moca", "hds")
COLUMNS_BY_HEADING = {name: "score" if name in NAMED_SCALES else name for name in CORPUS_COLUMNS}
COLUMNS_BY_HEADING |= {"filename": "file", "gender": "sex", "hdsr": "score"}
EVENT_HEADINGS = {"redcapeventname", "eventname", "redcaprepeatinstrument"}
DOCUMENT_PATH = re.compile(r".*\S\.(txt|docx?|pdf|rtf|odt|md|cha)", re.I)


def read_manifest(source: CorpusSource) -> Manifest:
    """Return the media files and the rows of the label table.

    Raises:
        CorpusFileError: The table is unreadable, has no rows or lacks a required column.
    """
    configured = source.settings.columns
    if source.is_external and configured:
        configured = _select_present_columns(source, configured)
    columns = _map_headings(configured)
    for heading in dict.fromkeys(source.settings.confounders):
        uses = columns.get(normalize_heading(heading), ())
        if uses and (uses != ("participant",) or "participant" in configured):
            if source.is_external:
                continue
            raise CorpusFileError(
                f"corpus.confounders names `{heading}`, which is already read as `{uses[0]}`.",
                "Remove it from that setting. Age, sex, education and site are always confounders.",
            )
        columns[normalize_heading(heading)] = (CONFOUNDER_PREFIX + heading,)
    table = source.read_table(None, columns)
    _check_columns(source, table, configured)

    text_files = _index_text_files(source)
    rows = [_resolve_written_file(row, text_files) for row in _prepare_rows(source, table)]
    answer_files = {row.cells.get("written_file") for row in rows}
    return Manifest(
        "table",
        [file for file in source.list_media_files() if file not in answer_files],
        rows,
        scale=_detect_scale(table, configured),
        speakerless_table=None if "speaker" in table.columns else table,
    )


def _map_headings(configured: dict[str, str]) -> dict[str, tuple[str, ...]]:
    """Return the columns for each normalized heading. Configured ones replace the usual."""
    overridden = {COLUMNS_BY_HEADING[setting] for setting in configured}
    usual = {h: (name,) for h, name in COLUMNS_BY_HEADING.items() if name not in overridden}
    columns: dict[str, tuple[str, ...]] = {}
    for setting, heading in configured.items():
        key = normalize_heading(heading)
        # Another use of an ID's heading, as in {speaker: file}, adds to its usual one.
        retained = tuple(name for name in usual.get(key, ()) if name in ("file", "speaker"))
        columns[key] = (*columns.get(key, retained), COLUMNS_BY_HEADING[setting])
    return usual | columns


def _prepare_rows(source: CorpusSource, table: Table) -> list[Row]:
    """Return the rows with consistent IDs, and with the values of their speakers' other rows."""
    stem_columns = [
        c for c in ("speaker", "visit") if table.columns.get(c) == table.columns["file"]
    ]
    get_keys = cache(lambda: set(map(get_recording_key, source.files)))
    rows = []
    for row in table.rows:
        reference = row.cells["file"]
        # R writes NA in the rows that have no file, and pandas writes 101.0 in the others.
        normalized = "" if is_missing(reference) else normalize_id(reference)
        if normalized != reference and get_recording_key(reference) not in get_keys():
            is_match = not normalized or get_recording_key(normalized) in get_keys()
            reference = normalized if is_match else reference
        stems = dict.fromkeys(stem_columns, get_stem(reference)) if stem_columns else {}
        is_changed = stems or reference != row.cells["file"]
        cells = row.cells | stems | {"file": reference}
        rows.append(replace(row, cells=cells) if is_changed else row)
    rows = unify_spellings(source, rows)
    headings = [*table.columns.values(), *table.ignored_headings]
    has_events = not EVENT_HEADINGS.isdisjoint(map(normalize_heading, headings))
    if "speaker" in table.columns:
        return merge_event_rows(source, rows, has_events)
    if has_events and not all(row.cells["file"] for row in rows):
        raise CorpusFileError(
            "The table has REDCap events without a file, but no `speaker` column that joins them.",
            "Set corpus.columns.speaker to the record ID's heading, and corpus.columns.visit to "
            "the event's.",
        )
    return rows


def _select_present_columns(source: CorpusSource, configured: dict[str, str]) -> dict[str, str]:
    """Return the entries of `configured` whose heading is in the table."""
    present = {}
    for setting, heading in configured.items():
        with suppress(MissingHeaderError):
            source.read_table(None, {normalize_heading(heading): setting}, setting)
            present[setting] = heading
    return present


def _detect_scale(table: Table, configured_columns: dict[str, str]) -> Scale:
    """Return the scale that a `corpus.columns` key or the score column's heading names."""
    heading = normalize_heading(table.columns.get("score", ""))
    configured_scales = [scale for scale in NAMED_SCALES if scale in configured_columns]
    if configured_scales:
        return configured_scales[0]
    for scale in NAMED_SCALES:
        # A substring match is too broad: "MMSE change" can be negative.
        if heading in {scale + suffix for suffix in ("", "r", "score", "total")}:
            return scale
    return "score"


def report_ignored_files(source: CorpusSource, manifest: Manifest) -> None:
    """Note the files that are neither recordings nor the label table."""
    if not (files := [file for file in source.files if not get_file_kind(file)]):
        return
    keys = {get_recording_key(row.cells["file"]) for row in manifest.rows}
    source.ignored_files += [file for file in files if get_suffix(file) not in TABLE_SUFFIXES]
    # A table with a recording's stem may be its transcript.
    tables = [
        f for f in files if get_suffix(f) in TABLE_SUFFIXES and get_recording_key(f) not in keys
    ]
    if tables:
        source.report_problem(
            "note",
            "",
            f"Labels are read only from {source.label_table}, "
            f"not from {format_truncated_list(tables)}.",
            "A `custom` model can read such a table as its features.",
        )


def _check_columns(source: CorpusSource, table: Table, configured: dict[str, str]) -> None:
    name = source.label_table or ""
    for setting, heading in configured.items():
        if COLUMNS_BY_HEADING[setting] not in table.columns:
            raise CorpusFileError(
                f"The table has no column `{heading}`, the value of corpus.columns.{setting}.",
                format_suggestion(heading, table.ignored_headings) or "Remove that setting.",
            )
    for heading in source.settings.confounders:
        if CONFOUNDER_PREFIX + heading not in table.columns and not source.is_external:
            raise CorpusFileError(
                f"The table has no column `{heading}`, which corpus.confounders names.",
                format_suggestion(heading, table.ignored_headings)
                or "Remove it from that setting.",
            )
    if not table.columns.keys() & {"label", "score"}:
        raise CorpusFileError(
            "The table has neither a `label` nor a `score` (mmse, moca, hds) column, only "
            f"{format_truncated_list([*table.columns.values(), *table.ignored_headings], 12)}.",
            "Rename a column, or set corpus.columns.label or corpus.columns.score to its heading.",
        )
    if not table.rows:
        raise CorpusFileError("The table has no rows.", "Add a row for each recording.")
    if table.ignored_headings:
        message = f"These columns are ignored: {format_truncated_list(table.ignored_headings, 12)}."
        source.report_problem(
            "note", name, message, "To read one, add it to corpus.columns or corpus.confounders."
        )
    if name in source.label_tables and (other_tables := set(source.label_tables) - {name}):
        message = f"The table is ignored, because {name} takes precedence."
        source.report_problem("note", min(other_tables), message, "Keep one label table.")


def _index_text_files(source: CorpusSource) -> dict[str, str]:
    """Return the .txt files by normalized path, and also by file name if that is unique."""
    files_by_name: dict[str, list[str]] = {}
    for file in source.files:
        if (path := normalize_path(file)).endswith(".txt"):
            files_by_name.setdefault(path.rpartition("/")[2], []).append(file)
    unique_names = {name: files[0] for name, files in files_by_name.items() if len(files) == 1}
    paths = {normalize_path(file): file for files in files_by_name.values() for file in files}
    return unique_names | paths


def _resolve_written_file(row: Row, text_files: dict[str, str]) -> Row:
    """Move a `written` cell that is a document path to `written_file`."""
    cell = row.cells.get("written", "")
    if not DOCUMENT_PATH.fullmatch(cell):
        return row
    file = text_files.get(normalize_path(cell), cell)
    return replace(row, cells=row.cells | {"written": "", "written_file": file})
