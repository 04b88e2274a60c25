"""Sequence packing: a batch of segments, concatenated into rows of equal length.

Padding wastes most of the computation, and on a CPU torch's PackedSequence is slower still. A
separator step follows each segment, and the temporal networks propagate no state across it.
"""

from collections.abc import Sequence

import numpy as np

SEPARATOR = -1


def pack_segments(segments: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the frames by row and step, and each step's index in `segments`.

    A step outside every segment has a zero frame and the index SEPARATOR.
    """
    row_length = max(map(len, segments)) + 1
    row_ends: list[int] = []
    placements = []
    # First-fit decreasing bin packing.
    for index in sorted(range(len(segments)), key=lambda i: -len(segments[i])):
        size = len(segments[index]) + 1
        row = next((i for i, end in enumerate(row_ends) if end + size <= row_length), len(row_ends))
        if row == len(row_ends):
            row_ends.append(0)
        placements.append((index, row, slice(row_ends[row], row_ends[row] + size - 1)))
        row_ends[row] += size
    frames = np.zeros((len(row_ends), row_length, segments[0].shape[1]), np.float32)
    segment_indices = np.full((len(row_ends), row_length), SEPARATOR)
    for index, row, steps in placements:
        frames[row, steps], segment_indices[row, steps] = segments[index], index
    return frames, segment_indices
