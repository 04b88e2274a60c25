"""The outputs of the listen stage."""

from dataclasses import replace
from typing import Literal, NotRequired, TypedDict, get_args

from cogledger.study.schemas.columns import (
    NUMBER,
    POSITION,
    RECORDING,
    SPEAKER,
    VISIT,
    Column,
    Schema,
)
from cogledger.study.schemas.corpus import TRANSCRIPTS

TEXT_METADATA_PATH = "data/text/about.json"
TranscriptSource = Literal["manual", "asr"]
# How the participant's turns were found. `setting` is `corpus.speakers: single`.
TurnBasis = Literal[
    "time marks",
    "turn file",
    "setting",
    "one voice",
    "own channel",
    "recurring examiner",
    "speaking time",
]
GIVEN_BASES = ("time marks", "turn file")
TWO_VOICE_BASES = ("own channel", "recurring examiner", "speaking time")
# In data/audio, and in data/text if Whisper wrote the text.
ROLE_MODEL_FILE = "roles.json"


class TextMetadata(TypedDict):
    """The source of the utterances, with Whisper's model and revision if it is ASR."""

    source: TranscriptSource | None
    whisper: NotRequired[dict[str, str | None]]


UTTERANCES = replace(
    TRANSCRIPTS,
    name="utterances",
    path="data/text/utterances.parquet",
    row="an utterance that models read: all from the corpus's transcripts, or all from Whisper",
)
TURNS = Schema(
    "turns",
    "data/audio/turns.parquet",
    "an interval in which the participant or somebody else speaks",
    ("recording", "position"),
    (
        RECORDING,
        POSITION,
        SPEAKER,
        VISIT,
        Column("role", "str", "`participant` or `examiner`", pattern="^(?:participant|examiner)$"),
        Column("start_ms", "Int64", "Its start in the recording", between=(0, None)),
        Column("end_ms", "Int64", "Its end in the recording", between=(0, None)),
        Column(
            "basis",
            "str",
            "How the recording's participant was identified",
            pattern=f"^(?:{'|'.join(get_args(TurnBasis))})$",
        ),
    ),
)
SEGMENTS = Schema(
    "segments",
    "data/audio/segments.parquet",
    "a segment of a participant's speech, with its Whisper frames",
    ("recording", "position"),
    (
        RECORDING,
        POSITION,
        SPEAKER,
        VISIT,
        Column("start_ms", "Int64", "Its start in the recording", between=(0, None)),
        Column("end_ms", "Int64", "Its end in the recording", between=(0, None)),
        Column("file", "str", "In data/audio/frames", pattern=r"^[0-9a-f]+\.npy$"),
        Column("first", "Int64", "Its first row in that file", between=(0, None)),
        Column("frames", "Int64", "Its number of rows", between=(1, None)),
    ),
)
SOUNDS = Schema(
    "sounds",
    "data/audio/sounds.parquet",
    "a recording with audio",
    ("recording",),
    (
        RECORDING,
        SPEAKER,
        VISIT,
        Column(
            "speech_s", "float64", "Seconds of the participant's speech", between=(0, NUMBER[1])
        ),
        Column("mean_frame", "object", "The mean of its Whisper frames", optional=True),
        Column("timing", "object", "Measures of the participant's pauses and rate", optional=True),
        Column("background", "object", "The spectrum while nobody speaks", optional=True),
    ),
)
