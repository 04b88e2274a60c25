"""Label tables and split directories, as the challenge corpora organize them."""

import re
from dataclasses import replace

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.cells import normalize_label
from cogledger.corpus.files import (
    TABLE_SUFFIXES,
    CorpusFileError,
    get_file_kind,
    get_recording_key,
    get_stem,
    get_suffix,
    is_primary_file,
)
from cogledger.corpus.missing_values import is_missing
from cogledger.corpus.source import CorpusSource
from cogledger.corpus.tables import MissingHeaderError, Row, normalize_heading

COLUMNS_BY_HEADING = {
    **dict.fromkeys(["id", "adressfname", "addressfname", "tkdname", "recordid"], "file"),
    **dict.fromkeys(["label", "dx", "class", "diagnosis"], "label"),
    **dict.fromkeys(["mmse", "convertedmmse"], "score"),
    **dict.fromkeys(["sex", "gender"], "sex"),
    **dict.fromkeys(["educ", "education"], "education"),
    "age": "age",
    "trainordev": "split",
}
CONTROL_ALIASES = dict.fromkeys(["0", "cn", "nc", "hc", "control"], "Control")
CONTROL_AND_AD_ALIASES = CONTROL_ALIASES | dict.fromkeys(["1", "ad", "probablead"], "AD")


def read_label_rows(source: CorpusSource, label_aliases: dict[str, str]) -> list[Row]:
    """Return the rows of every table with an ID column, and remove those from `source.files`.

    `label_aliases` maps normalized labels to class names.
    """
    recording_keys = {
        get_recording_key(file)
        for file in source.list_media_files()
        if is_primary_file(file) and get_suffix(file) != ".txt"
    }
    candidates = [
        file
        for file in source.files
        if get_suffix(file) in (*TABLE_SUFFIXES, ".txt")
        and get_recording_key(file) not in recording_keys
    ]
    rows, table_files = [], set()
    for file in candidates:
        try:
            table = source.read_table(file, COLUMNS_BY_HEADING)
        except MissingHeaderError:
            continue
        except CorpusFileError as error:
            source.report_file_error(file, error)
        else:
            if len(table.columns) > 1:  # A submission template has only the ID column.
                rows += table.rows
        table_files.add(file)
    source.files = [file for file in source.files if file not in table_files]
    if source.label_table:
        try:
            rows += _read_user_rows(source)
        except CorpusFileError as error:
            source.report_file_error(source.label_table, error)
    return [_normalize_row(row, label_aliases) for row in rows]


def _read_user_rows(source: CorpusSource) -> list[Row]:
    """Return the rows of the user's label table, which must contain a label or a score."""
    columns = COLUMNS_BY_HEADING
    for setting, configured_heading in source.settings.columns.items():
        if column := columns.get(setting):
            columns = {heading: name for heading, name in columns.items() if name != column}
            columns |= {normalize_heading(configured_heading): column}
    try:
        table = source.read_table(None, columns)
    except MissingHeaderError as error:
        raise CorpusFileError(
            MissingHeaderError("ID", error.actual_headings).message,
            "Name the column of recording IDs `ID`, and include `Label` or `MMSE`.",
        ) from None
    if not table.columns.keys() & {"label", "score"}:
        raise CorpusFileError(
            "The table has neither a `Label` nor an `MMSE` column, only "
            f"{format_truncated_list([*table.columns.values(), *table.ignored_headings], 12)}.",
            "Rename a column, or set corpus.columns.label or corpus.columns.mmse to its heading.",
        )
    cells = [row.cells.get(column, "") for row in table.rows for column in ("label", "score")]
    if all(map(is_missing, cells)):
        raise CorpusFileError("No row has a label or a score.", "Add them, or pass another table.")
    if table.ignored_headings and "label" not in table.columns:
        source.report_problem(
            "note",
            source.label_table or "",
            "The table has no label column, and these columns are ignored: "
            f"{format_truncated_list(table.ignored_headings, 12)}.",
            "If one contains the labels, name it `Label`.",
        )
    return table.rows


def _normalize_row(row: Row, label_aliases: dict[str, str]) -> Row:
    reference = row.cells["file"]
    cells = row.cells | {"file": get_stem(reference) if get_file_kind(reference) else reference}
    if "label" in cells:
        # Separators are removed only after letters, so that -1 and 1 remain distinct.
        alias = re.sub(r"(?<=[a-z])[\W_]+", "", normalize_label(cells["label"]))
        cells["label"] = label_aliases.get(alias, cells["label"])
    return replace(row, cells=cells)


def parse_split(path: str) -> dict[str, str]:
    """Return the `split` cell from the innermost train or test directory. The default is train."""
    splits = re.findall(r"(?:^|[-_/])(train|test)(?=(?:[-_][^/]*)?/)", path.lower())
    return {"split": splits[-1] if splits else "train"}
