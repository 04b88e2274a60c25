"""Recurrence plots of a text's characters, as images and as histograms of line lengths."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cogledger.core.errors import UserError

# The paper's character codes, numbered from 1. Code 0 is padding.
ALPHABET = "abcdefghijklmnopqrstuvwxyz ."
# pyts allocates 17 bytes per pair of characters, which is 1.7 GB at this length.
MAX_MATRIX_CHARACTERS = 10_000
# Diagonal line lengths are clipped to this, because each further character costs one pass.
MAX_LINE_LENGTH = 256


def encode_characters(text: str) -> np.ndarray:
    """Return the integer code of each character of the lowercased, NFC-normalized `text`.

    Characters outside `ALPHABET` get the subsequent codes, in Unicode order within this text.
    """
    normalized = unicodedata.normalize("NFC", text.lower())
    code_points = np.frombuffer(normalized.encode("utf-32-le", "surrogatepass"), np.uint32)
    symbols = [*map(ord, ALPHABET), *sorted(map(ord, set(normalized) - set(ALPHABET)))]
    lookup_table = np.zeros(max(symbols) + 1, int)
    lookup_table[symbols] = np.arange(1, len(symbols) + 1)
    return lookup_table[code_points]


@dataclass(frozen=True)
class LineStatistics:
    """The line statistics of a recurrence plot. Each array is a histogram indexed by length.

    Attributes:
        state_count: The number of states, which is the size of the recurrence matrix.
        point_count: The number of recurrence points off the main diagonal.
        diagonal: Diagonal lines, excluding the main diagonal.
        vertical: Vertical lines.
        gaps: Runs of non-recurrent points between two vertical lines.
    """

    state_count: int
    point_count: int
    diagonal: np.ndarray
    vertical: np.ndarray
    gaps: np.ndarray


@dataclass(frozen=True)
class RecurrencePlotter:
    """Computes recurrence plots from a time-delay embedding of character codes.

    Attributes:
        dimension: The number of characters in a state.
        delay: The distance between those characters.
        threshold: The maximum distance between recurrent states, in standard deviations of the
            text's codes. None means that only equal states recur.
        length: The length to which each text is truncated or padded. None leaves it unchanged.
    """

    dimension: int = 1
    delay: int = 1
    threshold: float | None = None
    length: int | None = None

    def render_image(self, text: str, size: int) -> np.ndarray:
        """Return a `size` by `size` float32 image of the recurrence rate in each patch."""
        if self.threshold is not None:
            return _render_matrix_image(self, text, size)
        frequencies = _compute_bin_frequencies(self._encode_states(text), size)
        return (frequencies @ frequencies.T).astype(np.float32)

    def count_lines(self, text: str) -> LineStatistics:
        """Return the line statistics of the text's recurrence plot."""
        if self.threshold is not None:
            return count_matrix_lines(self.compute_matrix(text))
        return _count_state_lines(self._encode_states(text))

    def compute_matrix(self, text: str) -> np.ndarray:
        """Return the full boolean recurrence matrix, computed by pyts.

        Raises:
            UserError: The text is longer than `MAX_MATRIX_CHARACTERS`.
        """
        series = self._encode_series(text)
        if len(series) > MAX_MATRIX_CHARACTERS:
            raise UserError(
                "params.yaml: recurrence.threshold requires the full recurrence matrix, which is "
                f"too large for {len(series):,} characters (maximum {MAX_MATRIX_CHARACTERS:,}). "
                "Set it to null, or list the longer recordings in data/raw/exclude.csv."
            )
        if not self._count_states(series):
            return np.zeros((0, 0), bool)
        # Importing pyts triggers about 30 s of JIT compilation.
        from pyts.image import RecurrencePlot

        # pyts tests distance < radius, and the paper's equation 1 tests distance <= radius.
        radius = (self.threshold or 0) * series.std() + 1e-9
        plot = RecurrencePlot(self.dimension, self.delay if self.dimension > 1 else 1, radius)
        return plot.transform(series[None])[0].astype(bool)

    def _encode_series(self, text: str) -> np.ndarray:
        series = encode_characters(text)[: self.length]
        return series if self.length is None else np.pad(series, (0, self.length - len(series)))

    def _count_states(self, series: np.ndarray) -> int:
        return max(0, len(series) - (self.dimension - 1) * self.delay)

    def _encode_states(self, text: str) -> np.ndarray:
        """Return a small integer id for each state. Equal states have equal ids."""
        series = self._encode_series(text)
        states = series[: self._count_states(series)]
        for step in range(1, self.dimension):
            states = _encode_pairs(states, series[step * self.delay :][: len(states)])
        return states


