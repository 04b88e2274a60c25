"""Assembling the dataset of a run from a study's tables."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cogledger.catalog.inputs import INPUTS, TEXT, list_outputs
from cogledger.catalog.selection import is_reference_control
from cogledger.catalog.specs import Variant
from cogledger.core.errors import format_truncated_list
from cogledger.core.files import JsonValue, read_json
from cogledger.evaluation.dataset import Dataset, arrange_folds
from cogledger.evaluation.targets import Target
from cogledger.inputs.cohort import Cohort, LoadedInput, MissingInputError
from cogledger.inputs.load import load_input
from cogledger.pipeline.outputs import StudyOutputs
from cogledger.pipeline.preprocessing import Preprocessing
from cogledger.study.schemas.corpus import (
    CORPUS_METADATA_PATH,
    EXTERNAL_VISITS,
    VISITS,
    CorpusMetadata,
)
from cogledger.study.schemas.evaluation import FOLDS, TARGETS_PATH
from cogledger.study.schemas.speech import TEXT_METADATA_PATH, TextMetadata, TranscriptSource
from cogledger.study.study import Study
from cogledger.study.tables import read_table

TARGET_REQUIREMENTS = {
    "label": "two or more classes: add a `label` column to the label table",
    "score": "scores that vary: add a `score` column to the label table",
}


@dataclass(frozen=True)
class RunData:
    """A run's dataset, with what its record and recipe need.

    Attributes:
        variant: The run, with the optional inputs that the study has added to its `inputs`.
        params: How the inputs were produced, beyond the settings in the plan.
        files: What the inputs add to the run's directory.
        transcript_source: None if the run reads no text.
    """

    variant: Variant
    dataset: Dataset
    cohort: Cohort
    params: dict[str, JsonValue]
    files: dict[str, bytes]
    transcript_source: TranscriptSource | None


@dataclass(frozen=True)
class DatasetLoader:
    """Runs on the same visits share a cohort, so each input is loaded once."""

    study: Study
    view: str
    preprocessing: Preprocessing
    _cohorts: dict[tuple[str, bool], tuple[Target, np.ndarray, Cohort]] = field(
        default_factory=dict
    )
    _external_cohorts: dict[tuple[str, str], Cohort] = field(default_factory=dict)

    @cached_property
    def corpus(self) -> CorpusMetadata:
        return read_json(self.study.root / CORPUS_METADATA_PATH)

    @property
    def external_names(self) -> list[str]:
        return self.corpus.get("external", [])

    def load_run_data(self, variant: Variant, uses_test_set: bool) -> RunData:
        """Return the run's data. Raises MissingInputError if the study cannot support the run."""
        if (key := (variant.target_key, uses_test_set)) not in self._cohorts:
            self._cohorts[key] = self._load_cohort(variant, uses_test_set)
        target, folds, cohort = self._cohorts[key]
        if uses_test_set and folds.min() >= 0 and not is_reference_control(variant.name):
            raise MissingInputError(
                "a test speaker in its classes, as evaluation.test_runs names it"
            )
        inputs = {name: self._load_input(cohort, name) for name in variant.required_inputs}
        for name in variant.optional_inputs:
            try:
                inputs[name] = self._load_input(cohort, name)
            except MissingInputError:
                if not inputs and name == variant.optional_inputs[-1]:
                    raise
        params = {key: value for loaded in inputs.values() for key, value in loaded.params.items()}
        source = None
        if TEXT in list_outputs(inputs):
            metadata: TextMetadata = read_json(self.study.root / TEXT_METADATA_PATH)
            source = metadata["source"]
            params |= {"corpus.transcripts": source, "corpus.asr": metadata.get("whisper")}
        training_inputs = [
            name
            for name in inputs
            if name in variant.training_inputs or (name in INPUTS and INPUTS[name].is_training_only)
        ]
        resolved = replace(
            variant,
            inputs=[name for name in inputs if name not in training_inputs],
            training_inputs=training_inputs,
            optional_inputs=[],
        )
        files = {name: file for loaded in inputs.values() for name, file in loaded.files.items()}
        dataset = _create_dataset(target, cohort, folds, inputs)
        return RunData(resolved, dataset, cohort, params, files, source)

    def load_external_data(self, data: RunData, name: str) -> RunData:
        """Return `data` with the visits of the external corpus `name` that the run can score.

        Raises:
            MissingInputError: The corpus lacks one of the run's inputs, or all of its classes.
        """
        target = data.dataset.target
        if (key := (name, target.key)) not in self._external_cohorts:
            visits = read_table(self.study, EXTERNAL_VISITS)
            visits = visits[(visits["corpus"] == name) & target.covers_visits(visits)]
            outputs = StudyOutputs(self.study, name)
            self._external_cohorts[key] = Cohort(
                outputs, visits.reset_index(drop=True), self.view, name
            )
        cohort = self._external_cohorts[key]
        if cohort.visits.empty:
            raise MissingInputError("a visit in one of the run's classes")
        inputs = {i: self._load_external_input(data, cohort, i) for i in data.variant.inputs}
        folds = np.full((len(cohort.visits), 1), -1)
        files = {name: file for loaded in inputs.values() for name, file in loaded.files.items()}
        dataset = _create_dataset(target, cohort, folds, inputs)
        return replace(data, dataset=dataset, cohort=cohort, files=files)

    def _load_external_input(self, data: RunData, cohort: Cohort, name: str) -> LoadedInput:
        """Return the input of an external `cohort`, with the columns that it has in `data`."""
        training_values = data.dataset.inputs[name]
        try:
            loaded = self._load_input(cohort, name)
        except MissingInputError:
            # Without control/all, a run would be said to beat the controls against chance alone.
            if name == "background" and "confounders" in data.variant.inputs:
                return LoadedInput(np.full((len(cohort.visits), training_values.shape[1]), np.nan))
            raise
        if not isinstance(training_values, pd.DataFrame):
            return loaded
        absent = [column for column in training_values if column not in loaded.values]
        if absent and name not in INPUTS:
            raise MissingInputError(f"{format_truncated_list(absent)} in its own copy of {name}")
        # A confounder that the corpus lacks is missing, and one that training lacked is unused.
        return replace(loaded, values=loaded.values.reindex(columns=training_values.columns))

    def _load_cohort(
        self, variant: Variant, uses_test_set: bool
    ) -> tuple[Target, np.ndarray, Cohort]:
        targets = read_json(self.study.root / TARGETS_PATH)
        if variant.target_key not in targets:
            raise MissingInputError(TARGET_REQUIREMENTS[variant.target])
        target = Target(**targets[variant.target_key])
        tables = read_table(self.study, VISITS), read_table(self.study, FOLDS)
        visits, folds = arrange_folds(*tables, target, uses_test_set)
        return target, folds, Cohort(StudyOutputs(self.study), visits, self.view)

    def _load_input(self, cohort: Cohort, name: str) -> LoadedInput:
        if name in INPUTS:
            return load_input(cohort, name)

        from cogledger.inputs.user_table import load_user_table

        return load_user_table(cohort, self.study.root, name, self.preprocessing.corpus)


def _create_dataset(
    target: Target, cohort: Cohort, folds: np.ndarray, inputs: dict[str, LoadedInput]
) -> Dataset:
    origins = zip(*(loaded.origins for loaded in inputs.values() if loaded.origins), strict=True)
    return Dataset(
        target,
        cohort.visits["speaker"].to_numpy(str),
        cohort.visits["visit"].to_numpy(str),
        target.encode_values(cohort.visits),
        folds,
        {name: loaded.values for name, loaded in inputs.items()},
        [[origin for group in row for origin in group] for row in origins],
    )
