"""Dividing one recording's speech between two voices.

A frame's nearest neighbors are the same phoneme, in the same voice if the recording has enough of
it. So chunks of one voice link to each other, and a cut with few links separates two voices.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cogledger.audio.activity import HOP_MS
from cogledger.audio.cepstra import regularize_covariance

MAX_CHUNK_HOPS = 1500 // HOP_MS
MIN_VOICE_HOPS = 1000 // HOP_MS
# The graph has a sample of a long recording, which bounds its cost.
MAX_GRAPH_CHUNKS = 120
MAX_GRAPH_FRAMES = 3000
NEIGHBOR_COUNT = 8
# Frames this close are alike because of the context, whoever speaks.
MIN_NEIGHBOR_HOPS = 300 // HOP_MS
NOVELTY_WEIGHT = 0.3
# A repeated phrase forms a cluster too, so the second voice may not be the first eigenvector.
EIGENVECTOR_COUNT = 3
PASS_COUNT = 2
# In log-likelihood per hop. Within a span, a change of voice needs more evidence than at a pause.
MAX_LOG_RATIO = 3
SPAN_SWITCH_COST = 60
PAUSE_SWITCH_COST = 20


class Partition(NamedTuple):
    """`evidence` is near -0.7 for one voice, and rises with the difference between two."""

    is_second: np.ndarray
    evidence: float


def partition_frames(features: np.ndarray, hops: np.ndarray) -> Partition | None:
    """Return the best division of the frames into two voices, or None if there are too few.

    Args:
        features: One row for each hop of speech.
        hops: The ascending index of each row's hop in the recording.
    """
    is_span_start = find_span_starts(hops)
    is_second, evidence = np.zeros(len(hops), bool), 0.0
    # A chunk may contain a change of voice at first. The next pass cuts chunks at those changes.
    for _ in range(PASS_COUNT):
        sample, chunks = _sample_chunks(is_span_start | np.diff(is_second, prepend=False))
        if (cut := _cut_graph(features, hops, sample, chunks)) is None:
            return None
        log_ratios = _compute_log_ratios(features, sample[~cut.is_second], sample[cut.is_second])
        is_second = decode_voices(log_ratios, is_span_start)
        if is_second.all() or not is_second.any():
            return None
        evidence = cut.evidence
        # If every change is at a pause, the next pass would have the same chunks.
        if is_span_start[1:][np.diff(is_second)].all():
            break
    return Partition(is_second, evidence)


def find_span_starts(hops: np.ndarray) -> np.ndarray:
    """Return whether each of the ascending `hops` starts a run of consecutive indices."""
    return np.diff(hops, prepend=-2) > 1


def split_spans(is_span_start: np.ndarray, max_length: int) -> list[np.ndarray]:
    """Return the row indices of each span's equal parts, which have at most `max_length` rows."""
    edges = [*np.flatnonzero(is_span_start), len(is_span_start)]
    return [
        rows
        for start, end in pairwise(edges)
        for rows in np.array_split(np.arange(start, end), -((start - end) // max_length))
    ]


def _sample_chunks(is_span_start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that form the graph, and the index of each one's chunk."""
    chunks = split_spans(is_span_start, MAX_CHUNK_HOPS)
    if len(chunks) > MAX_GRAPH_CHUNKS:
        chunks = [chunks[i * len(chunks) // MAX_GRAPH_CHUNKS] for i in range(MAX_GRAPH_CHUNKS)]
    step = max(2, -(-sum(map(len, chunks)) // MAX_GRAPH_FRAMES))
    chunks = [rows[::step] for rows in chunks]
    return np.concatenate(chunks), np.repeat(np.arange(len(chunks)), list(map(len, chunks)))


def _cut_graph(
    features: np.ndarray, hops: np.ndarray, sample: np.ndarray, chunks: np.ndarray
) -> Partition | None:
    """Return the division of `sample` with the most evidence. Its second voice is the shorter.

    Evidence is the second voice's novelty, minus its links to the first relative to chance.
    """
    if len(sample) <= NEIGHBOR_COUNT or not chunks.any():
        return None
    points = (features[sample] - features.mean(axis=0)).astype(np.float32)
    squares = (points**2).sum(axis=1)
    distances = squares[:, None] + squares - 2 * points @ points.T
    is_near = np.abs(hops[sample, None] - hops[sample]) < MIN_NEIGHBOR_HOPS
    distances[is_near | (chunks[:, None] == chunks)] = distances.max()
    links = _count_links(distances, chunks)
    expected_links = np.outer(links.sum(axis=1), links.sum(axis=1))
    np.fill_diagonal(expected_links, 0)
    expected_links *= links.sum() / expected_links.sum()

    def evaluate_side(side: np.ndarray) -> Partition:
        link_ratio = (side @ links @ ~side) / (side @ expected_links @ ~side)
        is_second = side[chunks]
        nearest = distances[~is_second].min(axis=0).clip(min=1e-6)
        novelty = np.log(np.median(nearest[is_second]) / np.median(nearest[~is_second]))
        return Partition(is_second, float(NOVELTY_WEIGHT * novelty - link_ratio))

    sides = _list_smaller_sides(links, np.bincount(chunks) * len(hops) / len(sample))
    return max(map(evaluate_side, sides), key=lambda cut: cut.evidence, default=None)


def _count_links(distances: np.ndarray, chunks: np.ndarray) -> np.ndarray:
    """Return the symmetric matrix of nearest-neighbor links between chunks."""
    neighbors = np.argpartition(distances, NEIGHBOR_COUNT)[:, :NEIGHBOR_COUNT]
    links = np.zeros((chunks[-1] + 1,) * 2)
    np.add.at(links, (chunks[:, None], chunks[neighbors]), 1)
    return links + links.T


def _list_smaller_sides(links: np.ndarray, sizes: np.ndarray) -> Iterator[np.ndarray]:
    """Yield a mask of the chunks beyond Otsu's threshold on each of the leading eigenvectors."""
    scales = links.sum(axis=1) ** -0.5
    vectors = np.linalg.eigh(links * np.outer(scales, scales))[1].T[::-1] * scales
    for vector in vectors[1 : 1 + EIGENVECTOR_COUNT]:
        sides = vector <= vector[:, None]
        sides ^= (sides @ sizes > sizes.sum() / 2)[:, None]
        sides = sides[(sides @ sizes >= MIN_VOICE_HOPS) & ((~sides).sum(axis=1) > 1)]
        deviations = sides @ (sizes * (vector - np.average(vector, weights=sizes)))
        if len(sides):
            yield sides[np.argmax(deviations**2 / (sides @ sizes * (~sides @ sizes)))]


def _compute_log_ratios(features: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return each frame's log-likelihood ratio for the voice of the rows `second`, by LDA."""
    means = [features[rows].mean(axis=0) for rows in (first, second)]
    residuals = np.vstack([features[first] - means[0], features[second] - means[1]])
    covariance = regularize_covariance(np.cov(residuals.T))
    return (features - np.mean(means, axis=0)) @ np.linalg.solve(covariance, means[1] - means[0])


def decode_voices(
    log_ratios: np.ndarray, is_span_start: np.ndarray, hop_counts: np.ndarray | int = 1
) -> np.ndarray:
    """Return whether each row is the second voice's on the Viterbi path.

    Args:
        log_ratios: The log-likelihood ratio per hop for the second voice.
        is_span_start: Whether a pause precedes the row.
        hop_counts: The length of each row.
    """
    log_ratios = hop_counts * log_ratios.clip(-MAX_LOG_RATIO, MAX_LOG_RATIO)
    switch_costs = np.where(is_span_start, PAUSE_SWITCH_COST, SPAN_SWITCH_COST)
    # With two states, only the difference of their scores matters.
    margins, margin = [], 0.0
    for log_ratio, cost in zip(log_ratios.tolist(), switch_costs.tolist(), strict=True):
        margins.append(margin)
        margin = min(max(margin, -cost), cost) + log_ratio
    states = np.empty(len(margins), bool)
    state = margin > 0
    for index in reversed(range(len(margins))):
        states[index] = state
        if abs(margins[index]) > switch_costs[index]:
            state = margins[index] > 0
    return states
