"""Intervals of a recording."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cogledger.audio.activity import find_true_runs
from cogledger.audio.decode import SAMPLES_PER_MS

# Both are (start, end) in milliseconds. Turns may be unsorted and may overlap.
Span = tuple[int, int]
Turns = Sequence[Sequence[int]]

# A shorter difference between two segmentations of one recording is an imprecise boundary.
MIN_REMAINDER_MS = 300


def slice_waveform(waveform: np.ndarray, span: Span) -> np.ndarray:
    """Return a view of the samples in `span`."""
    return waveform[span[0] * SAMPLES_PER_MS : span[1] * SAMPLES_PER_MS]


def normalize_turns(turns: Turns, duration_ms: int) -> Iterator[Span]:
    """Yield the turns sorted, clipped to the duration, and trimmed so that none overlap."""
    previous_end = 0
    for start, end in sorted(map(tuple, turns)):
        start, end = max(start, previous_end), min(end, duration_ms)
        if start < end:
            yield start, end
            previous_end = end


def merge_spans(spans: Iterable[Sequence[int]], min_gap_ms: int) -> list[Span]:
    """Merge consecutive spans that are less than `min_gap_ms` apart."""
    merged: list[Span] = []
    for start, end in spans:
        if merged and start - merged[-1][1] < min_gap_ms:
            start = merged.pop()[0]
        merged.append((start, end))
    return merged


def sum_seconds(spans: Turns) -> float:
    """Return the total duration of spans that do not overlap."""
    return sum(end - start for start, end in spans) / 1000


def subtract_spans(spans: Turns, removed: Turns, min_ms: int = MIN_REMAINDER_MS) -> list[Span]:
    """Return the parts of the union of `spans` outside `removed` that last at least `min_ms`."""
    mask = np.zeros(max((end for _, end in spans), default=0), bool)
    for value, group in ((True, spans), (False, removed)):
        for start, end in group:
            mask[start:end] = value
    return [(start, end) for start, end in find_true_runs(mask).tolist() if end - start >= min_ms]
