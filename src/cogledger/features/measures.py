"""Lexical, repetition, disfluency and syntactic measures that need no parser or dictionary."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import log, nan
from statistics import fmean, pstdev

from cogledger.features.fillers import count_fillers
from cogledger.features.words import PAUSE_PATTERN, split_words

# A period inside a number or a pause mark does not end an utterance.
UTTERANCE_END_PATTERN = re.compile(r"[?!…؟।。？！｡]+|[.．]+(?![\w.)])")
# In words. The type-token ratio decreases with text length, so it is computed in fixed windows.
SHORT_WINDOW_SIZE = 10
LONG_WINDOW_SIZE = 50


def split_utterances(text: str) -> list[list[str]]:
    """Return the words of each non-empty utterance."""
    return [words for part in UTTERANCE_END_PATTERN.split(text) if (words := split_words(part))]


def compute_text_measures(text: str, language: str | None = None) -> dict[str, float]:
    """Return the same keys in the same order for every text, with NaN where it is too short."""
    utterances = split_utterances(text)
    words = [word for utterance in utterances for word in utterance]
    return (
        _compute_lexical_measures(words)
        | _compute_repetition_measures(words, utterances)
        | _compute_disfluency_measures(text, words, language)
        | _compute_syntactic_measures(text, utterances)
    )


def _compute_lexical_measures(words: list[str]) -> dict[str, float]:
    counts = Counter(words)
    return {
        "log_words": log(1 + len(words)),
        "log_vocabulary": log(1 + len(counts)),
        "variety_near": _compute_mattr(words, SHORT_WINDOW_SIZE),
        "variety_far": _compute_mattr(words, LONG_WINDOW_SIZE),
        "said_once": _compute_mean(count == 1 for count in counts.values()),
        "word_length": _compute_mean(map(len, words)),
        "vocabulary_length": _compute_mean(map(len, counts)),
    }


def _compute_repetition_measures(words: list[str], utterances: list[list[str]]) -> dict[str, float]:
    encoded = " ".join(words).encode()
    trigrams = list(zip(words, words[1:], words[2:], strict=False))
    return {
        "pair_variety": _compute_mattr(list(pairwise(words)), LONG_WINDOW_SIZE),
        "triple_variety": _compute_mattr(trigrams, LONG_WINDOW_SIZE),
        "utterance_overlap": _compute_mean(
            len({*first} & {*second}) / len({*first, *second})
            for first, second in pairwise(utterances)
        ),
        "compression": len(zlib.compress(encoded)) / len(encoded) if encoded else nan,
    }


def _compute_disfluency_measures(
    text: str, words: list[str], language: str | None
) -> dict[str, float]:
    counts = {
        "fillers": count_fillers(words, language),
        "pauses": len(PAUSE_PATTERN.findall(text)),
        "word_repeats": sum(first == second for first, second in pairwise(words)),
        "phrase_repeats": sum(
            words[start : start + size] == words[start + size : start + 2 * size]
            for size in (2, 3)
            for start in range(len(words) - size)
        ),
        "false_starts": sum(
            1 < len(first) < len(second) and second.startswith(first)
            for first, second in pairwise(words)
        ),
    }
    # The square root stabilizes the variance of rare-event rates.
    return {name: (count / len(words)) ** 0.5 if words else nan for name, count in counts.items()}


def _compute_syntactic_measures(text: str, utterances: list[list[str]]) -> dict[str, float]:
    log_lengths = [log(len(utterance)) for utterance in utterances]
    terminators = UTTERANCE_END_PATTERN.findall(text)
    return {
        "log_utterance_length": _compute_mean(log_lengths),
        "utterance_length_spread": pstdev(log_lengths) if len(log_lengths) > 1 else nan,
        "short_utterances": _compute_mean(len(utterance) <= 3 for utterance in utterances),
        "same_opening": _compute_mean(
            first[0] == second[0] for first, second in pairwise(utterances)
        ),
        "questions": _compute_mean(terminator[0] in "?؟？" for terminator in terminators) ** 0.5,
    }


def _compute_mattr(tokens: Sequence[object], window_size: int) -> float:
    """Return the moving-average type-token ratio (MATTR), or NaN if there are no tokens."""
    size = min(window_size, len(tokens))
    starts = range(len(tokens) - size + 1) if tokens else ()
    return _compute_mean(len(set(tokens[start : start + size])) / size for start in starts)


def _compute_mean(values: Iterable[float]) -> float:
    """Return the mean, or NaN if there are no values."""
    value_list = list(values)
    return fmean(value_list) if value_list else nan
