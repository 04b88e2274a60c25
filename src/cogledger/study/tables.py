"""Reading and writing a study's tables. Each is validated on both occasions."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cogledger.core.errors import UserError
from cogledger.study.schemas.columns import Schema
from cogledger.study.study import Study
from cogledger.study.validation import check_call_references, check_table


def build_table(schema: Schema, rows: Any) -> pd.DataFrame:
    """Return `rows`, in any form that DataFrame accepts, with the schema's columns and types."""
    dtypes = {column.name: column.type for column in schema.columns}
    return pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)


def write_table(study: Study, schema: Schema, rows: Any, output_directory: Path) -> None:
    """Validate `rows` and write them into `output_directory`. Raises UserError if invalid."""
    table = build_table(schema, rows)
    content = table.to_parquet(index=False)
    check_table(study.store, schema, table, content)
    (output_directory / Path(schema.path).name).write_bytes(content)


def read_table(study: Study, schema: Schema) -> pd.DataFrame:
    """Return the study's table. Raises UserError if it is missing, unreadable or invalid."""
    try:
        content = (study.root / schema.path).read_bytes()
        table = parse_table(content).reset_index(drop=True)
    except (OSError, ValueError) as error:
        raise UserError(f"{schema.path} cannot be read. Run `dvc repro`.\n{error}") from None
    check_table(study.store, schema, table, content)
    if schema.calls and table["call"].notna().any():
        check_call_references(schema, table, _read_call_ids(study.root / schema.calls))
    return table


def find_table(study: Study, schema: Schema) -> pd.DataFrame | None:
    """Like `read_table`, but return None if the file is absent: stages write no empty table."""
    return read_table(study, schema) if (study.root / schema.path).exists() else None


def parse_table(content: bytes) -> pd.DataFrame:
    """Return the table in the Parquet `content`, without validation."""
    # `pd.read_parquet` leaves threads running, which can abort a process that exits soon after.
    file = pq.ParquetFile(pa.BufferReader(content), pre_buffer=False)
    return file.read(use_threads=False).to_pandas(use_threads=False)


def _read_call_ids(path: Path) -> set[str]:
    """Prompts make the file slow to parse. The pattern cannot match in text, which is escaped."""
    return set(re.findall(r'"id": "(\w+)"', path.read_text("utf-8")))
