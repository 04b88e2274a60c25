"""Sequence packing."""

import numpy as np

from cogledger.methods.fusion.packing import SEPARATOR, pack_segments


def test_packing_keeps_every_frame_and_adds_little_padding():
    lengths = np.random.default_rng(0).lognormal(5, 0.6, 64).astype(int)
    _, segment_indices = pack_segments([np.ones((length, 1)) for length in lengths])
    assert np.bincount(segment_indices[segment_indices != SEPARATOR]).tolist() == lengths.tolist()
    assert segment_indices.size < 1.15 * lengths.sum()
