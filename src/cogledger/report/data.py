"""The data from which a report is built, loaded on demand and cached."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from cogledger.catalog.selection import is_reference_control
from cogledger.core.errors import UserError
from cogledger.core.files import read_json
from cogledger.core.hashing import hash_values
from cogledger.evaluation.headline import Headline, estimate_headline
from cogledger.evaluation.paired import PairedDifference, compute_paired_difference
from cogledger.evaluation.targets import Target
from cogledger.report.privacy import MIN_GROUP_SIZE
from cogledger.results.record import RunRecord
from cogledger.results.repository import list_runs
from cogledger.results.sets import CROSS_VALIDATION, EvaluationSet, list_evaluation_sets
from cogledger.results.tables import read_predictions_by_set
from cogledger.results.types import Verdict
from cogledger.results.verdicts import compute_verdicts
from cogledger.study.schemas.annotation import (
    ANNOTATION_METADATA_PATH,
    DISCOURSE,
    AnnotationMetadata,
)
from cogledger.study.schemas.corpus import (
    CORPUS_METADATA_PATH,
    EXTERNAL_VISITS,
    VISITS,
    CorpusMetadata,
)
from cogledger.study.schemas.evaluation import TARGETS_PATH
from cogledger.study.study import Study
from cogledger.study.tables import find_table, read_table


@dataclass
class ReportData:
    """A study's current results. With `public`, blocks omit all that an export withholds."""

    study: Study
    public: bool = False

    @cached_property
    def runs(self) -> dict[str, RunRecord]:
        """The current runs by name, best first within each target."""
        return {run.name: run for run in list_runs(self.study)}

    @cached_property
    def all_runs(self) -> list[RunRecord]:
        """The current and the superseded runs in this copy of the study."""
        return list_runs(self.study, superseded=True)

    @property
    def tested_runs(self) -> list[RunRecord]:
        """Every run that was ever scored on the official test set, but the controls."""
        return [
            r
            for r in self.all_runs
            if r.cohort["test_speakers"] and not is_reference_control(r.name)
        ]

    @cached_property
    def sets(self) -> list[EvaluationSet]:
        return list_evaluation_sets(run.to_metrics() for run in self.runs.values())

    @cached_property
    def predictions(self) -> dict[str, dict[EvaluationSet, pd.DataFrame]]:
        """By run, and then by set."""
        return {name: read_predictions_by_set(self.study, run) for name, run in self.runs.items()}

    @cached_property
    def estimates(self) -> dict[EvaluationSet, dict[str, Headline]]:
        """By set, and then by run. A run has none on a set that lacks one of its classes."""
        return {
            key: {
                name: estimate
                for name, tables in self.predictions.items()
                if key in tables and (estimate := estimate_headline(tables[key]))
            }
            for key in self.sets
        }

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """By run. Raises UserError if the runs are from different folds."""
        try:
            return compute_verdicts(
                self.estimates, {n: run.target_key for n, run in self.runs.items()}
            )
        except UserError:
            raise UserError(
                "The runs and their controls have different folds. Run `dvc repro`."
            ) from None

    @cached_property
    def visits(self) -> pd.DataFrame:
        return read_table(self.study, VISITS)

    @cached_property
    def all_visits(self) -> pd.DataFrame:
        """The study's own visits, whose `corpus` is empty, followed by the external ones."""
        tables = [self.visits.assign(corpus=""), find_table(self.study, EXTERNAL_VISITS)]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def corpus(self) -> CorpusMetadata:
        return read_json(self.study.root / CORPUS_METADATA_PATH)

    @cached_property
    def targets(self) -> dict[str, Target]:
        fields_by_name = read_json(self.study.root / TARGETS_PATH)
        return {name: Target(**fields) for name, fields in fields_by_name.items()}

    @property
    def synthetic(self) -> bool:
        return self.corpus["synthetic"] or any(run.synthetic for run in self.runs.values())

    @cached_property
    def group_differences(self) -> dict[str, pd.DataFrame]:
        """A test of each discourse feature by class, for each label target. Empty without any."""
        targets = [target for target in self.targets.values() if target.classes]
        if not targets or (features := find_table(self.study, DISCOURSE)) is None:
            return {}

        # It imports scipy.stats, which is slow to load.
        from cogledger.evaluation.differences import compute_group_differences

        metadata: AnnotationMetadata = read_json(self.study.root / ANNOTATION_METADATA_PATH)
        tables = {}
        for target in targets:
            rows = self.select_labeled_visits(target).merge(features)
            tables[target.key] = compute_group_differences(
                pd.DataFrame(rows["features"].tolist(), columns=metadata["names"]),
                rows["speaker"].to_numpy(),
                rows["class_index"].to_numpy(),
                list(target.classes),
            )
        return tables

    def select_labeled_visits(self, target: Target) -> pd.DataFrame:
        """Return the training visits in a class of `target`, with the column `class_index`."""
        visits = self.visits.query("split == 'train'")
        return visits.assign(class_index=target.encode_values(visits)).dropna(subset="class_index")

    def list_target_runs(self, target_key: str) -> list[RunRecord]:
        """Return the runs of one target and contrast, best first."""
        return [run for run in self.runs.values() if run.target_key == target_key]

    def list_family_runs(self, family: str) -> list[RunRecord]:
        """Return the runs of `family`, best first within each target."""
        return [run for run in self.runs.values() if run.family == family]

    def compute_paired_test(self, first: RunRecord, second: RunRecord) -> PairedDifference:
        """Return the test of `first` minus `second` in cross-validation."""
        estimates = self.estimates[CROSS_VALIDATION]
        return compute_paired_difference(estimates[first.name], estimates[second.name])

    def should_withhold(self, *speaker_counts: int) -> bool:
        """Return whether the report is public and a non-empty group is below MIN_GROUP_SIZE."""
        return self.public and any(0 < count < MIN_GROUP_SIZE for count in speaker_counts)

    def should_withhold_groups(self, run: RunRecord) -> bool:
        """Apply `should_withhold` to the run's classes, or to its minority and majority."""
        counts = [count for name, count in run.cohort.items() if name.startswith("speakers_")]
        return self.should_withhold(*counts, run.cohort["speakers"] - sum(counts))

    @cached_property
    def site_names(self) -> dict[str, str]:
        """The name to show for each site. An export numbers them, in an arbitrary order."""
        speakers = self.all_visits.groupby("site")["speaker"].agg(
            lambda ids: hash_values(sorted(ids))
        )
        sites = speakers.sort_values().index if self.public else speakers.index
        return {site: f"Site {i}" if self.public else site for i, site in enumerate(sites, 1)}
