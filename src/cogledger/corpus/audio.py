"""The duration and format of an audio file, and a sketch of its signal for duplicate detection."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from cogledger.audio.channels import parse_channel
from cogledger.audio.decode import (
    MAX_DURATION_HOURS,
    AudioError,
    decode_chunks,
    open_audio,
    select_stream,
)
from cogledger.corpus.files import CorpusFileError, check_readable_file
from cogledger.corpus.model import AudioInfo

MAX_AUDIO_MB = 4000
SKETCH_SAMPLE_RATE = 4000
SKETCH_SIZE = 1024


def read_audio_info(path: Path, participant: str | None = None) -> AudioInfo:
    """Return the format, and the duration from the container header if it has one.

    The result has `channel` if `participant` names one of the file's channels or tracks.

    Raises:
        CorpusFileError: The file is unreadable, has no audio samples, or exceeds a limit.
    """
    import av

    check_readable_file(path, MAX_AUDIO_MB)
    try:
        with open_audio(path) as container:
            if not container.streams.audio:
                raise CorpusFileError("The file has no audio stream.", "Replace it.")
            channel = _find_channel(container, participant)
            stream = select_stream(container, channel)
            if (frame := next(container.decode(stream), None)) is None:
                raise CorpusFileError("The file has no audio samples.", "Replace it.")
            codec = stream.codec_context.codec.canonical_name
            if container.duration:
                duration_s = container.duration / av.time_base
            else:  # Browser recordings have no duration in the header.
                packets = container.demux(stream)
                duration_s = float(max((p.pts * p.time_base for p in packets if p.pts), default=0))
    except AudioError as error:
        raise CorpusFileError(
            f"The {error}.",
            "Save the participant's channel or track as a file of its own. In a corpus, you can "
            "instead name it, as in `track 1`, in a `participant` column or corpus.participant.",
        ) from None
    except av.FFmpegError as error:
        raise CorpusFileError(
            f"The file cannot be decoded as audio ({error.strerror}).", "Replace it."
        ) from None
    if duration_s > MAX_DURATION_HOURS * 3600:
        raise CorpusFileError(
            f"The audio is too long: duration {duration_s / 3600:.1f} hours, "
            f"limit {MAX_DURATION_HOURS} hours.",
            "Trim it to the speech task.",
        )
    info = AudioInfo(duration_s=round(duration_s, 3), sample_rate=frame.sample_rate, codec=codec)
    return info | {"channel": channel} if channel else info


def _find_channel(container: Any, participant: str | None) -> str | None:
    """A bare number may be a speaker's id or tag, and cannot mean a channel of a mono file."""
    streams = container.streams.audio
    is_mono = len(streams) == 1 and streams[0].codec_context.channels == 1
    if not participant or (is_mono and len(participant) <= 2):
        return None
    return parse_channel(participant)


def compute_sketch(path: Path, duration_s: float) -> np.ndarray:
    """Return a unit-norm random projection of the first `duration_s` seconds.

    The dot product of two sketches estimates the correlation of the signals. The sketch of a
    stationary signal is zero, because equal silences or tones do not imply the same speaker.
    """
    samples = _decode_samples(path, int(duration_s * SKETCH_SAMPLE_RATE))
    blocks = np.pad(samples, (0, -len(samples) % SKETCH_SIZE)).reshape(-1, SKETCH_SIZE)
    amplitudes = blocks[:-1].std(axis=1)
    if len(amplitudes) < 4 or amplitudes.std() <= 0.1 * amplitudes.mean():
        return np.zeros(SKETCH_SIZE, np.float32)
    signs = np.random.default_rng(0).random(blocks.shape, np.float32) < 0.5
    projection = np.where(signs, blocks, -blocks).sum(axis=0)
    return projection / np.linalg.norm(projection)


def _decode_samples(path: Path, max_sample_count: int) -> np.ndarray:
    import av

    chunks, sample_count = [np.zeros(0, np.float32)], 0
    # For a truncated or corrupt file, the samples before the error are compared.
    with suppress(av.FFmpegError, ValueError, AudioError), open_audio(path) as container:
        stream = container.streams.audio[0]
        for chunk in decode_chunks(stream, SKETCH_SAMPLE_RATE, lost_durations=[]):
            chunks.append(chunk.mean(axis=1))
            if (sample_count := sample_count + len(chunk)) >= max_sample_count:
                break
    return np.concatenate(chunks)[:max_sample_count]