def _encode_pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the rank of each pair (first[i], second[i]) among the distinct pairs."""
    return np.unique(first * (second.max(initial=0) + 1) + second, return_inverse=True)[1]


def _compute_bin_frequencies(states: np.ndarray, bin_count: int) -> np.ndarray:
    """Return the frequency of each state id (columns) in equal bins of the sequence (rows).

    A state that crosses a bin boundary is divided between the bins in proportion to its overlap.
    """
    state_count = len(states)
    if not state_count:
        return np.zeros((bin_count, 1))
    # In units of 1 / bin_count states, both states and bins start at integers.
    state_starts = np.arange(state_count) * bin_count
    bin_starts = np.arange(bin_count) * state_count
    starts = np.sort(np.r_[state_starts, bin_starts], kind="stable")
    weights = np.diff(starts, append=state_count * bin_count) / state_count
    id_count = states.max() + 1
    flat_indices = starts // state_count * id_count + states[starts // bin_count]
    return np.bincount(flat_indices, weights, bin_count * id_count).reshape(bin_count, id_count)


@lru_cache(maxsize=2048)
def _render_matrix_image(plotter: RecurrencePlotter, text: str, size: int) -> np.ndarray:
    matrix = plotter.compute_matrix(text)
    if not matrix.size:
        return np.zeros((size, size), np.float32)
    weights = _compute_bin_frequencies(np.arange(len(matrix)), size)
    return (weights @ matrix @ weights.T).astype(np.float32)


def _count_state_lines(states: np.ndarray) -> LineStatistics:
    """Return the line statistics for exact recurrence, without building the matrix.

    A diagonal line is a repeated n-gram of states, and a vertical line is a run of one state.
    """
    # pair_counts[n - 1] is the number of ordered pairs of equal n-grams.
    pair_counts = np.zeros(MAX_LINE_LENGTH + 1, int)
    starts, ngram_ids = np.arange(len(states)), states
    for length in range(1, len(pair_counts) + 1):
        occurrences = np.bincount(ngram_ids)
        pair_counts[length - 1] = occurrences @ (occurrences - 1)
        # Only a repeated n-gram can be the prefix of a longer repeated n-gram.
        is_extendable = (occurrences[ngram_ids] > 1) & (starts + length < len(states))
        if not is_extendable.any():
            break
        starts = starts[is_extendable]
        ngram_ids = _encode_pairs(ngram_ids[is_extendable], states[starts + length])
    # A line of length n or more contains one more pair of n-grams than of (n + 1)-grams.
    cumulative_line_counts = -np.diff(pair_counts)
    diagonal = np.r_[0, -np.diff(cumulative_line_counts, append=0)]

    # A run of a state is a vertical line in the column of each occurrence of that state.
    run_starts = np.flatnonzero(np.diff(states, prepend=-1))
    run_lengths = np.diff(run_starts, append=len(states))
    run_states = states[run_starts]
    column_counts = np.bincount(states)[run_states]
    vertical = np.bincount(run_lengths, column_counts)

    # A gap separates two consecutive runs of the same state.
    order = np.argsort(run_states, kind="stable")
    is_same_state = np.diff(run_states[order]) == 0
    earlier, later = order[:-1][is_same_state], order[1:][is_same_state]
    gap_lengths = run_starts[later] - run_starts[earlier] - run_lengths[earlier]
    gaps = np.bincount(gap_lengths, column_counts[earlier])
    return LineStatistics(len(states), int(pair_counts[0]), diagonal, vertical, gaps)


def count_matrix_lines(matrix: np.ndarray) -> LineStatistics:
    """Return the line statistics of a symmetric boolean recurrence matrix."""
    state_count = len(matrix)
    diagonal = np.zeros(MAX_LINE_LENGTH + 1, int)
    vertical, gaps = np.zeros((2, state_count + 1), int)
    for index in range(state_count):
        run_lengths = _compute_run_lengths(matrix[index])
        vertical += np.bincount(run_lengths[::2], minlength=len(vertical))
        gaps += np.bincount(run_lengths[1::2], minlength=len(gaps))
        # By symmetry, each line above the main diagonal also occurs below it.
        line_lengths = _compute_run_lengths(matrix.diagonal(index + 1))[::2].clip(
            max=MAX_LINE_LENGTH
        )
        diagonal += 2 * np.bincount(line_lengths, minlength=len(diagonal))
    return LineStatistics(state_count, int(matrix.sum() - state_count), diagonal, vertical, gaps)


def _compute_run_lengths(mask: np.ndarray) -> np.ndarray:
    """Return the lengths of the true runs, alternating with those of the gaps between them."""
    return np.diff(np.flatnonzero(np.diff(mask, prepend=False, append=False)))
