"""The two sources of a cohort's tables: a study's files, and memory."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from cogledger.core.files import read_json
from cogledger.study.schemas.annotation import ANNOTATION_METADATA_PATH, AnnotationMetadata
from cogledger.study.schemas.columns import Schema
from cogledger.study.schemas.corpus import RECORDINGS
from cogledger.study.schemas.speech import SEGMENTS, SOUNDS, TURNS, UTTERANCES
from cogledger.study.study import Study
from cogledger.study.tables import find_table, read_table


@dataclass(frozen=True)
class StudyOutputs:
    """What the stages wrote. Each table is validated as it is read.

    Tables have only the rows of the external `corpus`, or with None those of the study's own.
    """

    study: Study
    corpus: str | None = None

    @property
    def frames_directory(self) -> Path:
        return self.study.root / "data/audio/frames"

    def find_table(self, schema: Schema) -> pd.DataFrame | None:
        table = find_table(self.study, schema)
        if table is None or "speaker" not in table:
            return table
        recordings = self._recordings
        table = table[table["speaker"].isin(recordings["speaker"])].reset_index(drop=True)
        # The stages require complete text and audio only of the study's own corpus.
        lacks_audio = schema in (SEGMENTS, SOUNDS, TURNS) and recordings["audio"].isna().any()
        lacks_text = (
            schema is UTTERANCES and not recordings["recording"].isin(table["recording"]).all()
        )
        return None if table.empty or lacks_audio or lacks_text else table

    @cached_property
    def _recordings(self) -> pd.DataFrame:
        recordings = read_table(self.study, RECORDINGS)
        return recordings[recordings["corpus"].fillna("") == (self.corpus or "")]

    def read_annotation_metadata(self) -> AnnotationMetadata:
        return read_json(self.study.root / ANNOTATION_METADATA_PATH)

    def has_rejected_rewrites(self) -> bool:
        lines = (self.study.root / "data/synthetic/excluded.csv").read_bytes().splitlines()
        return len(lines) > 1


@dataclass
class InMemoryOutputs:
    """What the steps returned for new recordings."""

    frames_directory: Path
    tables: dict[Schema, pd.DataFrame | None] = field(default_factory=dict)
    annotation_metadata: AnnotationMetadata | None = None

    def find_table(self, schema: Schema) -> pd.DataFrame | None:
        return self.tables.get(schema)

    def read_annotation_metadata(self) -> AnnotationMetadata:
        assert self.annotation_metadata, "The discourse table is never set without its metadata."
        return self.annotation_metadata

    def has_rejected_rewrites(self) -> bool:
        return False
