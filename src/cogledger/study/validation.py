"""Validating a table against its schema with Great Expectations."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from cogledger.core.errors import UserError, format_truncated_list
from cogledger.core.hashing import hash_values
from cogledger.core.store import Store
from cogledger.study.schemas.columns import Schema


def check_table(store: Store, schema: Schema, table: pd.DataFrame, content: bytes) -> list[str]:
    """Return the expectations that `table` meets. Raises UserError if it fails any.

    Importing Great Expectations takes seconds, so a pass is cached under the hash of `content`.
    """
    key = hash_values(repr(schema.columns), schema.key, content, Path(__file__).read_bytes())
    if cached := store.get("checks", key):
        return json.loads(cached)
    results = _run_expectations(schema, table)
    failures = [
        _format_expectation(result)
        + _format_rows(schema, table, result.result.get("partial_unexpected_index_list", []))
        for result in results
        if not result.success
    ]
    if failures:
        raise _create_error(schema, failures)
    expectations = sorted(map(_format_expectation, results))
    store.put("checks", key, json.dumps(expectations).encode(), speakers=())
    return expectations


def check_call_references(schema: Schema, table: pd.DataFrame, call_ids: set[str]) -> None:
    """Raise UserError if the column `call` has an id that is not in `call_ids`."""
    referenced = table["call"].dropna()
    if len(row_indices := referenced.index[~referenced.isin(call_ids)]):
        rows = _format_rows(schema, table, row_indices)
        raise _create_error(schema, [f"call: is in {schema.calls}{rows}"])


def _run_expectations(schema: Schema, table: pd.DataFrame) -> list[Any]:
    import great_expectations as gx

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    # The uniqueness check fails on unhashable cells, so a vector is represented by its length.
    vectors = [c.name for c in schema.columns if c.type == "object" and c.name in table]
    scalars = table.assign(**{name: table[name].map(len, na_action="ignore") for name in vectors})
    batch = context.data_sources.pandas_default.read_dataframe(scalars.reset_index(drop=True))
    expectations = list(_create_expectations(gx.expectations, schema, table))
    suite = gx.ExpectationSuite(schema.name, expectations)
    return batch.validate(suite, result_format="SUMMARY").results


def _create_expectations(gxe: Any, schema: Schema, table: pd.DataFrame) -> Iterator[Any]:
    # Row checks pass on an empty table, and range and pattern checks pass on a null.
    yield gxe.ExpectTableRowCountToBeBetween(min_value=1)
    if len(schema.key) == 1 and schema.key[0] in table:
        yield gxe.ExpectColumnValuesToBeUnique(column=schema.key[0])
    elif set(schema.key) <= set(table):
        yield gxe.ExpectCompoundColumnsToBeUnique(column_list=list(schema.key))
    for column in schema.columns:
        yield gxe.ExpectColumnToExist(column=column.name)
        if column.name not in table:
            continue
        if not column.optional:
            yield gxe.ExpectColumnValuesToNotBeNull(column=column.name)
        if column.between:
            low, high = column.between
            yield gxe.ExpectColumnValuesToBeBetween(
                column=column.name, min_value=low, max_value=high
            )
        if column.pattern:
            yield gxe.ExpectColumnValuesToMatchRegex(column=column.name, regex=column.pattern)


def _format_expectation(result: Any) -> str:
    arguments = result.expectation_config.kwargs
    subject = arguments.get("column") or ", ".join(arguments.get("column_list", ["table"]))
    limits = [f"{k}={arguments[k]}" for k in ("min_value", "max_value", "regex") if k in arguments]
    return " ".join([f"{subject}:", result.expectation_config.type.replace("_", " "), *limits])


def _format_rows(schema: Schema, table: pd.DataFrame, row_indices: Iterable[int]) -> str:
    keys = table[[name for name in schema.key if name in table]]
    rows = [f"{index + 1} ({' '.join(map(str, keys.iloc[index]))})" for index in row_indices]
    return f". Failed in row {format_truncated_list(rows)}" if rows else ""


def _create_error(schema: Schema, failures: list[str]) -> UserError:
    return UserError(
        f"The table {schema.name} ({schema.path}) failed its checks:\n"
        + "".join(f"  {failure}\n" for failure in failures)
        + "Correct these rows in data/raw. If the table itself was altered, "
        "restore it with `dvc repro --force`."
    )
