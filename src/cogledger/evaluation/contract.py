"""The interface between the runner and every method."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NotRequired, Protocol, Self, TypedDict

import numpy as np

from cogledger.core.files import JsonValue
from cogledger.evaluation.lineage import CallOrigin

# A model consists only of arrays, so that it is stored as safetensors and never as a pickle.
ModelArrays = dict[str, np.ndarray]


class TrainingError(Exception):
    """Training produced no usable model. The run is listed as failed, with this message."""


@dataclass(frozen=True)
class Rows:
    """The inputs of some visits, by name. Each is an array, a sparse matrix or a DataFrame."""

    inputs: Mapping[str, Any]

    def take(self, indices: np.ndarray) -> Self:
        """Return the rows at `indices` of every input."""
        return type(self)(
            {name: getattr(values, "iloc", values)[indices] for name, values in self.inputs.items()}
        )


@dataclass(frozen=True)
class Rewrite:
    """An LLM's rewrite of a transcript, and its embedding. A fit that uses it reports `origin`."""

    origin: CallOrigin
    style: str
    vector: np.ndarray

    @property
    def hashed_values(self) -> tuple[object, ...]:
        return self.origin.hash_key, self.style, self.vector.tobytes()


@dataclass(frozen=True)
class Segment:
    """A span of the participant's speech. The file at `path` is named by a hash of its contents."""

    path: Path
    start_frame: int
    frame_count: int

    def load_frames(self) -> np.ndarray:
        """Return the Whisper frames as a memory-mapped float16 array, with one frame per row."""
        end_frame = self.start_frame + self.frame_count
        return np.load(self.path, mmap_mode="r")[self.start_frame : end_frame]

    @property
    def hashed_values(self) -> tuple[object, ...]:
        return self.path.name, self.start_frame, self.frame_count


@dataclass(frozen=True)
class TrainingData:
    """Everything that a fit may read.

    Attributes:
        rows: The inputs of the training visits.
        targets: Each visit's score or class index.
        class_count: 0 if `targets` are scores.
        weights: Sample weights that sum to 1 for each speaker.
        inner_folds: The training and validation indices of five stratified folds of speakers, or
            of fewer if there are fewer speakers.
        seed: The seed for all of the fit's random draws.
        compute_shared: `compute_shared(input_names, settings, compute)` returns `compute()`, cached
            per fold across runs. `compute` may depend only on the named inputs, `settings`, and
            the attributes other than `rows`.
    """

    rows: Rows
    targets: np.ndarray
    class_count: int
    weights: np.ndarray
    inner_folds: list[tuple[np.ndarray, np.ndarray]]
    seed: int
    compute_shared: Callable[[list[str], object, Callable[[], ModelArrays]], ModelArrays]


@dataclass(frozen=True)
class FitResult:
    """A model, and what to record about its fit.

    Attributes:
        model: All the state that `predict` needs.
        chosen: The tuned hyperparameters. Names listed under "features" are counted over the folds.
        read_origins: The origin of every rewrite that the fit read, if only for ranking or tuning.
        trained_origins: The origins of the rewrites that became training samples.
        curves: Learning curves, with one value per epoch.
        held_out: What `predict` returns for each training row when the row is held out in an
            inner fold, or NaN. The runner calibrates a classifier on it. If it is None, the
            runner refits the method to obtain it.
    """

    model: ModelArrays
    chosen: Mapping[str, JsonValue] = field(default_factory=dict)
    read_origins: set[CallOrigin] = field(default_factory=set)
    trained_origins: set[CallOrigin] = field(default_factory=set)
    curves: dict[str, list[float]] = field(default_factory=dict)
    held_out: np.ndarray | None = None


class FusionExplanation(TypedDict):
    """The fusion network's explanation of one visit.

    Each list has one entry per segment. A visit without a segment has one entry in `probabilities`
    and `gate`, and no `attention`.

    Attributes:
        probabilities: The probability of each class.
        gate: The mean gate value, where 1 is all acoustic. Absent if the network has no gate.
        attention: The attention weight of each frame.
    """

    probabilities: list[list[float]]
    gate: NotRequired[list[float]]
    attention: NotRequired[list[list[float]]]


class Method(Protocol):
    """An estimator.

    An optional `explain(model, rows)` returns a JSON object for each row. A classifier that does
    not weight its classes equally has the attribute `is_balanced = False`.
    """

    def fit(self, training: TrainingData) -> FitResult:
        """Return a model of `training`. Raises TrainingError if no usable model results."""
        ...

    def predict(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        """Return each row's score, or its class probabilities, whose argmax is the prediction."""
        ...
