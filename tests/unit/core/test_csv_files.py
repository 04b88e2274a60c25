import csv
from io import StringIO

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogledger.core.csv_files import (
    encode_csv_table,
    format_csv_rows,
    parse_csv_column,
    parse_csv_table,
)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\rx", " =1", "＝1"])
def test_formula_is_escaped_in_cells_and_headings(text):
    content = encode_csv_table(pd.DataFrame({text: [text]})).decode()
    for written in (content, format_csv_rows([[text], [text]])):
        assert list(csv.reader(StringIO(written, newline=""))) == [[f"'{text}"]] * 2


def test_ordinary_table_keeps_its_bytes():
    table = pd.DataFrame(
        {"id": ["-3", "o'b", "'a"], "x": [-1.5, None, -2e-9], "mixed": [1, None, "a-b"]}
    )
    assert encode_csv_table(table) == table.to_csv(index=False, lineterminator="\n").encode()


def test_unescaped_formula_of_an_earlier_run_is_read_as_written():
    assert parse_csv_table(b"id,x\n=a,-1\no'b,2\n").to_dict("list") == {
        "id": ["=a", "o'b"],
        "x": [-1, 2],
    }


@settings(max_examples=40)
@given(st.lists(st.text("'=+-@\t\r\n\", a1", min_size=1, max_size=4), min_size=1, max_size=8))
def test_ids_are_read_back_exactly(ids):
    table = pd.DataFrame({"score": -1.5, "id": ids, "=heading": 0})
    content = encode_csv_table(table)
    assert parse_csv_table(content, dtype={"id": "str"}).equals(table)
    assert list(parse_csv_column(content, "id")) == ids
