"""Rewrites, and the embeddings of real and rewritten text."""

from cogledger.study.schemas.columns import CALL_ID, HASH, NUMBER, SPEAKER, VISIT, Column, Schema

REWRITES = Schema(
    "rewrites",
    "data/synthetic/rewrites.parquet",
    "an accepted rewrite",
    ("speaker", "style"),
    (
        SPEAKER,
        VISIT,
        Column("style", "str", "Its name in prompts/rewrite.yaml"),
        Column("text", "str", "The reply", pattern=r"\S"),
        Column("call", "str", "The id of the call that produced it", pattern=CALL_ID),
    ),
    "data/llm/rewrite/calls.jsonl",
)


def _create_vectors_schema(name: str, path: str, row: str) -> Schema:
    columns = (
        Column("text", "str", "A hash of the text", pattern=HASH),
        Column("encoder", "str", "A hash of the model's revision and of the code"),
        Column("vector", "object", "The model's output"),
        Column("norm", "float64", "The vector's Euclidean norm", between=(1e-9, NUMBER[1])),
    )
    return Schema(name, f"data/embeddings/{path}.parquet", row, ("text",), columns)


SYNTHETIC_VECTORS = _create_vectors_schema(
    "rewrite vectors", "synthetic/embedding", "a distinct rewrite"
)


def get_vectors_schema(input_name: str) -> Schema:
    """Return the schema of the vectors behind an input that has an encoder, such as "bert"."""
    row = "a distinct text of the corpus"
    return _create_vectors_schema(f"{input_name} vectors", f"real/{input_name}", row)
