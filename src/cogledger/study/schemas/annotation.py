"""Annotated sentences, and the discourse features of each visit."""

from dataclasses import replace
from typing import TypedDict

from cogledger.study.schemas.columns import (
    CALL_ID,
    HASH,
    POSITION,
    RECORDING,
    SPEAKER,
    VISIT,
    Column,
    Schema,
)
from cogledger.study.schemas.sentence_fields import CHOICES

ANNOTATION_METADATA_PATH = "data/annotations/about.json"


class AnnotationMetadata(TypedDict):
    """The feature `names`, the LLM's `snapshots`, and the call that drafted the taxonomy."""

    backend: str | None
    names: list[str]
    snapshots: list[str]
    taxonomy_call: str | None


def _create_choice_column(name: str, meaning: str, optional: bool = False) -> Column:
    return Column(name, "str", meaning, optional, pattern=f"^(?:{'|'.join(CHOICES[name])})$")


SENTENCES = Schema(
    "sentences",
    "data/annotations/sentences.parquet",
    "an annotated utterance",
    ("recording", "position"),
    (
        RECORDING,
        POSITION,
        SPEAKER,
        VISIT,
        Column("cluster", "str", "C1 and up; the last is the meta cluster", pattern=r"^C[1-9]\d*$"),
        Column("topic", "str", "One of that cluster's topics", pattern=r"\S"),
        _create_choice_column("confidence", "Confidence in the topic"),
        _create_choice_column("completeness", "Completeness of the thought", optional=True),
        _create_choice_column("relevance", "Relevance to the task"),
        Column("grammaticality", "Int64", "Higher is better", optional=True, between=(1, 7)),
        Column("fluency", "Int64", "Higher is better", between=(1, 7)),
        _create_choice_column("integration_type", "Whether it links clusters"),
        _create_choice_column("relationship_type", "The link that it states", optional=True),
        Column(
            "semantic_distance",
            "Int64",
            "Distance from the previous sentence's cluster",
            optional=True,
            between=(1, 3),
        ),
        Column(
            "call", "str", "The id of the call that produced it", optional=True, pattern=CALL_ID
        ),
        Column(
            "key",
            "str",
            "The cache key of the embedding back end's result",
            optional=True,
            pattern=HASH,
        ),
    ),
    "data/llm/annotate/calls.jsonl",
)
DISCOURSE = Schema(
    "discourse features",
    "data/annotations/features.parquet",
    "a visit with a transcript",
    ("speaker", "visit"),
    (
        SPEAKER,
        VISIT,
        Column(
            "features",
            "object",
            "In the order of `names` in about.json; NaN is missing",
            between=(1, None),
        ),
        Column("calls", "object", "The ids of the accepted calls behind them"),
    ),
)


def get_sentences_schema(backend: str) -> Schema:
    """Return SENTENCES with the columns that `backend` must fill marked as required."""
    required = {
        "llm": ("completeness", "grammaticality", "relationship_type", "call"),
        "embedding": ("key",),
    }[backend]
    columns = [replace(c, optional=False) if c.name in required else c for c in SENTENCES.columns]
    return replace(SENTENCES, columns=tuple(columns))
