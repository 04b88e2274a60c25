"""Sparse counts of words and character n-grams.

Columns are indexed by hash, so no vocabulary is fitted and counting can precede cross-validation.
"""

from collections.abc import Iterable
from typing import Any

from sklearn.feature_extraction.text import HashingVectorizer

from cogledger.features.words import split_words

HASHING_OPTIONS = {"n_features": 2**30, "alternate_sign": False, "norm": None}


def count_words(texts: Iterable[str]) -> Any:
    """Return a sparse matrix of word counts, with one row per text."""
    return HashingVectorizer(analyzer=split_words, **HASHING_OPTIONS).transform(texts)


def count_character_ngrams(texts: Iterable[str]) -> Any:
    """Return a sparse matrix of character 2- to 4-gram counts, with one row per text."""
    return HashingVectorizer(analyzer="char", ngram_range=(2, 4), **HASHING_OPTIONS).transform(
        texts
    )


def count_tokens(token_lists: Iterable[list[str]]) -> Any:
    """Return a sparse matrix of token counts, with one row per list."""
    return HashingVectorizer(analyzer=list, **HASHING_OPTIONS).transform(token_lists)
