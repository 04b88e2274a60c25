"""CSV files in which a spreadsheet evaluates no cell, and reading their exact values back.

Text that would be a formula gets a leading apostrophe. So does such text that already has
apostrophes, which makes the escaping reversible.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO, StringIO
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# East Asian versions of Excel accept the full-width signs too.
FORMULA_PATTERN = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r])")
NUMBER_PATTERN = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def format_csv_rows(rows: Iterable[Iterable[object]]) -> str:
    """Return `rows` as CSV with CRLF line endings."""
    csv.writer(buffer := StringIO()).writerows(map(_escape_formula, row) for row in rows)
    return buffer.getvalue()


def encode_csv_table(table: pd.DataFrame) -> bytes:
    """Return `table` as UTF-8 CSV with LF line endings, without its index."""
    return _map_text(table, _escape_formula).to_csv(index=False, lineterminator="\n").encode()


def parse_csv_column(content: bytes, name: str) -> Iterator[str]:
    """Yield the text of the column `name`, without importing pandas."""
    for row in csv.DictReader(StringIO(content.decode(), newline="")):
        yield _unescape_formula(row[name])


def parse_csv_table(content: bytes, **options: Any) -> pd.DataFrame:
    """Return the table in `content`. `options` are those of `pandas.read_csv`."""
    import pandas as pd

    table = pd.read_csv(BytesIO(content), keep_default_na=False, **options)
    return _map_text(table, _unescape_formula) if b"'" in content else table


def _map_text(table: pd.DataFrame, function: Callable[[Any], Any]) -> pd.DataFrame:
    """Return a copy of `table` with `function` applied to its headings and text cells."""
    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        # Only affected columns are replaced, since `map` would infer a new dtype.
        if any(function(cell) is not cell for cell in table[name].tolist()):
            table[name] = table[name].map(function)
    return table.rename(columns=function)


def _is_formula(text: str) -> bool:
    return bool(FORMULA_PATTERN.match(text)) and not NUMBER_PATTERN.fullmatch(text)


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _is_formula(cell) else cell


def _unescape_formula(cell: Any) -> Any:
    is_escaped = isinstance(cell, str) and cell.startswith("'") and _is_formula(cell[1:])
    return cell[1:] if is_escaped else cell
