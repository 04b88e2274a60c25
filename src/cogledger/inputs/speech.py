"""Inputs from the participant's speech."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cogledger.core.hashing import hash_values
from cogledger.evaluation.contract import Segment
from cogledger.evaluation.lineage import CallOrigin
from cogledger.features.measures import compute_text_measures
from cogledger.inputs.cohort import (
    AUDIO_REQUIREMENT,
    VISIT_KEY,
    Cohort,
    LoadedInput,
)
from cogledger.study.schemas.annotation import DISCOURSE, SENTENCES
from cogledger.study.schemas.speech import SEGMENTS, UTTERANCES
from cogledger.study.schemas.synthetic import get_vectors_schema

TAXONOMY_REQUIREMENT = (
    "a taxonomy: set `task` to cookie-theft, cinderella, or one from `cogledger taxonomy`"
)


def load_text(cohort: Cohort) -> LoadedInput:
    """Return each visit's transcript as one string."""
    return LoadedInput(cohort.texts["text"].to_numpy(object))


def load_word_counts(cohort: Cohort) -> LoadedInput:
    """Return a sparse matrix of hashed word counts."""
    from cogledger.features.counts import count_words

    return LoadedInput(count_words(cohort.texts["text"]))


def load_character_counts(cohort: Cohort) -> LoadedInput:
    """Return a sparse matrix of hashed character n-gram counts."""
    from cogledger.features.counts import count_character_ngrams

    return LoadedInput(count_character_ngrams(cohort.texts["text"]))


def load_measures(cohort: Cohort) -> LoadedInput:
    """Return a table of the text measures, with the fillers of each visit's language."""
    return LoadedInput(compute_visit_measures(cohort.texts, cohort.filler_language))


def compute_visit_measures(texts: pd.DataFrame, filler_language: str | None = None) -> pd.DataFrame:
    """Return the measures of each row's `text`. `filler_language` replaces its `language`."""
    languages = [filler_language or code or None for code in texts["language"].fillna("")]
    return pd.DataFrame(map(compute_text_measures, texts["text"], languages, strict=True))


def load_perplexity(cohort: Cohort) -> LoadedInput:
    """Return a table of the language model's surprisal measures."""
    return LoadedInput(pd.DataFrame(load_text_vectors(cohort, "perplexity")))


def load_discourse(cohort: Cohort) -> LoadedInput:
    """Return a table of the discourse features, with the calls and sentences behind them."""
    visits = cohort.texts[VISIT_KEY]
    rows = visits.merge(cohort.require_table(DISCOURSE, TAXONOMY_REQUIREMENT), how="left")
    metadata = cohort.outputs.read_annotation_metadata()
    taxonomy_call = metadata["taxonomy_call"]
    shared_origins = [CallOrigin("taxonomy", taxonomy_call, "")] if taxonomy_call else []
    origins = [
        [CallOrigin("annotate", call_id, speaker) for call_id in call_ids] + shared_origins
        for speaker, call_ids in zip(rows["speaker"], rows["calls"], strict=True)
    ]
    features = pd.DataFrame(np.stack(rows["features"]), columns=metadata["names"])
    files = {
        "features.parquet": pd.concat([rows[VISIT_KEY], features], axis=1).to_parquet(index=False),
        "sentences.parquet": load_annotated_sentences(cohort).to_parquet(index=False),
    }
    params = {"annotate.snapshots": metadata["snapshots"] or None}
    return LoadedInput(features, origins, dict(params), files)


def load_annotated_sentences(cohort: Cohort) -> pd.DataFrame:
    """Return the cohort's rows of the sentences table, with each sentence's verbatim `text`."""
    utterances = cohort.require_table(UTTERANCES)[["recording", "position", "verbatim"]]
    sentences = cohort.visits[VISIT_KEY].merge(cohort.require_table(SENTENCES))
    return sentences.drop(columns="key").merge(utterances.rename(columns={"verbatim": "text"}))


def load_frames(cohort: Cohort) -> LoadedInput:
    """Return a list of Segments for each visit."""
    table = cohort.require_table(SEGMENTS, AUDIO_REQUIREMENT)
    segments = (
        Segment(cohort.outputs.frames_directory / row.file, int(row.first), int(row.frames))
        for row in table.itertuples()
    )
    return LoadedInput(cohort.group_by_visit(table, segments))


def load_mean_frame(cohort: Cohort) -> LoadedInput:
    """Return each visit's mean Whisper frame."""
    return LoadedInput(cohort.average_sound_column("mean_frame", AUDIO_REQUIREMENT))


def load_timing(cohort: Cohort) -> LoadedInput:
    """Return a table of pause and speech rate measures."""
    return LoadedInput(pd.DataFrame(cohort.average_sound_column("timing", AUDIO_REQUIREMENT)))


def load_text_vectors(cohort: Cohort, input_name: str) -> np.ndarray:
    """Return the vector that the encoder of `input_name` gave each visit's text."""
    texts = cohort.texts["text"]
    return look_up_vectors(cohort.require_table(get_vectors_schema(input_name)), texts)


def look_up_vectors(table: pd.DataFrame, texts: Iterable[str], dtype: type = float) -> np.ndarray:
    """Return the vector of each of `texts`, from a table that the embed stage wrote."""
    vectors = dict(zip(table["text"], table["vector"], strict=True))
    return np.array([vectors[hash_values(text)] for text in texts], dtype)
