"""Naming a file's channels and tracks, and mixing channels to mono."""

import re

import numpy as np

CHANNEL_NAME = re.compile(r"(?:(ch(?:annel)?)|(track))?[ _-]?(\d{1,2})")
SIDES = {"left": "1", "l": "1", "right": "2", "r": "2"}
# Two microphones give a ratio near 1, and the same signal in phase a ratio near 0.
MIN_OPPOSITE_PHASE_RATIO = 3


def parse_channel(name: str) -> str | None:
    """Return `channel N` or `track N` for a name such as `left`, `ch2` or `2`, or else None."""
    name = name.strip().lower()
    if match := CHANNEL_NAME.fullmatch(SIDES.get(name, name)):
        return f"{match[2] or 'channel'} {int(match[3])}"
    return None


def get_index(channel: str | None, kind: str) -> int | None:
    """Return the zero-based index in a result of `parse_channel`, if it is of `kind`."""
    return int(channel.split()[1]) - 1 if channel and channel.startswith(kind) else None


def downmix_to_mono(samples: np.ndarray) -> np.ndarray:
    """Return the mean of one or two columns, with the second inverted if it would cancel the first.

    FFmpeg's downmix makes stereo 3 dB louder, which would leak the channel count to a model.
    """
    if samples.shape[1] == 1:
        return samples[:, 0]
    left, right = samples.T
    mean, difference = (left + right) / 2, (left - right) / 2
    return difference if difference.var() > MIN_OPPOSITE_PHASE_RATIO * mean.var() else mean
