"""The ensemble members: linear models, each of one transformation of one input."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from cogledger.evaluation.contract import ModelArrays
from cogledger.features.counts import HASHING_OPTIONS
from cogledger.features.measures import UTTERANCE_END_PATTERN
from cogledger.features.words import PAUSE_PATTERN, split_words
from cogledger.methods.scaling import (
    apply_scaler,
    apply_sublinear_tf,
    count_documents,
    fit_scaler,
    replace_data,
    select_columns,
)

# On unit-norm rows, this is the prior that a member explains half of the variance.
RIDGE_ALPHA = 1.0
# A word is frequent if at least this fraction of the speakers use it.
MIN_SPEAKER_FRACTION = 0.2


@dataclass(frozen=True)
class Member:
    """Ridge regression on TF-IDF or on standardized columns.

    Attributes:
        input_name: The input that the member reads.
        transform_input: Maps the input to the `values` of the methods. It is applied outside the
            inner folds, so it must transform each row independently.
    """

    input_name: str
    transform_input: Callable[[Any], Any] = lambda values: np.ascontiguousarray(values, float)

    def fit(self, values: Any, targets: np.ndarray, weights: np.ndarray) -> ModelArrays:
        """Return the model. `targets` are centered, so that no fold's mean enters its scores."""
        return self._fit_ridge(self._fit_scaler(values, weights), values, targets, weights)

    def predict(self, model: ModelArrays, values: Any) -> np.ndarray:
        """Return a score for each row and target."""
        # A sparse product sums each row separately, whereas BLAS's rounding depends on the batch.
        features = sparse.csr_matrix(self._compute_features(model, values))
        return features @ model["coef"] + model["intercept"]

    def _fit_ridge(
        self, scaler: ModelArrays, values: Any, targets: np.ndarray, weights: np.ndarray
    ) -> ModelArrays:
        ridge = Ridge(RIDGE_ALPHA).fit(self._compute_features(scaler, values), targets, weights)
        coef = ridge.coef_.reshape(targets.shape[1], -1).T
        return scaler | {"coef": coef, "intercept": np.atleast_1d(ridge.intercept_)}

    def _fit_scaler(self, values: Any, weights: np.ndarray) -> ModelArrays:
        return fit_scaler(values, weights)

    def _compute_features(self, model: ModelArrays, values: Any) -> Any:
        return apply_scaler(model, values)


class FrequentWordsMember(Member):
    """Ridge regression on the frequent words, each standardized so that none dominates."""

    def _fit_scaler(self, values: Any, weights: np.ndarray) -> ModelArrays:
        columns, speaker_counts = count_documents(values, weights)
        min_count = min(MIN_SPEAKER_FRACTION * weights.sum(), speaker_counts.max())
        # The weights of a speaker's visits may sum to just under 1.
        columns = columns[speaker_counts >= min_count - 1e-9]
        return fit_scaler(select_columns(values, columns).toarray(), weights) | {"columns": columns}

    def _compute_features(self, model: ModelArrays, values: Any) -> Any:
        return apply_scaler(model, select_columns(values, model["columns"]).toarray())


class LanguageModelMember(Member):
    """The log-perplexity difference of two n-gram models: of positive and of negative targets."""

    def fit(self, values: Any, targets: np.ndarray, weights: np.ndarray) -> ModelArrays:
        model = {"columns": np.unique(values.indices)}
        rates = self._compute_features(model, values)
        positive, negative = (
            normalize(rates.T @ (weights[:, None] * signed_targets.clip(min=0)), "l1", axis=0)
            for signed_targets in (targets, -targets)
        )
        # Interpolating equally with the pooled model bounds the effect of a single n-gram.
        pooled = (positive + negative) / 2 + 1e-12
        coef = np.log(positive + pooled) - np.log(negative + pooled)
        return model | {"coef": coef, "intercept": -np.average(rates @ coef, 0, weights)}

    def _compute_features(self, model: ModelArrays, values: Any) -> Any:
        return select_columns(values, model["columns"])


def _compute_rates(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    return normalize(counts, "l1")


def _compute_sqrt_rates(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    return replace_data(counts, np.sqrt(_compute_rates(counts).data))


def _binarize_counts(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    return replace_data(counts, np.ones(counts.nnz))


def _extract_phrases(text: str) -> list[str]:
    """Return the word unigrams and bigrams. Pauses and utterance boundaries are tokens too."""
    tokens = ["."]
    for utterance in UTTERANCE_END_PATTERN.split(text):
        first_span, *later_spans = PAUSE_PATTERN.split(utterance)
        tokens += split_words(first_span)
        for span in later_spans:
            tokens += ["(.)", *split_words(span)]
        tokens.append(".")
    return tokens + [" ".join(bigram) for bigram in pairwise(tokens)]


def _count_phrases(texts: np.ndarray) -> sparse.csr_matrix:
    return HashingVectorizer(analyzer=_extract_phrases, **HASHING_OPTIONS).transform(texts)


# Stored models use these names, and sum the members in this order.
MEMBERS = {
    "characters": Member("characters", apply_sublinear_tf),
    "character-models": LanguageModelMember("characters", _compute_rates),
    "phrases": Member("text", lambda texts: apply_sublinear_tf(_count_phrases(texts))),
    "phrase-models": LanguageModelMember(
        "text", lambda texts: _compute_rates(_count_phrases(texts))
    ),
    "profile": FrequentWordsMember("words", _compute_sqrt_rates),
    "coverage": FrequentWordsMember("words", _binarize_counts),
} | {
    name: Member(name)
    for name in ("embedding", "measures", "perplexity", "discourse", "whisper", "timing")
}
