"""A table of the user's own features, as an input."""

from pathlib import Path

import numpy as np
import pandas as pd

from cogledger.catalog.inputs import USER_TABLE_PREFIX
from cogledger.core.errors import UserError, format_truncated_list
from cogledger.corpus.cells import MISSING_VALUES, parse_number
from cogledger.corpus.files import CorpusFileError, get_recording_key
from cogledger.corpus.spellings import normalize_category, normalize_id
from cogledger.corpus.tables import MissingHeaderError, Table, read_table
from cogledger.inputs.cohort import VISIT_KEY, Cohort, LoadedInput, MissingInputError
from cogledger.study.schemas.corpus import EXTERNAL_DIRECTORY, RECORDINGS, format_external_id
from cogledger.study.settings.corpus import CorpusParams

TARGET_COLUMNS = {"label", "score", "mmse", "moca", "hds"}
KEY_NORMALIZERS = {"file": get_recording_key, "speaker": normalize_id, "visit": normalize_category}


class _IdentityColumnMap(dict[str, str]):
    """Accepts every heading as a column of that name."""

    def get(self, heading: str) -> str:  # type: ignore[override]
        return "file" if heading == "recording" else heading


def load_user_table(
    cohort: Cohort, study_root: Path, path: str, settings: CorpusParams
) -> LoadedInput:
    """Return the features in the table at `path`, which is relative to `study_root`.

    Its rows are keyed by file, by speaker, or by speaker and visit. A visit's files are averaged.
    An external corpus has its own table, at the same path in its directory.

    Raises:
        MissingInputError: An external corpus has no such table.
        UserError: The table is unreadable, has a target column or a non-numeric cell, or lacks
            a row for one of the cohort's recordings.
    """
    if cohort.corpus:
        path = path.replace(USER_TABLE_PREFIX, f"{EXTERNAL_DIRECTORY}/{cohort.corpus}/", 1)
        if not (study_root / path).is_file():
            raise MissingInputError(f"the table {path}")
    table = _read_user_table(study_root / path, path, settings)
    if leaked := TARGET_COLUMNS & set(table.columns):
        raise UserError(f"{path} has a `{min(leaked)}` column, which leaks the target. Remove it.")
    keys = ["file"] if "file" in table.columns else [k for k in VISIT_KEY if k in table.columns]
    names = [name for name in table.columns if name not in ("file", *VISIT_KEY)]
    if not names:
        raise UserError(f"{path} has no column of features. Add some beside `{keys[0]}`.")
    rows: dict[tuple[str, ...], list[float]] = {}
    for row in table.rows:
        key = tuple(KEY_NORMALIZERS[k](row.cells[k]) for k in keys)
        if key in rows or row.overflows:
            reason = "has more cells than the header" if row.overflows else "repeats an earlier one"
            raise UserError(f"{path}: the row on line {row.line} {reason}. Correct it.")
        rows[key] = [_parse_cell(row.cells[n], f"{path}, line {row.line}, {n}") for n in names]

    recordings = cohort.require_table(RECORDINGS).merge(cohort.visits[VISIT_KEY])
    prefix = format_external_id(cohort.corpus, "") if cohort.corpus else ""
    own_ids = recordings.assign(
        file=recordings["recording"].str.removeprefix(prefix).map(get_recording_key),
        speaker=recordings["speaker"].str.removeprefix(prefix).map(normalize_id),
        visit=recordings["visit"].map(normalize_category),
    )
    recording_keys = list(map(tuple, own_ids[keys].values))
    if missing := [" ".join(key) for key in dict.fromkeys(recording_keys) if key not in rows]:
        raise UserError(
            f"{path} has no row for {format_truncated_list(missing)}. "
            "Add one, with empty cells for missing values."
        )
    features = pd.DataFrame([rows[key] for key in recording_keys], columns=names)
    means = features.groupby([recordings[name] for name in VISIT_KEY]).mean().reset_index()
    return LoadedInput(cohort.align_table(means)[names])


def _read_user_table(file: Path, display_name: str, settings: CorpusParams) -> Table:
    if not file.is_file():
        raise UserError(
            f"params.yaml: custom names the table {display_name}, which does not exist."
        )
    for key_column in ("file", "speaker"):
        try:
            columns = _IdentityColumnMap()
            return read_table(file, display_name, columns, key_column, settings, KEY_NORMALIZERS)
        except MissingHeaderError:
            continue
        except CorpusFileError as error:
            raise UserError(f"{display_name}: {error}") from None
    raise UserError(f"{display_name} has neither a `file` nor a `speaker` column. Add one.")


def _parse_cell(cell: str, location: str) -> float:
    try:
        return np.nan if cell.casefold() in MISSING_VALUES else parse_number(cell)
    except ValueError as error:
        raise UserError(
            f"{location}: `{cell}` {error}. Correct it, or remove the column."
        ) from None
