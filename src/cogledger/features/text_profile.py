"""Detection of texts that are far outside a model's training distribution."""

from collections import Counter
from functools import cache
from typing import TypedDict

from cogledger.features.words import split_words

COMMON_WORD_COUNT = 200
# A fraction of the training texts' minimum coverage, low enough to flag only another language.
MIN_RELATIVE_COVERAGE = 0.25


class TextProfile(TypedDict):
    """A summary of the training texts. The keys are stored with each model.

    Attributes:
        words: The `COMMON_WORD_COUNT` words with the highest document frequency, sorted.
        share: The minimum, over the texts, of the fraction of a text's words that are in `words`.
        length: The minimum word count of a text.
    """

    words: list[str]
    share: float
    length: int


@cache
def build_text_profile(texts: tuple[str, ...]) -> TextProfile:
    """Return the profile of the training `texts`."""
    documents = [split_words(text) for text in texts]
    document_frequencies = Counter(word for words in documents for word in dict.fromkeys(words))
    vocabulary = {word for word, _ in document_frequencies.most_common(COMMON_WORD_COUNT)}
    return TextProfile(
        words=sorted(vocabulary),
        share=min(_compute_coverage(words, vocabulary) for words in documents),
        length=min(map(len, documents)),
    )


def is_out_of_vocabulary(text: str, profile: TextProfile) -> bool:
    """Return whether the profile's words cover far less of `text` than of any training text."""
    coverage = _compute_coverage(split_words(text), set(profile["words"]))
    return coverage < MIN_RELATIVE_COVERAGE * profile["share"]


def is_too_short(text: str, profile: TextProfile) -> bool:
    """Return whether `text` has fewer than half as many words as the shortest training text."""
    return len(split_words(text)) < profile["length"] / 2


def _compute_coverage(words: list[str], vocabulary: set[str]) -> float:
    return sum(word in vocabulary for word in words) / max(1, len(words))
