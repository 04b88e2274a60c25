"""A list of visits, and the stage outputs from which their inputs are loaded."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from cogledger.core.files import JsonValue
from cogledger.evaluation.lineage import CallOrigin
from cogledger.inputs.texts import join_visit_texts
from cogledger.study.schemas.annotation import AnnotationMetadata
from cogledger.study.schemas.columns import Schema
from cogledger.study.schemas.corpus import RECORDINGS
from cogledger.study.schemas.speech import SOUNDS, UTTERANCES

VISIT_KEY = ["speaker", "visit"]
AUDIO_REQUIREMENT = "audio of every recording: add it, or list those without in exclude.csv"
TEXT_REQUIREMENT = "transcripts, or audio of every recording"
EXTERNAL_TEXT_REQUIREMENT = (
    "text of every recording from the study's own source: manual transcripts, or audio for Whisper"
)


class MissingInputError(Exception):
    """An input cannot be loaded. The message follows "needs", and says how to provide it."""


class StageOutputs(Protocol):
    """The results of preprocessing: a study's files in training, and memory in prediction."""

    @property
    def frames_directory(self) -> Path: ...

    def find_table(self, schema: Schema) -> pd.DataFrame | None: ...

    def read_annotation_metadata(self) -> AnnotationMetadata: ...

    def has_rejected_rewrites(self) -> bool: ...


@dataclass(frozen=True)
class LoadedInput:
    """An input's values, with what a run records about them.

    Attributes:
        values: One row per visit: an array, a sparse matrix or a DataFrame.
        origins: The LLM calls behind each row, if there are any.
        params: How the values were produced, for the run's parameters.
        files: Added to the directory of each run that reads the input, for its audit.
    """

    values: Any
    origins: list[list[CallOrigin]] = field(default_factory=list)
    params: dict[str, JsonValue] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)


@dataclass(eq=False)
class Cohort:
    """`visits` has the columns of the visits table. `view` selects the text that models read.

    Attributes:
        corpus: The name of the external corpus that the visits are from, or None.
        filler_language: Replaces each visit's language in the choice of fillers.
    """

    outputs: StageOutputs
    visits: pd.DataFrame
    view: str
    corpus: str | None = None
    filler_language: str | None = None
    loaded_inputs: dict[str, LoadedInput] = field(default_factory=dict)

    @cached_property
    def texts(self) -> pd.DataFrame:
        """Each visit's row of `join_visit_texts`. Raises MissingInputError without text."""
        requirement = EXTERNAL_TEXT_REQUIREMENT if self.corpus else TEXT_REQUIREMENT
        utterances = self.require_table(UTTERANCES, requirement)
        return self.align_table(join_visit_texts(utterances, self.view))

    def require_table(self, schema: Schema, requirement: str | None = None) -> pd.DataFrame:
        """Return the table. Raises MissingInputError with `requirement` if there is none."""
        if (table := self.outputs.find_table(schema)) is None:
            raise MissingInputError(requirement or f"{schema.path}: run `dvc repro`")
        return table

    def align_table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the one row of `table` for each visit, in the order of the visits."""
        return self.visits[VISIT_KEY].merge(table, how="left", validate="one_to_one")

    def group_by_visit(self, table: pd.DataFrame, items: Iterable[object]) -> np.ndarray:
        """Return a list of items for each visit. `items` has one item per row of `table`."""
        groups = defaultdict(list)
        for speaker, visit, item in zip(table["speaker"], table["visit"], items, strict=True):
            groups[speaker, visit].append(item)
        keys = self.visits[VISIT_KEY].to_numpy()
        return np.fromiter((groups[speaker, visit] for speaker, visit in keys), object)

    def average_sound_column(self, column: str, requirement: str) -> np.ndarray:
        """Return each visit's mean of a sounds column, weighted by seconds of speech, or NaN."""
        sounds = self.require_table(SOUNDS, AUDIO_REQUIREMENT).dropna(subset=column)
        if sounds.empty:
            raise MissingInputError(requirement)
        means = np.full((len(self.visits), len(sounds[column].iloc[0])), np.nan)
        pairs = zip(sounds[column], sounds["speech_s"].clip(lower=1e-3), strict=True)
        for index, recordings in enumerate(self.group_by_visit(sounds, pairs)):
            if recordings:
                vectors, seconds = zip(*recordings, strict=True)
                means[index] = np.average(np.array(vectors, float), axis=0, weights=seconds)
        return means


def get_recording_languages(outputs: StageOutputs) -> pd.Series:
    """Return each recording's language, stated or detected by Whisper. NaN is unknown."""
    if (table := outputs.find_table(UTTERANCES)) is None:
        table = outputs.find_table(RECORDINGS)
    assert table is not None, "Every corpus has a recordings table."
    return table[["recording", "language"]].drop_duplicates().set_index("recording")["language"]
