"""PLS regression on sentence embeddings, with rare scores oversampled by synthetic samples."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cogledger.core.files import JsonValue
from cogledger.evaluation.contract import FitResult, ModelArrays, Rewrite, Rows, TrainingData
from cogledger.evaluation.lineage import CallOrigin
from cogledger.methods.pls import compute_pls_path

MAX_DISCRETE_RANGE = 30
BIN_COUNT = 10
REWRITE_SOURCES = ("random", "similarity")


@dataclass(frozen=True)
class AugmentedPls:
    """PLS regression. The inner folds select the number of components and one value of `k`.

    Attributes:
        source: "none", or a key of `catalog.families.augmentation.SAMPLE_SOURCES`.
        k: Candidates for the maximum number of synthetic samples per speaker.
        max_components: The largest number of components to try.
        noise: The scale of the source "noise", in standard deviations of each dimension.
    """

    source: str
    k: list[int]
    max_components: int
    noise: float = 0

    def fit(self, training: TrainingData) -> FitResult:
        x, y = training.rows.inputs["embedding"], training.targets
        oversampler = _Oversampler(self, training)
        errors = np.zeros((len(self.k), self.max_components))
        for train, validation in training.inner_folds:
            for k_index, k in enumerate(self.k):
                augmented = oversampler.augment_rows(train, k)
                coef, intercept = augmented.fit_path(self.max_components)
                residuals = x[validation] @ coef + intercept - y[validation, None]
                errors[k_index] += training.weights[validation] @ residuals**2
        k_index, path_index = divmod(int(errors.argmin()), self.max_components)
        augmented = oversampler.augment_rows(np.arange(len(y)), self.k[k_index])
        coef, intercept = augmented.fit_path(path_index + 1)
        style_counts = Counter(rewrite.style for rewrite in augmented.rewrites)
        chosen: dict[str, JsonValue] = {
            "components": path_index + 1,
            "k": self.k[k_index],
            "samples": len(augmented.y) - len(y),
            "styles": dict(sorted(style_counts.items())),
        }
        model = {"coef": coef[:, path_index], "intercept": intercept[path_index:]}
        trained_origins = {rewrite.origin for rewrite in augmented.rewrites}
        return FitResult(model, chosen, oversampler.read_origins, trained_origins)

    def predict(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        return rows.inputs["embedding"] @ model["coef"] + model["intercept"]


def assign_score_bins(scores: np.ndarray) -> np.ndarray:
    """Return each score's bin index: one bin per integer on a short scale, else of equal width."""
    if np.ptp(scores) <= MAX_DISCRETE_RANGE and (scores % 1 == 0).all():
        return (scores - scores.min()).astype(int)
    return np.digitize(scores, np.histogram_bin_edges(scores, BIN_COUNT)[1:-1])


def compute_sample_counts(
    scores: np.ndarray, available_counts: np.ndarray, priorities: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the number of samples to take from each row, to fill each bin toward the largest.

    Within a bin, samples are taken round-robin over the rows, in ascending order of `priorities`.
    A bin's size is the sum of its rows' `weights`.
    """
    bins = assign_score_bins(scores)
    bin_sizes = np.bincount(bins, weights)
    # One entry per available sample.
    rows = np.repeat(np.arange(len(scores)), available_counts)
    rounds = np.arange(len(rows)) - np.searchsorted(rows, rows)
    rows = rows[np.lexsort((priorities[rows], rounds, bins[rows]))]
    rank_in_bin = np.arange(len(rows)) - np.searchsorted(bins[rows], bins[rows])
    deficits = (bin_sizes.max() - bin_sizes).round()
    return np.bincount(rows[rank_in_bin < deficits[bins[rows]]], minlength=len(scores))


class _AugmentedData(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    rewrites: list[Rewrite]

    def fit_path(self, max_components: int) -> tuple[np.ndarray, np.ndarray]:
        return compute_pls_path(self.x, self.y, self.weights, max_components)


class _Oversampler:
    """Generates the synthetic samples of one fit, and records each rewrite that it reads."""

    def __init__(self, method: AugmentedPls, training: TrainingData) -> None:
        self.method, self.inputs = method, training.rows.inputs
        self.x, self.y, self.weights = self.inputs["embedding"], training.targets, training.weights
        self.random = np.random.default_rng(training.seed)
        # Drawn first, so that every source oversamples the same speakers in the same order.
        self.priorities = self.random.permutation(len(self.y))
        self.read_origins: set[CallOrigin] = set()
        self._ranked_rewrites: dict[int, list[Rewrite]] = {}
        if method.source in REWRITE_SOURCES:
            self.available_counts = np.array([len(row) for row in self.inputs["rewrites"]])
        elif method.source == "written":
            self.available_counts = self.inputs["anchor"] * self.inputs["written"].any(axis=1)
        elif "rewrite_counts" in self.inputs:
            # A rejected rewrite must not give the balancing runs more samples than the LLM's.
            self.available_counts = self.inputs["rewrite_counts"]
        else:
            self.available_counts = self.inputs.get("anchor", np.zeros(len(self.y))) * max(method.k)

    def augment_rows(self, real_rows: np.ndarray, k: int) -> _AugmentedData:
        """Return the rows at the indices `real_rows`, followed by up to `k` samples from each."""
        source = self.method.source
        available_counts = np.minimum(self.available_counts[real_rows], k).astype(int)
        counts = compute_sample_counts(
            self.y[real_rows], available_counts, self.priorities[real_rows], self.weights[real_rows]
        )
        parent_rows = np.repeat(real_rows, counts)
        samples = self.inputs["written" if source == "written" else "embedding"][parent_rows]
        rewrites = []
        if source == "noise":
            real, weights = self.x[real_rows], self.weights[real_rows]
            variances = np.average((real - np.average(real, 0, weights)) ** 2, 0, weights)
            noise_std = self.method.noise * np.sqrt(variances)
            samples = samples + noise_std * self.random.standard_normal(samples.shape)
        elif source in REWRITE_SOURCES and len(parent_rows):
            for row, count in zip(real_rows[counts > 0], counts[counts > 0], strict=True):
                rewrites += self._rank_rewrites(row)[:count]
            self.read_origins.update(rewrite.origin for rewrite in rewrites)
            samples = np.array([rewrite.vector for rewrite in rewrites])
        x, y = np.vstack([self.x[real_rows], samples]), self.y[np.append(real_rows, parent_rows)]
        # A synthetic sample counts as one speaker, whatever its parent's number of visits.
        weights = np.append(self.weights[real_rows], np.ones(len(parent_rows)))
        return _AugmentedData(x, y, weights, rewrites)

    def _rank_rewrites(self, row: int) -> list[Rewrite]:
        """Return the row's rewrites in random order, or by descending cosine similarity."""
        if row not in self._ranked_rewrites:
            rewrites = self.inputs["rewrites"][row]
            if self.method.source == "random":
                order = self.random.permutation(len(rewrites))
            else:
                vectors = np.array([rewrite.vector for rewrite in rewrites])
                similarities = vectors @ self.x[row] / np.linalg.norm(vectors, axis=1)
                order = np.argsort(-similarities, kind="stable")
                self.read_origins.update(rewrite.origin for rewrite in rewrites)
            self._ranked_rewrites[row] = [rewrites[i] for i in order]
        return self._ranked_rewrites[row]
