"""The corpus as read. Speech and speaker metadata are in separate tables."""

from dataclasses import replace
from typing import NotRequired, TypedDict

from cogledger.study.schemas.columns import (
    HASH,
    LANGUAGE,
    NUMBER,
    POSITION,
    RECORDING,
    SPEAKER,
    VISIT,
    Column,
    Schema,
)

CORPUS_METADATA_PATH = "data/corpus/about.json"
EXTERNAL_DIRECTORY = "data/external"
EXTERNAL_EXCLUSIONS_PATH = "data/corpus/external-excluded.csv"


def format_external_id(corpus_name: str, own_id: str) -> str:
    """Return a speaker's or a recording's id in the study, given its id in an external corpus."""
    return f"{corpus_name}/{own_id}"


class CorpusMetadata(TypedDict):
    """`scale` is "mmse", "moca", "hds" or "score". `external` names the external corpora."""

    layout: str
    scale: str
    synthetic: bool
    external: NotRequired[list[str]]


RECORDINGS = Schema(
    "recordings",
    "data/corpus/recordings.parquet",
    "a recording",
    ("recording",),
    (
        RECORDING,
        SPEAKER,
        VISIT,
        Column("corpus", "str", "The external corpus that it is from", optional=True),
        LANGUAGE,
        Column("transcript", "str", "Its path from data/raw", optional=True),
        Column("audio", "str", "Its path from data/raw", optional=True),
        Column("audio_hash", "str", "SHA-256 of that file", optional=True, pattern=HASH),
        Column(
            "duration_s",
            "float64",
            "The audio's duration in seconds",
            optional=True,
            between=(0, None),
        ),
        Column("sample_rate", "Int64", "The audio's, in Hz", optional=True, between=(1, None)),
        Column("codec", "str", "The audio's, as FFmpeg names it", optional=True),
        Column("channel", "str", "The channel or track that is read", optional=True),
        Column("turns", "object", "When the participant speaks, as pairs of ms, if known"),
        Column("examiner_turns", "object", "When others speak, by a turn file", optional=True),
        Column(
            "timed_share",
            "float64",
            "The share of the participant's text that has time marks",
            optional=True,
            between=(0, 1),
        ),
        Column("examiner", "str", "What the examiner says", optional=True),
    ),
)
TRANSCRIPTS = Schema(
    "transcripts",
    "data/corpus/transcripts/utterances.parquet",
    "an utterance of a participant, as the corpus's own transcript has it",
    ("recording", "position"),
    (
        RECORDING,
        POSITION,
        SPEAKER,
        VISIT,
        LANGUAGE,
        Column("verbatim", "str", "The text as spoken", pattern=r"\S"),
        Column("clean", "str", "The text without disfluencies; empty if it was all fillers"),
        Column("start_ms", "Int64", "Its start time", optional=True, between=(0, None)),
        Column("end_ms", "Int64", "Its end time", optional=True, between=(0, None)),
    ),
)
VISITS = Schema(
    "visits",
    "data/corpus/visits.parquet",
    "a visit, the unit of prediction",
    ("speaker", "visit"),
    (
        SPEAKER,
        VISIT,
        Column("label", "str", "As the corpus gives it", optional=True),
        Column("score", "float64", "The cognitive score", optional=True, between=NUMBER),
        Column("split", "str", "`train` or `test`", pattern="^(?:train|test)$"),
        Column("age", "float64", "In years", optional=True, between=(0, 125)),
        Column("sex", "str", "`female` or `male`", optional=True, pattern="^(?:female|male)$"),
        Column("education", "float64", "In years", optional=True, between=(0, None)),
        Column("site", "str", "Where it was recorded", optional=True),
        Column("written", "str", "The written answer", optional=True),
        Column("anchor", "bool", "Whether augmentation starts from this visit"),
    ),
)
EXTERNAL_VISITS = replace(
    VISITS,
    name="external-visits",
    path="data/corpus/external-visits.parquet",
    row="a visit of an external corpus, whose speaker is `NAME/ID`",
    columns=(
        Column("corpus", "str", "The external corpus"),
        *(column for column in VISITS.columns if column.name not in ("split", "written", "anchor")),
    ),
)
CONFOUNDERS = Schema(
    "confounders",
    "data/corpus/confounders.parquet",
    "a visit's value in a column that `corpus.confounders` names",
    ("speaker", "visit", "name"),
    (
        SPEAKER,
        VISIT,
        Column("name", "str", "The column"),
        Column("number", "float64", "A numeric column's value", optional=True, between=NUMBER),
        Column("category", "str", "A categorical column's value", optional=True),
    ),
)
