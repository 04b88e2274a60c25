"""A run's results beyond cross-validation: external corpora, held-out sites and fewer speakers."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cogledger.core.csv_files import encode_csv_table
from cogledger.core.files import encode_json
from cogledger.core.hashing import hash_values
from cogledger.core.progress import log_status
from cogledger.evaluation.dataset import HASH_LENGTH
from cogledger.evaluation.metrics import compute_set_metrics
from cogledger.evaluation.refits import REFIT_ERRORS
from cogledger.evaluation.runner import EvaluationResult, Runner
from cogledger.evaluation.splits import (
    SUBSAMPLE_PARTS,
    create_subsample_splits,
    iterate_site_splits,
)
from cogledger.inputs.cohort import VISIT_KEY, MissingInputError
from cogledger.pipeline.applicability import find_unlike_visits
from cogledger.pipeline.datasets import DatasetLoader, RunData
from cogledger.pipeline.recipe import Recipe
from cogledger.results.record import HEADLINE_METRICS
from cogledger.results.tables import (
    AUDITED_TABLES,
    EXTERNAL_FILE,
    EXTERNAL_SUFFIX,
    LEARNING_CURVE_FILE,
    SITES_FILE,
)
from cogledger.results.types import LearningCurvePoint, Metrics
from cogledger.study.tables import parse_table


@dataclass
class Generalization:
    """What these results add to the fields of a `RunRecord`, and to the run's `files`."""

    metrics: Metrics = field(default_factory=dict)
    external: dict[str, Metrics] = field(default_factory=dict)
    unscored: dict[str, str] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)

    def add_external_corpora(
        self,
        runner: Runner,
        result: EvaluationResult,
        loader: DatasetLoader,
        data: RunData,
        recipe: Recipe,
    ) -> None:
        """Score each external corpus with the final model, or record why it cannot be scored."""
        tables, hashes, input_tables = [], {}, defaultdict(list)
        for name in loader.external_names:
            try:
                external = loader.load_external_data(data, name)
            except MissingInputError as error:
                self.unscored[name] = f"needs {error}"
                continue
            dataset = external.dataset
            table = runner.predict_external(result, dataset)
            self.external[name] = compute_set_metrics(table, dataset.target)
            self.external[name]["speakers"] = len(dataset.unique_speakers)
            if (is_unlike := find_unlike_visits(recipe, external.cohort)) is not None:
                table["unlike_training"] = is_unlike
                self.external[name]["unlike_share"] = float(is_unlike.mean())
            tables.append(table.assign(corpus=name))
            hashes[name] = dataset.hashes, self.external[name].get("unlike_share")
            for table_name in AUDITED_TABLES:
                if content := external.files.get(f"{table_name}.parquet"):
                    input_tables[table_name].append(parse_table(content))
        for table_name, parts in input_tables.items():
            content = pd.concat(parts).to_parquet(index=False)
            self.files[f"{table_name}{EXTERNAL_SUFFIX}.parquet"] = content
        if tables:
            self.files[EXTERNAL_FILE] = encode_csv_table(pd.concat(tables))
        if loader.external_names:
            self.hashes["external"] = hash_values(hashes, self.unscored)[:HASH_LENGTH]

    def add_held_out_sites(
        self, runner: Runner, result: EvaluationResult, visits: pd.DataFrame
    ) -> None:
        """Refit without each site in `visits`, and score that site."""
        if not (splits := list(iterate_site_splits(runner.data, visits["site"]))):
            return
        self.hashes["sites"] = hash_values(visits["site"].fillna("").tolist())[:HASH_LENGTH]
        try:
            table = runner.predict_splits(splits, f"{runner.variant.name}, by site", result.lineage)
        except REFIT_ERRORS as error:
            log_status(f"{runner.variant.name} has no leave-one-site-out result: {error}")
            return
        metrics = compute_set_metrics(table, runner.data.target)
        self.metrics |= {f"site_{name}": value for name, value in metrics.items()}
        self.files[SITES_FILE] = encode_csv_table(table.merge(visits[[*VISIT_KEY, "site"]]))

    def add_learning_curve(self, runner: Runner) -> None:
        """Repeat the first cross-validation on growing shares of each fold's training speakers."""
        data, points = runner.data, []
        metric = HEADLINE_METRICS[data.target.name]
        for part_count in range(1, SUBSAMPLE_PARTS + 1):
            if not (splits := create_subsample_splits(data, part_count)):
                continue
            with suppress(*REFIT_ERRORS):
                # With every part, the splits are those of cross-validation, whose fits are cached.
                table = runner.predict_splits(splits, f"{runner.variant.name}, learning curve")
                metrics = compute_set_metrics(table, data.target)
                speaker_count = np.mean([len(set(data.speakers[s.train])) for s in splits])
                value, low, high = (metrics[metric + suffix] for suffix in ("", "_low", "_high"))
                points.append(
                    LearningCurvePoint(
                        speakers=float(speaker_count), value=value, low=low, high=high
                    )
                )
        self.files[LEARNING_CURVE_FILE] = encode_json(points)
