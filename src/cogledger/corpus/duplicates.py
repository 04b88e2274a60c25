"""Detecting near-duplicate text or audio under different speaker IDs, which leaks across folds."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import cache
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from cogledger.core.errors import format_truncated_list
from cogledger.core.hashing import hash_file
from cogledger.corpus.audio import compute_sketch
from cogledger.corpus.model import Problem, Recording
from cogledger.corpus.source import EXCLUSION_TABLE

Words = tuple[str, ...]
# Whether two recordings must not be duplicates of each other.
PairFilter = Callable[[Recording, Recording], bool]
DUPLICATE_REMEDY = (
    f"If they are one person, use one speaker ID. Otherwise, list one file in {EXCLUSION_TABLE}."
)

MIN_WORD_COUNT = 20  # Shorter descriptions of one picture can be equal by chance.
MAX_COMPARED_WORDS = 2000
NGRAM_LENGTH = 5
MAX_SPEAKERS_PER_NGRAM = 3  # A more frequent n-gram is a prompt or a stock phrase.
# These two keep the time linear when many visits are nearly identical.
MAX_TEXTS_PER_SPEAKER = 4  # for each n-gram
MAX_CANDIDATES_PER_TEXT = 12
MIN_SHARED_NGRAM_RATIO = 0.2
MIN_TEXT_SIMILARITY = 0.85
UNSPACED_SCRIPT = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f]")

DURATION_TOLERANCE_S = 0.2  # MP3 encoders pad both ends.
PREFIX_DURATION_S = 8
MIN_CORRELATION = 0.97
SKETCH_BATCH_SIZE = 256


def differ_in_speaker(first: Recording, second: Recording) -> bool:
    """Return whether the recordings have different speaker IDs."""
    return first.speaker != second.speaker


def find_duplicate_texts(
    recordings: list[Recording], is_distinct: PairFilter = differ_in_speaker
) -> Iterator[Problem]:
    """Yield a problem for each transcript that is a near-duplicate of another speaker's.

    Only texts that share rare n-grams are aligned, so the time is linear in the number of texts.
    """
    texts = [_split_words(" ".join(u.clean for u in r.utterances).casefold()) for r in recordings]
    texts = [words if len(words) >= MIN_WORD_COUNT else () for words in texts]
    recordings_by_text = defaultdict(list)
    for recording, words in zip(recordings, texts, strict=True):
        recordings_by_text[words].append(recording)
    for words, group in recordings_by_text.items():
        if (
            words
            and (speaker_count := len({r.speaker for r in group})) > MAX_SPEAKERS_PER_NGRAM
            and any(is_distinct(group[0], r) for r in group)
        ):
            names = format_truncated_list(r.recording for r in group)
            message = f"{speaker_count} speakers have identical text: {names}."
            yield Problem("note", "", message, "Unless they read a prompt, check for duplicates.")

    for i, j, similarity in sorted(_find_similar_pairs(texts, recordings, is_distinct)):
        first, second = recordings[i], recordings[j]
        yield Problem(
            "bias",
            first.file,
            f"The text is a near-duplicate of {second.file} (similarity {similarity:.0%}), "
            f"but the speakers are {first.speaker} and {second.speaker}.",
            DUPLICATE_REMEDY,
        )


def _find_similar_pairs(
    texts: list[Words], recordings: list[Recording], is_distinct: PairFilter
) -> set[tuple[int, int, float]]:
    """Return (lower index, higher index, similarity) of one duplicate of each text that has any."""
    ngram_sets, indices_by_ngram = _index_rare_ngrams(texts, [r.speaker for r in recordings])

    @cache
    def compute_similarity(i: int, j: int) -> float:
        min_shared_count = MIN_SHARED_NGRAM_RATIO * min(len(texts[i]), len(texts[j]))
        if len(ngram_sets[i] & ngram_sets[j]) < min_shared_count:
            return 0
        first, second = texts[i][:MAX_COMPARED_WORDS], texts[j][:MAX_COMPARED_WORDS]
        return SequenceMatcher(None, first, second, autojunk=False).ratio()

    pairs = set()
    for index, ngrams in enumerate(ngram_sets):
        counts = Counter(chain.from_iterable(indices_by_ngram[ngram] for ngram in ngrams))
        candidates = [
            other
            for other in sorted(counts, key=lambda other: (-counts[other], other))
            if other != index and is_distinct(recordings[index], recordings[other])
        ]
        for candidate in candidates[:MAX_CANDIDATES_PER_TEXT]:
            i, j = sorted((index, candidate))
            if (similarity := compute_similarity(i, j)) >= MIN_TEXT_SIMILARITY:
                pairs.add((i, j, similarity))
                break
    return pairs


def _index_rare_ngrams(
    texts: list[Words], speakers: list[str]
) -> tuple[list[set[int]], dict[int, list[int]]]:
    """Return the rare shared n-grams of each text, and for each n-gram the texts to compare."""
    # Storing hashes avoids garbage collection passes over millions of tuples.
    ngram_sets = [
        set(map(hash, zip(*(words[i:] for i in range(NGRAM_LENGTH)), strict=False)))
        for words in texts
    ]
    repeated_ngrams = {ngram for ngram, count in Counter(chain(*ngram_sets)).items() if count > 1}
    indices_by_ngram = defaultdict(list)
    for index, ngrams in enumerate(ngram_sets):
        for ngram in ngrams & repeated_ngrams:
            indices_by_ngram[ngram].append(index)
    rare_index = {}
    for ngram, indices in indices_by_ngram.items():
        if 1 < len(names := {speakers[index] for index in indices}) <= MAX_SPEAKERS_PER_NGRAM:
            groups = ([index for index in indices if speakers[index] == name] for name in names)
            rare_index[ngram] = [
                index for group in groups for index in group[:MAX_TEXTS_PER_SPEAKER]
            ]
    return [rare_index.keys() & ngrams for ngrams in ngram_sets], rare_index


def _split_words(text: str) -> Words:
    if not UNSPACED_SCRIPT.search(text):
        return tuple(re.findall(r"\w+", text))
    from icu4py.breakers import WordBreaker

    return tuple(word for word in WordBreaker(text, "und") if word[0].isalnum())


def find_duplicate_audio(
    directory: Path, recordings: list[Recording], is_distinct: PairFilter = differ_in_speaker
) -> Iterator[Problem]:
    """Yield a problem for each set of identical or transcoded audio files of different speakers."""
    recordings_by_path = {directory / r.audio: r for r in recordings if r.audio and r.duration_s}
    size_counts = Counter(path.stat().st_size for path in recordings_by_path)
    paths_by_content = defaultdict(list)
    for path in recordings_by_path:
        has_unique_size = size_counts[path.stat().st_size] == 1
        paths_by_content[path if has_unique_size else hash_file(path)].append(path)
    durations_s = {
        paths[0]: recordings_by_path[paths[0]].duration_s or 0
        for paths in paths_by_content.values()
    }
    for paths in [*paths_by_content.values(), *_find_transcoded_pairs(durations_s)]:
        duplicates = [recordings_by_path[path] for path in paths]
        if any(is_distinct(duplicates[0], r) for r in duplicates):
            speakers = dict.fromkeys(r.speaker for r in duplicates)
            other_files = format_truncated_list(r.audio for r in duplicates[1:])
            yield Problem(
                "bias",
                str(duplicates[0].audio),
                f"The audio is a duplicate of {other_files}, "
                f"but the speakers are {format_truncated_list(speakers)}.",
                DUPLICATE_REMEDY,
            )


def _find_transcoded_pairs(durations_s: dict[Path, float]) -> Iterator[list[Path]]:
    """Yield pairs of equal duration whose signals differ only in format, sample rate or gain."""
    similar_pairs = [
        (shorter, longer)
        for shorter, longer in pairwise(sorted(durations_s, key=lambda path: durations_s[path]))
        if durations_s[longer] - durations_s[shorter] <= DURATION_TOLERANCE_S
    ]
    paths = list(dict.fromkeys(chain(*similar_pairs)))
    sorted_durations_s = [durations_s[path] for path in paths]
    prefix_sketches = np.array([compute_sketch(path, PREFIX_DURATION_S) for path in paths])
    full_sketches, is_decoded = np.zeros_like(prefix_sketches), np.zeros(len(paths), bool)
    for index, path in enumerate(paths):
        first = bisect_left(sorted_durations_s, sorted_durations_s[index] - DURATION_TOLERANCE_S)
        # The search ends at the first batch with a match, so many copies take linear time.
        for start in range(first, index, SKETCH_BATCH_SIZE):
            batch = slice(start, min(start + SKETCH_BATCH_SIZE, index))
            is_match = prefix_sketches[batch] @ prefix_sketches[index] >= MIN_CORRELATION
            if not is_match.any():
                continue
            # Equal prefixes may be only a prerecorded instruction.
            required = np.append(start + np.flatnonzero(is_match), index)
            for other in required[~is_decoded[required]]:
                full_sketches[other] = compute_sketch(paths[other], sorted_durations_s[other])
            is_decoded[required] = True
            is_match &= full_sketches[batch] @ full_sketches[index] >= MIN_CORRELATION
            if is_match.any():
                yield sorted([paths[start + int(is_match.argmax())], path])
                break
