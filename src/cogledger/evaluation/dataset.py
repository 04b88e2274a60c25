"""The visits of one run, with their inputs, targets and folds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cogledger.core.hashing import hash_values
from cogledger.evaluation.lineage import CallOrigin, Lineage
from cogledger.evaluation.targets import Target
from cogledger.evaluation.weights import compute_speaker_weights

HASH_LENGTH = 16


@dataclass(frozen=True)
class Split:
    """The row indices of one fit.

    The final split trains on all training speakers, and holds out the official test set, if any.
    """

    repeat: int
    fold: int | str
    train: np.ndarray
    test: np.ndarray

    @property
    def is_final(self) -> bool:
        return self.fold == "test"


class Predictions(NamedTuple):
    """Scores, or class probabilities with the index of each row's predicted class."""

    values: np.ndarray
    classes: np.ndarray


@dataclass(frozen=True)
class Dataset:
    """The data of one run, with one row per visit.

    Attributes:
        target: What is predicted.
        speakers: Speaker ids.
        visits: Visit ids.
        targets: Scores or class indices, as floats. NaN for an unlabeled test visit.
        folds: Fold indices, with one column per repeat. -1 for an official test visit.
        inputs: An array, a sparse matrix or a DataFrame for each input name.
        origins: The LLM calls behind each visit's inputs, excluding its rewrites.
    """

    target: Target
    speakers: np.ndarray
    visits: np.ndarray
    targets: np.ndarray
    folds: np.ndarray
    inputs: Mapping[str, Any]
    origins: Sequence[Sequence[CallOrigin]] = ()

    def iterate_splits(self) -> Iterator[Split]:
        """Yield a split for each fold of each repeat, then the final split."""
        is_training = self.folds[:, 0] >= 0
        for repeat, folds in enumerate(self.folds.T):
            for fold in np.unique(folds[is_training]).tolist():
                is_held_out = folds == fold
                train = np.flatnonzero(is_training & ~is_held_out)
                yield Split(repeat, fold, train, np.flatnonzero(is_held_out))
        yield Split(0, "test", np.flatnonzero(is_training), np.flatnonzero(~is_training))

    def get_targets(self, rows: np.ndarray) -> np.ndarray:
        """Return the scores of `rows`, or their class indices as integers."""
        return self.targets[rows].astype(int if self.target.classes else float)

    @cached_property
    def prevalence(self) -> list[float]:
        """Each class's share of the training speakers. Empty for a score."""
        if not self.target.classes:
            return []
        rows = np.flatnonzero(self.folds[:, 0] >= 0)
        totals = np.bincount(self.get_targets(rows), compute_speaker_weights(self.speakers[rows]))
        return (totals / totals.sum()).tolist()

    @cached_property
    def hashes(self) -> dict[str, str]:
        """The hashes of the folds, of the targets (stored as "truth") and of each input."""
        hashes = {
            "folds": hash_values(self.speakers.tolist(), self.visits.tolist(), self.folds.tolist()),
            "truth": hash_values(asdict(self.target), self.targets.tolist()),
        } | {name: _hash_input(values) for name, values in self.inputs.items()}
        return {name: value[:HASH_LENGTH] for name, value in hashes.items()}

    def hash_values_read(self, lineage: Lineage) -> dict[str, str]:
        """Return `hashes` restricted to the rewrites in `lineage`, plus a hash of `lineage`."""
        uses = {origin.hash_key: use for origin, use in lineage.items()}
        hashes = self.hashes | ({"calls": hash_values(uses)[:HASH_LENGTH]} if uses else {})
        if "rewrites" in self.inputs:
            rewrites_read = (
                [rewrite for rewrite in row if rewrite.origin in lineage]
                for row in self.inputs["rewrites"]
            )
            hashes["rewrites"] = _hash_input(np.fromiter(rewrites_read, object))[:HASH_LENGTH]
        return hashes

    @cached_property
    def unique_speakers(self) -> list[str]:
        return np.unique(self.speakers).tolist()

    def count_speakers(self) -> dict[str, int]:
        """Return the number of speakers in each group, and the number of training visits."""
        is_training = self.folds[:, 0] >= 0
        masks = {"speakers": is_training, "test_speakers": ~is_training}
        for index, name in enumerate(self.target.classes):
            masks[f"speakers_{name}"] = is_training & (self.targets == index)
        if self.target.minority_below is not None:
            masks["speakers_minority"] = is_training & (self.targets < self.target.minority_below)
        counts = {name: len(set(self.speakers[mask])) for name, mask in masks.items()}
        return counts | {"visits": int(is_training.sum())}

    def create_prediction_table(self, results: Iterable[tuple[Split, Predictions]]) -> pd.DataFrame:
        """Return the table for predictions.csv, from each split and its test rows' predictions."""
        splits, outputs = zip(*[result for result in results if len(result[0].test)], strict=True)
        rows = np.concatenate([split.test for split in splits])
        targets, predictions = (
            self.targets[rows],
            np.concatenate([output.values for output in outputs]),
        )
        row_counts = [len(split.test) for split in splits]
        columns: dict[str, object] = {
            "speaker": self.speakers[rows],
            "visit": self.visits[rows],
            "repeat": np.repeat([split.repeat for split in splits], row_counts),
            "fold": np.repeat([str(split.fold) for split in splits], row_counts),
            "truth": targets,
            "prediction": predictions,
        }
        if classes := list(self.target.classes):
            columns["truth"] = [None if np.isnan(i) else classes[int(i)] for i in targets]
            columns["prediction"] = [classes[i] for output in outputs for i in output.classes]
            columns |= {f"p_{name}": predictions[:, i] for i, name in enumerate(classes)}
        return pd.DataFrame(columns)


def arrange_folds(
    visits: pd.DataFrame, folds: pd.DataFrame, target: Target, official: bool
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the rows of `visits` that have a fold for `target`, and their `Dataset.folds`.

    With `official`, the visits of the official test set are included.
    """
    selected = folds[(folds["target"] == target.key) & (official | (folds["fold"] != "test"))]
    by_repeat = selected.pivot(index=["speaker", "visit"], columns="repeat", values="fold")
    rows = visits.merge(by_repeat.reset_index(), on=["speaker", "visit"])
    return rows, rows[by_repeat.columns].fillna("test").replace("test", "-1").to_numpy(int)


def _hash_input(values: Any) -> str:
    if isinstance(values, pd.DataFrame):
        return hash_values(list(values), _hash_input(values.to_numpy(float)))
    if hasattr(values, "indptr"):
        arrays = values.data, values.indices.astype(np.int64), values.indptr.astype(np.int64)
        return hash_values(*(array.tobytes() for array in arrays))
    if values.dtype != object:
        return hash_values(values.shape, values.tobytes())
    # Each row is a text, or a list of rewrites or segments.
    return hash_values(
        [
            row if isinstance(row, str) else [hash_values(*item.hashed_values) for item in row]
            for row in values
        ]
    )
