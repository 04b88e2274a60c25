"""Whether new speech is unlike a model's training speech.

Each training speaker is scored against the others, and the conformal quantile of those scores is
the threshold. So about one in twenty new speakers from the same population exceeds it.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TypedDict

import numpy as np

from cogledger.evaluation.conformal import compute_conformal_quantile
from cogledger.evaluation.weights import compute_speaker_weights
from cogledger.features.words import split_words


class WordProfile(TypedDict):
    """The number of training speakers who use each word, and the largest usual score.

    Words are hashed like the models' features, so that a stored model spells out no rare word.
    A text's score is the dot product of `weights` with its two measures of unfamiliarity.
    """

    speaker_counts: dict[str, int]
    speakers: int
    weights: list[float]
    threshold: float


class VoiceProfile(TypedDict):
    """The moments of the training visits' mean Whisper frames, and the largest usual distance."""

    mean: list[float]
    variance: list[float]
    threshold: float


@cache
def build_word_profile(texts: tuple[str, ...], speakers: tuple[str, ...]) -> WordProfile:
    """Return the profile of the training `texts`, each spoken by its entry of `speakers`."""
    documents, vocabularies = list(map(_hash_words, texts)), defaultdict(set)
    for speaker, words in zip(speakers, documents, strict=True):
        vocabularies[speaker].update(words)
    counts = Counter(word for vocabulary in vocabularies.values() for word in vocabulary)
    measures = np.array(
        [
            _measure_unfamiliarity(words, counts, len(vocabularies), held_out_count=1)
            for words in documents
        ]
    )
    weights = 1 / measures.std(axis=0).clip(min=1e-9)
    return WordProfile(
        speaker_counts=dict(sorted(counts.items())),
        speakers=len(vocabularies),
        weights=weights.tolist(),
        threshold=_find_threshold(measures @ weights, np.array(speakers)),
    )


def find_unlike_texts(texts: Iterable[str], profile: WordProfile) -> np.ndarray:
    """Return whether each text's words are less familiar than a training speaker's usually are."""
    counts, total = profile["speaker_counts"], profile["speakers"]
    measures = [_measure_unfamiliarity(_hash_words(text), counts, total) for text in texts]
    return np.array(measures) @ profile["weights"] > profile["threshold"]


def build_voice_profile(vectors: np.ndarray, speakers: Sequence[str]) -> VoiceProfile | None:
    """Return the profile of `vectors`, or None if fewer than three speakers have a finite one."""
    is_finite = np.isfinite(vectors).all(axis=1)
    vectors, ids = vectors[is_finite], np.array(speakers)[is_finite]
    if (count := len(set(ids))) < 3:
        return None
    weights = compute_speaker_weights(ids)[:, None]
    indices, moments, held_out_moments = np.unique(ids, return_inverse=True)[1], [], []
    for power in (1, 2):
        speaker_sums = np.zeros((count, vectors.shape[1]))
        np.add.at(speaker_sums, indices, weights * vectors**power)
        moments.append(speaker_sums.mean(axis=0))
        held_out_moments.append((speaker_sums.sum(axis=0) - speaker_sums[indices]) / (count - 1))
    mean, square = held_out_moments
    return VoiceProfile(
        mean=moments[0].tolist(),
        variance=(moments[1] - moments[0] ** 2).tolist(),
        threshold=_find_threshold(_compute_distances(vectors, mean, square - mean**2), ids),
    )


def find_unlike_voices(vectors: np.ndarray, profile: VoiceProfile) -> np.ndarray:
    """Return whether each mean frame is further from the training mean than is usual."""
    moments = np.array(profile["mean"]), np.array(profile["variance"])
    return _compute_distances(vectors, *moments) > profile["threshold"]


def _hash_words(text: str) -> list[str]:
    return [f"{zlib.crc32(word.encode()):08x}" for word in split_words(text)]


def _measure_unfamiliarity(
    words: list[str], speaker_counts: Mapping[str, int], speaker_total: int, held_out_count: int = 0
) -> tuple[float, float]:
    """Return the words' mean IDF, and minus their TF-IDF vector's overlap with the corpus's.

    The first is high for rare words, and the second for a text without the task's usual ones.
    `held_out_count` is 1 if the text's own speaker is among the counts.
    """
    frequencies, total = Counter(words), speaker_total - held_out_count
    if not frequencies:
        return np.log(total + 1), 0
    counts = np.array([speaker_counts.get(word, 0) - held_out_count for word in frequencies])
    idf = np.log((total + 1) / (counts + 1))
    vector = idf * list(frequencies.values())
    overlap = vector @ (idf * counts / total) / max(float(np.linalg.norm(vector)), 1e-9)
    return vector.sum() / len(words), -overlap


def _compute_distances(vectors: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return ((vectors - mean) ** 2 / variance.clip(min=1e-12)).mean(axis=1)


def _find_threshold(scores: np.ndarray, speakers: np.ndarray) -> float:
    """With too few speakers for the quantile, the largest score is the closest to it."""
    quantile = compute_conformal_quantile(scores, speakers)
    return float(scores.max()) if quantile is None else quantile
