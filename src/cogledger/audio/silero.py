"""Speech detection with Silero VAD."""

from functools import cache
from typing import Any

import numpy as np

from cogledger.audio.activity import HOP_MS, compute_loudness
from cogledger.audio.decode import SAMPLES_PER_MS
from cogledger.audio.spans import Span

# Silero's default of 250 ms would drop one-word answers.
MIN_SPEECH_MS = 100
# Silero misses faint speech, so a quiet recording's loud passages are raised to this level.
TARGET_LEVEL_DB = -22
MAX_GAIN_DB = 40


def detect_speech(waveform: np.ndarray) -> list[Span]:
    """Return the sorted spans in which anybody speaks, in whole hops."""
    model = _load_model()
    from silero_vad import get_speech_timestamps_sequence

    gain_db = min(TARGET_LEVEL_DB - np.percentile(compute_loudness(waveform), 98), MAX_GAIN_DB)
    timestamps = get_speech_timestamps_sequence(
        waveform * np.float32(10 ** (gain_db / 20)), model, min_speech_duration_ms=MIN_SPEECH_MS
    )
    hop_size = HOP_MS * SAMPLES_PER_MS
    return [(t["start"] // hop_size * HOP_MS, t["end"] // hop_size * HOP_MS) for t in timestamps]


@cache
def _load_model() -> Any:
    import torch

    # Importing silero_vad limits torch to one thread in the whole process.
    thread_count = torch.get_num_threads()
    from silero_vad import load_silero_vad

    torch.set_num_threads(thread_count)
    return load_silero_vad(sequence=True)
