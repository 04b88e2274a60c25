"""Assembly of a recording's transcript from encoded windows."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from icu4py.breakers import SentenceBreaker

from cogledger.audio.activity import (
    HOP_MS,
    compute_loudness,
    detect_voice_activity,
    find_quietest_time,
)
from cogledger.audio.decode import SAMPLES_PER_MS
from cogledger.audio.greedy import DecodedWindow, GreedyDecoder
from cogledger.audio.spans import Span, slice_waveform
from cogledger.audio.whisper import Whisper

BATCH_SIZE = 6
# The accuracy of Whisper's timestamps, and the minimum voice activity that can be a missed word.
TIMESTAMP_TOLERANCE_MS = 500
MIN_RETRY_WINDOW_MS = 4000
# Whisper sometimes omits all punctuation. A longer sentence is split into its phrases.
MAX_SENTENCE_MS = 30_000
TRAILING_REPETITION_PATTERN = re.compile(r"(.{1,80}?)\1{2,}.{0,80}$")


class TimedText(NamedTuple):
    """A phrase or sentence, with its times in the recording."""

    start_ms: int
    end_ms: int
    text: str


@dataclass(frozen=True)
class Window:
    """Concatenated segments that form one encoder input.

    Attributes:
        waveform: The concatenated samples.
        offsets_ms: The start of each segment in `waveform`.
        spans: The span of each segment in the recording.
    """

    waveform: np.ndarray
    offsets_ms: list[int]
    spans: list[Span]

    @property
    def duration_ms(self) -> int:
        return len(self.waveform) // SAMPLES_PER_MS

    def slice_span(self, start_ms: int, end_ms: int) -> Window:
        """Return the part of this window between two times that are relative to its start."""
        return replace(
            self,
            waveform=slice_waveform(self.waveform, (start_ms, end_ms)),
            offsets_ms=[offset - start_ms for offset in self.offsets_ms],
        )

    def to_recording_time(self, time_ms: int) -> int:
        """Return the time in the recording that corresponds to `time_ms` in this window."""
        segment_index = bisect_right(self.offsets_ms, time_ms) - 1
        start, end = self.spans[segment_index]
        return min(start + time_ms - self.offsets_ms[segment_index], end - 1)


class Transcriber:
    """Decodes a recording's windows in batches, and retries those that are decoded incompletely."""

    def __init__(self, whisper: Whisper, language: str | None) -> None:
        self.whisper, self.decoder = whisper, GreedyDecoder(whisper, language)
        # Each window is paired with its padded encoder output, or None if it is not yet encoded.
        self.queue: list[tuple[Window, Any]] = []
        self.phrases: list[TimedText] = []

    def add_window(self, window: Window, encoder_output: Any) -> None:
        """Enqueue `window` with its padded encoder output, and decode every full batch."""
        self._enqueue_window(window, encoder_output)
        while len(self.queue) >= BATCH_SIZE:
            self._decode_batch()

    def finish_transcript(self) -> list[TimedText]:
        """Decode the remaining windows, and return the sentences in time order."""
        while self.queue:
            self._decode_batch()
        return list(split_sentences(sorted(self.phrases), self.decoder.language or "und"))

    def _enqueue_window(self, window: Window, encoder_output: Any = None) -> None:
        # Whisper hallucinates text on silence.
        if detect_voice_activity(compute_loudness(window.waveform)).any():
            self.queue.append((window, encoder_output))

    def _decode_batch(self) -> None:
        batch, self.queue = self.queue[:BATCH_SIZE], self.queue[BATCH_SIZE:]
        encoder_outputs = [
            self.whisper.encode_waveform(window.waveform, pad=True) if output is None else output
            for window, output in batch
        ]
        results = self.decoder.decode_windows(encoder_outputs)
        for (window, _), decoded in zip(batch, results, strict=True):
            self._collect_phrases(window, decoded)

    def _collect_phrases(self, window: Window, decoded: DecodedWindow) -> None:
        """Keep the phrases that overlap voice activity, and enqueue the undecoded remainder."""
        duration_ms = window.duration_ms
        levels = compute_loudness(window.waveform)
        if decoded.is_aborted and duration_ms > MIN_RETRY_WINDOW_MS:
            boundary = find_quietest_time(levels, duration_ms // 3, 2 * duration_ms // 3)
            self._enqueue_window(window.slice_span(0, boundary))
            self._enqueue_window(window.slice_span(boundary, duration_ms))
            return

        is_active = detect_voice_activity(levels)
        decoded_until_ms = 0
        for phrase in decoded.phrases:
            text = self.whisper.tokenizer.decode(phrase.tokens)
            start, end = phrase.start_ms, min(phrase.end_ms or duration_ms, duration_ms)
            if not text.strip() or start >= end:
                continue
            decoded_until_ms = end
            start_hop = max(0, start - TIMESTAMP_TOLERANCE_MS) // HOP_MS
            end_hop = (end + TIMESTAMP_TOLERANCE_MS) // HOP_MS
            if is_active[start_hop:end_hop].any():
                if decoded.is_aborted:
                    text = TRAILING_REPETITION_PATTERN.sub(r"\1", text)
                span = window.to_recording_time(start), window.to_recording_time(end - 1) + 1
                self.phrases.append(TimedText(*span, text))
            if decoded.is_aborted:
                return

        remainder = is_active[(decoded_until_ms + TIMESTAMP_TOLERANCE_MS) // HOP_MS :]
        if decoded_until_ms and remainder.sum() * HOP_MS > TIMESTAMP_TOLERANCE_MS:
            self._enqueue_window(window.slice_span(decoded_until_ms, duration_ms))


def split_sentences(phrases: list[TimedText], language: str) -> Iterator[TimedText]:
    """Regroup Whisper's phrases, which end at pauses, into the sentences that annotation needs.

    A sentence's times span the phrases that it overlaps. One with no letter or digit is dropped.
    """
    full_text = "".join(phrase.text for phrase in phrases)
    offsets = [0, *accumulate(len(phrase.text) for phrase in phrases)]
    end = 0
    for sentence in SentenceBreaker(full_text, language):
        start, end = end, end + len(sentence)
        parts = [
            phrases[i]._replace(text=full_text[max(start, offsets[i]) : min(end, offsets[i + 1])])
            for i in range(bisect_right(offsets, start) - 1, bisect_right(offsets, end - 1))
        ]
        parts = [part for part in parts if part.text.strip()]
        if parts and parts[-1].end_ms - parts[0].start_ms <= MAX_SENTENCE_MS:
            parts = [TimedText(parts[0].start_ms, parts[-1].end_ms, sentence)]
        for part in parts:
            if any(map(str.isalnum, part.text)):
                yield part._replace(text=" ".join(part.text.split()))
