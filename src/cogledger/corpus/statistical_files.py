"""Reading SPSS and Stata data files, whose cells are codes that may have value labels."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cogledger.corpus.cell_text import clean_line, clean_text
from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.grids import MAX_ROWS, Grid, check_table_size
from cogledger.corpus.missing_values import is_missing

PROGRAMS_BY_SUFFIX = {".sav": "SPSS", ".zsav": "SPSS", ".dta": "Stata"}
# Stata's formats before 118 do not record their encoding.
UNICODE_STATA_HEADER = re.compile(rb"<stata_dta><header><release>1(1[89]|2\d)")
TEXT_COLUMNS = {"file", "label", "sex", "site", "split", "participant", "written", "reason"}

ValueLabels = dict[str, str]  # code -> label


def read_statistical_file(path: Path, encoding: str | None) -> tuple[Grid, dict[str, ValueLabels]]:
    """Return the codes, with the variable names as line 0, and each variable's value labels.

    System, user-defined and extended missing values are empty cells.

    Args:
        path: A file with a suffix in `PROGRAMS_BY_SUFFIX`.
        encoding: The encoding of an old Stata file. The default is Windows-1252.

    Raises:
        CorpusFileError: The file is invalid, or exceeds a size limit.
    """
    import pyreadstat

    program = PROGRAMS_BY_SUFFIX[path.suffix.lower()]
    read_file: Any = pyreadstat.read_sav if program == "SPSS" else pyreadstat.read_dta
    with path.open("rb") as file:
        if program == "SPSS" or UNICODE_STATA_HEADER.match(file.read(40)):
            encoding = None
    options = {"encoding": encoding, "output_format": "dict"}
    try:
        metadata = read_file(path, metadataonly=True, **options)[1]
        # A file may omit its number of rows.
        row_count, column_count = metadata.number_rows or 0, metadata.number_columns
        check_table_size("The table", row_count, column_count, row_count * column_count)
        variables, metadata = read_file(path, row_limit=MAX_ROWS + 1, **options)
        return _build_grid(variables, metadata)
    except CorpusFileError:
        raise
    except Exception as error:  # pyreadstat also propagates decoding and overflow errors.
        raise CorpusFileError(
            f"The file is not a valid {program} data file ({clean_line(str(error))[:200]}).",
            f"Save it again from {program}, or as CSV.",
        ) from None


def _build_grid(
    variables: dict[str, list[object]], metadata: Any
) -> tuple[Grid, dict[str, ValueLabels]]:
    columns, value_labels = [], {}
    for name, values in variables.items():
        check_table_size("The table", len(values), len(variables), 0)
        formats = metadata.readstat_variable_types[name], metadata.original_variable_types[name]
        columns.append([_format_value(value, *formats) for value in values])
        value_labels[clean_line(name)] = {
            _format_value(code, *formats): clean_line(label)
            for code, label in metadata.variable_value_labels.get(name, {}).items()
        }
    cases = enumerate(map(list, zip(*columns, strict=True)), 1)
    return [(0, list(value_labels)), *(case for case in cases if any(case[1]))], value_labels


def apply_value_labels(
    column: str, codes: list[str], labels: Mapping[str, str], is_numeric: bool
) -> list[str]:
    """Return the cells of `column`: value labels where they are the data, and otherwise `codes`.

    Args:
        column: The canonical column name.
        codes: The variable's values.
        labels: The label of each code that has one.
        is_numeric: Whether the column must hold numbers, as a score does.
    """
    if column in TEXT_COLUMNS and not is_numeric:
        return [code and (labels.get(code) or code) for code in codes]
    codes = ["" if labels.get(code) and is_missing(labels[code]) else code for code in codes]
    # Stata's `encode` labels each code with the original text. The codes of named visits, such as
    # Baseline and Follow-up, give their order.
    pattern = r"[+-]?[\d.,]+" if is_numeric else r".*\d.*" if column == "visit" else ".+"
    if all(re.fullmatch(pattern, labels.get(code, "")) for code in set(codes) - {""}):
        return [code and labels[code] for code in codes]
    return codes


def _format_value(value: object, storage_type: str, display_format: str | None) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, int | float) and float(value).is_integer():
        padding = re.fullmatch(r"N(\d+)(?:\.0)?|%0(\d\d?)\.0f", display_format or "")
        return str(int(value)).zfill(int(padding[1] or padding[2]) if padding else 0)
    if isinstance(value, float) and storage_type == "float":
        return f"{value:.7g}"  # Single precision stores 21.3 as 21.299999.
    return clean_text(value) if isinstance(value, str) else str(value).removesuffix(" 00:00:00")
