"""Selection of the participant's speech, and its division into segments for Whisper."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from cogledger.audio.activity import (
    HOP_MS,
    SILENCE_DB,
    compute_loudness,
    detect_voice_activity,
    find_quietest_time,
    find_true_runs,
)
from cogledger.audio.decode import SAMPLES_PER_MS, AudioError, read_waveform
from cogledger.audio.heard import Detector
from cogledger.audio.silero import detect_speech
from cogledger.audio.spans import Span, Turns, merge_spans, normalize_turns, slice_waveform

WINDOW_MS = 30_000
# Transcribers set timestamps manually, so the last one can exceed the duration.
TIMESTAMP_TOLERANCE_MS = 1000
# A disconnected microphone records stationary noise below this level.
MAX_MICROPHONE_NOISE_DB = -45
# Detected speech is split to about the length of an utterance, and keeps its short pauses.
MAX_DETECTED_SEGMENT_MS = 10_000
MIN_DETECTED_GAP_MS = 2000
DETECTED_MARGIN_MS = 400
# A margin ends this far from the examiner's speech, whose onset is uncertain.
EXAMINER_GUARD_MS = 200
# A shorter gap between two turns cannot contain another speaker.
MIN_TURN_GAP_MS = 100


@dataclass(frozen=True)
class Speech:
    """The participant's speech in a recording.

    Attributes:
        waveform: The whole recording.
        segments: The spans to encode, each at most `WINDOW_MS` long.
        merged_turns: The spans with no other speaker, including the participant's pauses.
    """

    waveform: np.ndarray
    segments: list[Span]
    merged_turns: list[Span]

    def get_samples(self, span: Span) -> np.ndarray:
        """Return a view of the samples in `span`."""
        return slice_waveform(self.waveform, span)


def find_speech(
    path: Path,
    turns: Turns,
    examiner_turns: Turns | None = None,
    channel: str | None = None,
    detector: Detector = "silero",
) -> Speech:
    """Decode a recording and return the participant's speech.

    Args:
        path: An audio file.
        turns: The participant's turns. If empty, all detected speech is the participant's.
        examiner_turns: When anybody else speaks, so that every other gap between `turns` is the
            participant's pause. None means that it is unknown.
        channel: The only channel or track to read.
        detector: What detects speech if `turns` is empty.

    Raises:
        AudioError: The audio is invalid, has no speech, or ends before the last turn does.
    """
    waveform = read_waveform(path, channel)
    if not turns:
        turns, examiner_turns = require_speech(waveform, detector), []
    else:
        _require_sound(waveform)
    spans = _clip_turns(waveform, turns)
    if examiner_turns is None:
        merged_turns, max_ms = merge_spans(spans, MIN_TURN_GAP_MS), WINDOW_MS
    else:
        groups = list(_extend_spans(spans, examiner_turns, len(waveform) // SAMPLES_PER_MS))
        spans = [span for group in groups for span in group]
        merged_turns = [(group[0][0], group[-1][1]) for group in groups]
        max_ms = MAX_DETECTED_SEGMENT_MS
    # Corpora often mute personal names, which can leave a whole turn silent.
    segments = [
        span
        for span in _split_long_spans(waveform, spans, max_ms)
        if compute_loudness(slice_waveform(waveform, span)).max() > SILENCE_DB
    ]
    if not segments:
        raise AudioError(
            f"audio is silent in every turn of the participant: turn count {len(turns)}, "
            f"threshold {SILENCE_DB} dBFS"
        )
    return Speech(waveform, segments, merged_turns)


def require_speech(waveform: np.ndarray, detector: Detector = "silero") -> list[Span]:
    """Return the spans in which anybody speaks. Raises AudioError if there is none."""
    levels, is_active = _require_sound(waveform)
    if not is_active.any():
        raise AudioError(f"audio has no speech: stationary signal at {np.median(levels):.0f} dBFS")
    if detector == "loudness":
        return [(start, end) for start, end in (find_true_runs(is_active) * HOP_MS).tolist()]
    if not (spans := detect_speech(waveform)):
        raise AudioError("audio has no speech: Silero VAD detects only other sounds")
    return spans


def _require_sound(waveform: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the level and the activity of each hop."""
    levels = compute_loudness(waveform)
    is_active = detect_voice_activity(levels)
    if not is_active.any() and (median_db := np.median(levels)) < MAX_MICROPHONE_NOISE_DB:
        raise AudioError(
            f"audio is silent: no voice activity, median level {median_db:.0f} dBFS, "
            f"threshold {MAX_MICROPHONE_NOISE_DB} dBFS"
        )
    return levels, is_active


def _clip_turns(waveform: np.ndarray, turns: Turns) -> list[Span]:
    duration_ms = len(waveform) // SAMPLES_PER_MS
    last_timestamp_ms = max(end for _, end in turns)
    if last_timestamp_ms > duration_ms + TIMESTAMP_TOLERANCE_MS:
        raise AudioError(
            f"audio is truncated: duration {duration_ms / 1000:.1f} s, last timestamp "
            f"{last_timestamp_ms / 1000:.1f} s, tolerance {TIMESTAMP_TOLERANCE_MS / 1000:.1f} s"
        )
    return list(normalize_turns(turns, duration_ms))


def _extend_spans(
    spans: list[Span], examiner_turns: Turns, duration_ms: int
) -> Iterator[list[Span]]:
    """Yield the spans between each two of the examiner's turns, with margins and short pauses."""
    others = list(normalize_turns(examiner_turns, duration_ms))
    other_starts = [start for start, _ in others]
    for index, group in groupby(spans, lambda span: bisect_right(other_starts, span[0])):
        earliest = others[index - 1][1] + EXAMINER_GUARD_MS if index else 0
        latest = others[index][0] - EXAMINER_GUARD_MS if index < len(others) else duration_ms
        yield [
            (
                min(start, max(earliest, start - DETECTED_MARGIN_MS)),
                max(end, min(latest, end + DETECTED_MARGIN_MS)),
            )
            for start, end in merge_spans(group, MIN_DETECTED_GAP_MS)
        ]


def _split_long_spans(waveform: np.ndarray, spans: list[Span], max_ms: int) -> Iterator[Span]:
    """Split spans longer than `max_ms` at level minima, into parts of at least a fifth of it."""
    for start, end in spans:
        while end - start > max_ms:
            latest_ms = min(max_ms, end - start - max_ms // 5)
            levels = compute_loudness(slice_waveform(waveform, (start, start + max_ms)))
            boundary = start + find_quietest_time(levels, max_ms // 2, latest_ms)
            yield start, boundary
            start = boundary
        yield start, end
