"""Every table, in the order in which the pipeline writes them."""

from cogledger.catalog.inputs import ENCODER_FUNCTIONS
from cogledger.study.schemas.annotation import DISCOURSE, SENTENCES
from cogledger.study.schemas.corpus import (
    CONFOUNDERS,
    EXTERNAL_VISITS,
    RECORDINGS,
    TRANSCRIPTS,
    VISITS,
)
from cogledger.study.schemas.evaluation import FOLDS, PREDICTIONS
from cogledger.study.schemas.speech import SEGMENTS, SOUNDS, TURNS, UTTERANCES
from cogledger.study.schemas.synthetic import REWRITES, SYNTHETIC_VECTORS, get_vectors_schema

SCHEMAS = (
    *(RECORDINGS, TRANSCRIPTS, VISITS, EXTERNAL_VISITS, CONFOUNDERS, FOLDS),
    *(UTTERANCES, TURNS, SEGMENTS, SOUNDS, SENTENCES, DISCOURSE),
    *(REWRITES, *map(get_vectors_schema, ENCODER_FUNCTIONS), SYNTHETIC_VECTORS, PREDICTIONS),
)
