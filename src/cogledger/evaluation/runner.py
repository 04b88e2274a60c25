"""The runner, which fits a method on each fold's training speakers only."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from safetensors.numpy import load, save

from cogledger.catalog.methods import create_method
from cogledger.catalog.specs import Variant
from cogledger.core.executor.cached import CachedExecutor, Task
from cogledger.core.files import JsonValue
from cogledger.core.hashing import derive_seed, hash_values
from cogledger.core.store import FORMAT
from cogledger.evaluation.calibration import Calibration, fit_calibration
from cogledger.evaluation.contract import (
    FitResult,
    Method,
    ModelArrays,
    Rows,
    TrainingData,
)
from cogledger.evaluation.dataset import Dataset, Predictions, Split
from cogledger.evaluation.fits import (
    FitMetadata,
    parse_fit,
    parse_predictions,
    serialize_arrays,
    serialize_fit,
    serialize_predictions,
)
from cogledger.evaluation.folds import create_inner_folds
from cogledger.evaluation.lineage import CallOrigin, Lineage, record_calls
from cogledger.evaluation.metrics import compute_seeded_metrics
from cogledger.evaluation.refits import refit_inner_folds
from cogledger.evaluation.weights import compute_speaker_weights

EXTERNAL_FOLD = "external"


@dataclass
class EvaluationResult:
    """The outputs of a run. `chosen`, `curves` and `explanations` are those of the first seed.

    Attributes:
        predictions: A table for each seed.
        metrics: The first seed's metrics, and the headline metric's variation over seeds.
        model: The final model, as safetensors.
        calibration: The final model's. None for a score.
        chosen: For each split, `repeat`, `fold` and the entries of `FitResult.chosen`.
        curves: For each split with any, `repeat`, `fold` and the entries of `FitResult.curves`.
        explanations: For each held-out visit, `speaker`, `visit`, `repeat`, `fold` and the
            entries that the method's `explain` returned.
        lineage: The folds that used each LLM call.
    """

    predictions: list[pd.DataFrame] = field(default_factory=list)
    metrics: dict[str, float | None] = field(default_factory=dict)
    model: bytes = b""
    calibration: Calibration | None = None
    chosen: list[dict[str, JsonValue]] = field(default_factory=list)
    curves: list[dict[str, JsonValue]] = field(default_factory=list)
    explanations: list[dict[str, JsonValue]] = field(default_factory=list)
    lineage: Lineage = field(default_factory=dict)


@dataclass(frozen=True)
class Runner:
    """Evaluates `variant` on `data`. `code` is the fingerprint of the method and of this module."""

    variant: Variant
    data: Dataset
    code: object
    executor: CachedExecutor

    def evaluate(self) -> EvaluationResult:
        """Fit every split, and return the pooled result. Raises TrainingError if a fit fails."""
        # The executor limits the threads of only those libraries that are loaded before a task.
        self.create_method()
        jobs = [
            (split, seed)
            for split in self.data.iterate_splits()
            for seed in range(1 if split.is_final else self.variant.seeds)
        ]
        tasks = [self.create_task(*job) for job in jobs]
        serialized_fits = self.executor.run_tasks("fits", tasks, self.variant.name)
        result = EvaluationResult()
        predictions_by_seed: dict[int, list[tuple[Split, Predictions]]] = defaultdict(list)
        for (split, seed), serialized_fit in zip(jobs, serialized_fits, strict=True):
            arrays, predictions, metadata = parse_fit(serialized_fit)
            predictions_by_seed[seed].append((split, predictions))
            self._record_lineage(result.lineage, split, metadata, is_first_seed=seed == 0)
            if seed == 0:
                self._record_metadata(result, split, metadata)
            if split.is_final:
                result.model = save(arrays, {"format": str(FORMAT)})
                if fields := metadata["calibration"]:
                    result.calibration = Calibration(**fields)
        result.predictions = [*map(self.data.create_prediction_table, predictions_by_seed.values())]
        result.metrics = compute_seeded_metrics(result.predictions, self.data.target)
        return result

    def predict_splits(
        self, splits: list[Split], description: str, lineage: Lineage | None = None
    ) -> pd.DataFrame:
        """Fit `splits`, and return their predictions. Add the calls read to `lineage`."""
        serialized_fits = self.executor.run_tasks(
            "fits", [*map(self.create_task, splits)], description
        )
        results = []
        for split, serialized_fit in zip(splits, serialized_fits, strict=True):
            _, predictions, metadata = parse_fit(serialized_fit)
            results.append((split, predictions))
            if lineage is not None:
                self._record_lineage(lineage, split, metadata, is_first_seed=False)
        return self.data.create_prediction_table(results)

    def predict_external(self, result: EvaluationResult, external: Dataset) -> pd.DataFrame:
        """Return the final model's predictions for `external`, and add its calls to the lineage."""

        def predict_rows() -> bytes:
            outputs = self.create_method().predict(load(result.model), Rows(external.inputs))
            return serialize_predictions(self._convert_outputs(outputs, result.calibration), {})

        calibration = result.calibration and asdict(result.calibration)
        input_hashes = [external.hashes[name] for name in self.variant.inputs]
        model = self.code, asdict(self.variant), result.model, calibration, self.data.prevalence
        speakers = [*self.data.unique_speakers, *external.unique_speakers]
        task = Task(hash_values(*model, input_hashes), speakers, predict_rows)
        predictions, _ = parse_predictions(self.executor.run_task("fits", task))
        record_calls(result.lineage, [0, EXTERNAL_FOLD], set().union(*external.origins), set())
        rows = np.arange(len(external.speakers))
        split = Split(0, EXTERNAL_FOLD, rows[:0], rows)
        return external.create_prediction_table([(split, predictions)])

    def create_method(self) -> Method:
        """Return the variant's method. A subclass can supply one that is not in the catalog."""
        return create_method(self.variant)

    def create_task(self, split: Split, seed: int = 0) -> Task:
        """Return the task that fits `split` and predicts its test rows."""
        key = self._compute_key(split, seed, self.variant.required_inputs, asdict(self.variant))
        return Task(key, self.data.unique_speakers, partial(self._run_split, split, seed))

    def fit(self, split: Split, seed: int = 0) -> FitResult:
        """Return the method's fit on the training rows of `split`, without caching it."""
        data = self.data
        speakers = data.speakers[split.train]
        targets = data.get_targets(split.train)
        split_seed = self._derive_split_seed(split)

        def compute_shared(
            input_names: list[str], settings: object, compute: Callable[[], ModelArrays]
        ) -> ModelArrays:
            key = self._compute_key(split, seed, input_names, settings)
            task = Task(key, data.unique_speakers, lambda: serialize_arrays(compute()))
            return load(self.executor.run_task("shared", task))

        training = TrainingData(
            rows=self._select_rows(self.variant.required_inputs, split.train),
            targets=targets,
            class_count=len(data.target.classes),
            weights=compute_speaker_weights(speakers),
            inner_folds=create_inner_folds(speakers, targets, split_seed),
            seed=derive_seed(split_seed, seed),
            compute_shared=compute_shared,
        )
        return self.create_method().fit(training)

    def calibrate(self, split: Split, seed: int, fit: FitResult) -> Calibration:
        """Return the calibration of a classifier's `fit`, from the training rows of `split`."""

        def fit_and_predict(train: np.ndarray, validation: np.ndarray) -> np.ndarray:
            model = self.fit(replace(split, train=train), seed).model
            return method.predict(model, self._select_rows(self.variant.inputs, validation))

        method, target, held_out = self.create_method(), self.data.target, fit.held_out
        if held_out is None or (target.operating_point and np.isnan(held_out).any()):
            held_out = refit_inner_folds(
                self.data, split, self._derive_split_seed(split), fit_and_predict
            )
        return fit_calibration(
            held_out,
            self.data.get_targets(split.train),
            compute_speaker_weights(self.data.speakers[split.train]),
            is_balanced=getattr(method, "is_balanced", True),
            operating_point=target.operating_point,
        )

    def _derive_split_seed(self, split: Split) -> int:
        # Derived from the training speakers only, so that held-out data affects no random draw.
        speakers = list(dict.fromkeys(self.data.speakers[split.train].tolist()))
        return derive_seed(self.data.target.seed, split.repeat, speakers)

    def _convert_outputs(self, outputs: np.ndarray, calibration: Calibration | None) -> Predictions:
        if calibration is None or not len(outputs):
            return Predictions(outputs, np.empty(0, int))
        # Every fold gets the corpus's prevalence. Its own would bias the pooled AUC below 0.5.
        probabilities = calibration.compute_probabilities(outputs, self.data.prevalence)
        return Predictions(probabilities, calibration.predict_classes(outputs))

    def _select_rows(self, input_names: list[str], indices: np.ndarray) -> Rows:
        return Rows({name: self.data.inputs[name] for name in input_names}).take(indices)

    def _compute_key(
        self, split: Split, seed: int, input_names: list[str], settings: object
    ) -> str:
        data_hashes = [self.data.hashes[name] for name in ("folds", "truth", *input_names)]
        rows = split.train.tolist(), split.test.tolist()
        return hash_values(self.code, settings, data_hashes, split.repeat, split.fold, rows, seed)

    def _run_split(self, split: Split, seed: int) -> bytes:
        """Return the serialized predictions and metadata, and the model if `split` is final."""
        method, fit = self.create_method(), self.fit(split, seed)
        rows = self._select_rows(self.variant.inputs, split.test)
        has_test_rows = len(split.test) > 0
        explain = getattr(method, "explain", None)
        calibration = self.calibrate(split, seed, fit) if self.data.target.classes else None
        metadata = FitMetadata(
            calibration=asdict(calibration) if calibration else None,
            chosen=fit.chosen,
            curves=fit.curves,
            explanations=explain(fit.model, rows) if has_test_rows and explain else [],
            read=sorted(fit.read_origins),
            trained=sorted(fit.trained_origins),
        )
        outputs = method.predict(fit.model, rows) if has_test_rows else np.empty(0)
        predictions = self._convert_outputs(outputs, calibration)
        return serialize_fit(fit.model if split.is_final else {}, predictions, metadata)

    def _record_metadata(
        self, result: EvaluationResult, split: Split, metadata: FitMetadata
    ) -> None:
        fold_id: dict[str, JsonValue] = {"repeat": split.repeat, "fold": split.fold}
        result.chosen.append({**fold_id, **metadata["chosen"]})
        if metadata["curves"]:
            result.curves.append({**fold_id, **metadata["curves"]})
        for row, explanation in zip(split.test, metadata["explanations"], strict=False):
            speaker, visit = str(self.data.speakers[row]), str(self.data.visits[row])
            result.explanations.append(
                {"speaker": speaker, "visit": visit, **fold_id, **explanation}
            )

    def _record_lineage(
        self, lineage: Lineage, split: Split, metadata: FitMetadata, is_first_seed: bool
    ) -> None:
        trained_origins = {CallOrigin(*origin) for origin in metadata["trained"]}
        read_origins = {CallOrigin(*origin) for origin in metadata["read"]}
        if origins := self.data.origins:
            trained_origins.update(*(origins[row] for row in split.train))
            read_origins.update(trained_origins, *(origins[row] for row in split.test))
        # The final fit counts as a fold only if it is scored on an official test set.
        fold_id = [split.repeat, split.fold] if len(split.test) else None
        trained_origins = trained_origins if is_first_seed else set()
        record_calls(lineage, fold_id, read_origins, trained_origins, split.is_final)
