import json
import subprocess
import sys

import pandas as pd
import pytest

from cogledger.core.errors import UserError
from cogledger.study.schemas.synthetic import REWRITES
from cogledger.study.study import Study
from cogledger.study.tables import read_table, write_table

VALID = pd.DataFrame(
    {"speaker": ["a", "b"], "visit": "1", "style": "calm", "text": "hello", "call": "0" * 24}
)


@pytest.fixture
def study(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    return Study(tmp_path, tmp_path)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (VALID[:0], "table: expect table row count"),
        (VALID.drop(columns="speaker"), "speaker: expect column to exist"),
        (VALID.assign(call=["0" * 24, None]), r"call: .* not be null. Failed in row 2 \(b calm\)"),
        (VALID.assign(call=["0" * 24, "1" * 24]), r"call: is in .*calls.jsonl. Failed in row 2"),
        (VALID.assign(text=[" ", "hello"]), r"text: .* row 1 \(a calm\)"),
        (VALID.assign(speaker="a"), "speaker, style: expect compound columns to be unique"),
    ],
    ids=["empty", "missing column", "null call", "unknown call", "blank", "duplicate key"],
)
def test_reading_an_invalid_table_raises(study, table, message):
    with (
        study.open_output("data/llm/rewrite") as calls_directory,
        study.open_output("data/synthetic") as output_directory,
    ):
        (calls_directory / "calls.jsonl").write_text(json.dumps({"id": "0" * 24}))
        write_table(study, REWRITES, VALID, output_directory)
    assert read_table(study, REWRITES).equals(VALID)
    table.to_parquet(study.root / REWRITES.path)
    with pytest.raises(UserError, match=rf"(?s)The table rewrites.*{message}"):
        read_table(study, REWRITES)


def test_writing_an_invalid_table_leaves_no_file(study):
    with pytest.raises(UserError), study.open_output("data/synthetic") as output_directory:
        write_table(study, REWRITES, VALID.assign(call="nonsense"), output_directory)
    assert list((study.root / "data").iterdir()) == []


def test_parsing_a_table_starts_no_thread():
    script = """import sys, psutil
from cogledger.study.tables import parse_table
before = psutil.Process().num_threads()
print(len(parse_table(sys.stdin.buffer.read())), psutil.Process().num_threads() - before)"""
    output = subprocess.check_output([sys.executable, "-c", script], input=VALID.to_parquet())
    assert output.split() == [b"2", b"0"]
