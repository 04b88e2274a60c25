"""Every table that the pipeline writes is rejected when it violates its schema."""

import pandas as pd
import pytest

import cogledger
from cogledger.catalog.tables import SCHEMAS
from cogledger.study.study import find_study
from cogledger.study.tables import read_table

PARQUET_SCHEMAS = {schema.name: schema for schema in SCHEMAS if schema.path.endswith(".parquet")}
# By path prefix, a stage that reads the table. The first match applies.
READER_STAGES = {
    "data/corpus/recordings": "listen",
    "data/corpus/transcripts": "listen",
    "data/corpus/visits": "rewrite",
    "data/corpus/confounders": "control",
    "data/text": "annotate",
    "data/synthetic": "embed",
    "data/audio/segments": "fusion",
    "data/embeddings/synthetic": "augmentation",
    "data/embeddings/real/perplexity": "ensemble",
    "data": "baseline",
}


def generate_invalid_tables(table, schema):
    """Yield invalid versions of `table`, each with a pattern that its error must match."""
    key = schema.key[0]
    yield table[:0], "row count"
    yield table.drop(columns=key), f"{key}: expect column to exist"
    with_null = table.assign(**{key: table[key].mask(table.index == 1)})
    yield with_null, f"{key}: .* null. Failed in row 2"
    yield pd.concat([table, table[:1]]), "to be unique"
    if bounded := [c.name for c in schema.columns if c.between and c.type != "object"]:
        yield table.assign(**{bounded[0]: -(10**13)}), f"{bounded[0]}: .* between"
    if schema.calls:
        yield table.assign(call="0" * 24), "call: is in"


@pytest.mark.parametrize("name", PARQUET_SCHEMAS)
def test_each_violation_of_each_table_is_rejected(study, name):
    schema = PARQUET_SCHEMAS[name]
    path = study.directory / schema.path
    for table, pattern in generate_invalid_tables(pd.read_parquet(path), schema):
        table.to_parquet(path)
        with pytest.raises(cogledger.UserError, match=f"(?s)The table {name} .*{pattern}"):
            read_table(find_study(study.directory), schema)


@pytest.mark.slow
@pytest.mark.parametrize("name", PARQUET_SCHEMAS)
def test_an_empty_table_stops_the_stage_that_reads_it(study, name):
    path = PARQUET_SCHEMAS[name].path
    stage = next(stage for prefix, stage in READER_STAGES.items() if path.startswith(prefix))
    pd.read_parquet(study.directory / path)[:0].to_parquet(study.directory / path)
    output = study("dvc", "repro", "--single-item", stage, expect_failure=True)
    assert f"The table {name} " in output
