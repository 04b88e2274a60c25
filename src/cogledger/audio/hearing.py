"""The analysis of one recording, shared by training and prediction."""

from collections.abc import Iterator
from io import BytesIO
from itertools import accumulate
from pathlib import Path

import numpy as np

from cogledger.audio.heard import (
    AudioAnalysis,
    SegmentRow,
    Settings,
    SoundRow,
    UtteranceRow,
    get_frames_filename,
)
from cogledger.audio.measures import compute_background_spectrum, compute_timing_measures
from cogledger.audio.spans import Span, Turns
from cogledger.audio.speech import WINDOW_MS, Speech, find_speech
from cogledger.audio.transcript import Transcriber, Window
from cogledger.audio.whisper import FRAME_MS, SAMPLES_PER_FRAME, count_frames, load_whisper
from cogledger.core.device import use_deterministic_kernels


@use_deterministic_kernels()
def hear(
    path: Path,
    turns: Turns,
    settings: Settings,
    examiner_turns: Turns | None = None,
    channel: str | None = None,
) -> AudioAnalysis:
    """Return a recording's Whisper frames, acoustic measures and, optionally, transcript.

    The result depends only on the file's content and the other arguments. It has no utterances if
    Whisper recognizes no word.

    Args:
        path: An audio file in any format that FFmpeg decodes.
        turns: The participant's turns as (start, end) in milliseconds. If empty, all detected
            speech is the participant's.
        settings: The checkpoint, and what to compute with it.
        examiner_turns: When anybody else speaks, if that is known. The other gaps between `turns`
            are then the participant's pauses.
        channel: The only channel or track to read, as in `channel 2`.

    Raises:
        AudioError: The audio is invalid, has no speech, or ends before the last turn does.
        UserError: The file or the checkpoint cannot be loaded, or the language is unsupported.
    """
    speech = find_speech(path, turns, examiner_turns, channel, settings.detector)
    whisper = load_whisper(settings.model, settings.revision)
    transcriber = Transcriber(whisper, settings.language) if settings.transcribe else None
    pool_size = 1000 // FRAME_MS // settings.frames_per_second
    segments: list[SegmentRow] = []
    pooled_frames, frame_sums = [], []
    frame_count = pooled_count = 0
    # The decoder needs 30 s windows, so packing segments into them saves encoder passes.
    for window in _build_windows(speech, pack=settings.transcribe and not settings.pad):
        encoded = whisper.encode_waveform(window.waveform, pad=settings.transcribe or settings.pad)
        window_frames = encoded.float().cpu().numpy()
        for offset_ms, span in zip(window.offsets_ms, window.spans, strict=True):
            frames = window_frames[offset_ms // FRAME_MS :][
                : count_frames(speech.get_samples(span))
            ]
            pooled = _pool_frames(frames, pool_size)
            pooled_frames.append(pooled)
            frame_sums.append(frames.sum(axis=0, dtype=float))
            segments.append(
                SegmentRow(start_ms=span[0], end_ms=span[1], first=pooled_count, frames=len(pooled))
            )
            frame_count += len(frames)
            pooled_count += len(pooled)
        if transcriber:
            transcriber.add_window(window, encoded)

    sentences = transcriber.finish_transcript() if transcriber else []
    np.save(frames_file := BytesIO(), np.concatenate(pooled_frames))
    return AudioAnalysis(
        segments=segments,
        utterances=[
            UtteranceRow(start_ms=start, end_ms=end, verbatim=text, clean=text)
            for start, end, text in sentences
        ],
        sound=SoundRow(
            speech_s=sum(end - start for start, end in speech.segments) / 1000,
            mean_frame=(np.sum(frame_sums, axis=0) / frame_count).tolist(),
            timing=compute_timing_measures(speech),
            background=compute_background_spectrum(speech.waveform),
        ),
        language=transcriber.decoder.language if transcriber else None,
        file=get_frames_filename(frames_file.getvalue()),
        frames=frames_file.getvalue(),
    )


def _build_windows(speech: Speech, pack: bool) -> Iterator[Window]:
    """Yield one window per segment or, with `pack`, per group that fits in `WINDOW_MS`.

    Each segment is padded to a whole number of frames, so that no frame covers two segments.
    """

    def compute_padded_ms(span: Span) -> int:
        return count_frames(speech.get_samples(span)) * FRAME_MS

    groups: list[list[Span]] = []
    for span in speech.segments:
        if pack and groups and sum(map(compute_padded_ms, [*groups[-1], span])) <= WINDOW_MS:
            groups[-1].append(span)
        else:
            groups.append([span])
    for spans in groups:
        waveforms = [
            np.pad(samples, (0, -len(samples) % SAMPLES_PER_FRAME))
            for samples in map(speech.get_samples, spans)
        ]
        offsets_ms = [0, *accumulate(map(compute_padded_ms, spans[:-1]))]
        yield Window(np.concatenate(waveforms), offsets_ms, spans)


def _pool_frames(frames: np.ndarray, pool_size: int) -> np.ndarray:
    """Return the float16 mean of each `pool_size` frames. The last group may be smaller."""
    starts = np.arange(0, len(frames), pool_size)
    counts = np.diff(starts, append=len(frames))
    return (np.add.reduceat(frames, starts) / counts[:, None]).astype(np.float16)
