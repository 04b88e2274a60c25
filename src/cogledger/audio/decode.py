"""Decoding of audio in any format, sample rate and channel layout to float32 samples."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from cogledger.audio.channels import downmix_to_mono, get_index
from cogledger.core.errors import UserError

SAMPLE_RATE = 16000
SAMPLES_PER_MS = SAMPLE_RATE // 1000
MAX_DURATION_HOURS = 4
# A smaller difference between a packet's timestamp and its position is jitter, not a gap.
MIN_GAP_S = 0.1
# These formats' timelines start at zero. A stream in another one starts at an arbitrary time.
ZERO_BASED_FORMATS = ("matroska", "mp4")
# Encoders pad and trim slightly, and MP3 files often contain one invalid packet.
MISSING_AUDIO_TOLERANCE_S = 0.5
# A writer that cannot seek leaves a placeholder of at least this size in the WAV header.
MIN_WAV_PLACEHOLDER_SIZE = 0x7FFF0000
MAX_OGG_PAGE_BYTES = 65307
MP3_HEADER_SEARCH_BYTES = 2048
MP3_LENGTH_TAGS = (b"Xing", b"Info", b"VBRI")


class AudioError(UserError):
    """A defect in a recording's content. The caller prints it as `FILE: MESSAGE`."""


def open_audio(path: Path) -> Any:
    """Return the PyAV input container of `path`."""
    import av

    # FFmpeg would parse a relative path that contains a colon as a protocol URL.
    return av.open(str(path.absolute()))


def select_stream(container: Any, channel: str | None) -> Any:
    """Return the audio stream to decode. `channel` is a result of `parse_channel`.

    Raises:
        AudioError: There is no such stream or channel, or the choice of stream is ambiguous.
    """
    streams, track_index = container.streams.audio, get_index(channel, "track")
    if not streams:
        raise AudioError(f"file is not audio: no audio stream in {container.format.name}")
    if track_index is None and len(streams) > 1:
        raise AudioError(f"file has {len(streams)} audio tracks, and none is selected")
    kind = "channel" if track_index is None else "track"
    count = _count_sources(container, kind)
    if (index := get_index(channel, kind)) is not None and not 0 <= index < count:
        raise AudioError(f"file has no {channel}: {kind} count {count}, numbered from 1")
    return streams[track_index or 0]


def list_other_sources(path: Path, channel: str) -> list[str]:
    """Return the file's channels or tracks, whichever `channel` is, except for that one."""
    kind = channel.split()[0]
    with open_audio(path) as container:
        count = _count_sources(container, kind)
    return [name for index in range(count) if (name := f"{kind} {index + 1}") != channel]


def decode_chunks(stream: Any, rate: int, lost_durations: list[float]) -> Iterator[np.ndarray]:
    """Yield arrays of shape (samples, channels), with silence for a late start and for gaps.

    Args:
        stream: An audio stream of the result of `open_audio`.
        rate: The output sample rate in Hz.
        lost_durations: Receives the duration in seconds of each packet that cannot be decoded.

    Raises:
        AudioError: A timestamp exceeds `MAX_DURATION_HOURS`.
    """
    import av

    frames = _iterate_timed_frames(stream, lost_durations)
    # The sample format can change within a file that was made by concatenating others.
    for _, group in groupby(frames, lambda pair: _get_sample_format(pair[1])):
        resampler = av.AudioResampler("flt", rate=rate, threads=1)
        for gap_s, frame in group:
            if gap_s:
                yield np.zeros((round(gap_s * rate), 1), np.float32)
            yield from map(_convert_to_array, resampler.resample(frame))
        yield from map(_convert_to_array, resampler.resample(None))


def read_waveform(path: Path, channel: str | None = None) -> np.ndarray:
    """Return the result of `read_channels` as mono samples."""
    return downmix_to_mono(read_channels(path, channel))


def read_channels(path: Path, channel: str | None = None) -> np.ndarray:
    """Return float32 samples at `SAMPLE_RATE`, in two columns for stereo and otherwise in one.

    Args:
        path: An audio file.
        channel: The only channel or track to read, as `parse_channel` returns it.

    Raises:
        AudioError: The content is empty, not audio, corrupt or truncated.
        UserError: The file cannot be opened.
    """
    import av

    # AudioError is cached by content hash, so a missing file or permission must not raise it.
    try:
        with path.open("rb") as file:
            if not file.read(1):
                raise AudioError("file is empty: 0 bytes")
    except OSError as error:
        raise UserError(f"{path} cannot be opened: {error.strerror}.") from None

    buffer, lost_durations = bytearray(), list[float]()
    try:
        with open_audio(path) as container:
            stream, index = select_stream(container, channel), get_index(channel, "channel")
            column_count = 2 if stream.codec_context.channels == 2 and index is None else 1
            for chunk in decode_chunks(stream, SAMPLE_RATE, lost_durations):
                buffer += _select_columns(chunk, index, column_count).tobytes()
        header_duration = _read_header_duration(path, channel)
    except av.FFmpegError as error:
        raise AudioError(f"file is not audio that FFmpeg can decode: {error.strerror}") from None

    waveform = np.frombuffer(buffer, np.float32).reshape(-1, column_count)
    duration = len(waveform) / SAMPLE_RATE
    if sum(lost_durations) > MISSING_AUDIO_TOLERANCE_S:
        raise AudioError(
            f"audio is corrupt: {sum(lost_durations):.1f} s cannot be decoded, "
            f"tolerance {MISSING_AUDIO_TOLERANCE_S:.1f} s"
        )
    if header_duration > duration + MISSING_AUDIO_TOLERANCE_S:
        raise AudioError(
            f"audio is truncated: duration {duration:.1f} s, header duration "
            f"{header_duration:.1f} s, tolerance {MISSING_AUDIO_TOLERANCE_S:.1f} s"
        )
    if _has_truncated_ogg_page(path):
        raise AudioError(f"audio is truncated: duration {duration:.1f} s, last Ogg page incomplete")
    if not len(waveform):
        raise AudioError("audio is empty: 0 samples")
    if not np.isfinite(waveform.sum(dtype=float)):
        raise AudioError(
            f"audio is corrupt: {np.count_nonzero(~np.isfinite(waveform)):,} of "
            f"{waveform.size:,} samples are NaN or infinite"
        )
    return waveform


def _count_sources(container: Any, kind: str) -> int:
    streams = container.streams.audio
    return len(streams) if kind == "track" else streams[0].codec_context.channels


def _iterate_timed_frames(stream: Any, lost_durations: list[float]) -> Iterator[tuple[float, Any]]:
    """Yield each frame with the seconds of silence that its timestamp implies before it."""
    container = stream.container
    is_zero_based = any(name in container.format.name for name in ZERO_BASED_FORMATS)
    origin_s = 0 if is_zero_based else (container.start_time or 0) / 1e6
    position_s = 0.0
    for frame in _decode_frames(stream, lost_durations):
        gap_s = 0 if frame.time is None else frame.time - origin_s - position_s
        gap_s = gap_s if gap_s >= MIN_GAP_S else 0
        position_s += gap_s + frame.samples / frame.sample_rate
        if position_s > MAX_DURATION_HOURS * 3600:
            raise AudioError(
                f"audio is too long: timestamp {position_s / 3600:.1f} hours, "
                f"limit {MAX_DURATION_HOURS} hours"
            )
        yield gap_s, frame


def _decode_frames(stream: Any, lost_durations: list[float]) -> Iterator[Any]:
    import av

    try:
        for packet in stream.container.demux(stream):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                lost_durations.append(float((packet.duration or 0) * (packet.time_base or 0)))
    except av.FFmpegError:
        return


def _get_sample_format(frame: Any) -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name


def _convert_to_array(frame: Any) -> np.ndarray:
    return frame.to_ndarray().reshape(frame.samples, -1)


def _select_columns(chunk: np.ndarray, index: int | None, column_count: int) -> np.ndarray:
    if index is not None and index < chunk.shape[1]:
        return chunk[:, index]
    if chunk.shape[1] == column_count:
        return chunk
    return chunk.mean(axis=1).repeat(column_count)


def _read_header_duration(path: Path, channel: str | None) -> float:
    """Return the header's duration in seconds, or 0 if FFmpeg estimates it from the file size."""
    with open_audio(path) as container, path.open("rb") as file:
        stream, format_name = select_stream(container, channel), container.format.name
        duration = float((stream.duration or 0) * stream.time_base)
        if format_name == "wav":
            header = file.read(8)
            declared_size = int.from_bytes(header[4:], "little") + 8
            has_size = header.startswith(b"RIFF") and declared_size < MIN_WAV_PLACEHOLDER_SIZE
            return duration * declared_size / path.stat().st_size if has_size else 0
        if format_name == "mp3":
            first_packet_offset = next(container.demux(stream)).pos or 0
            file.seek(max(0, first_packet_offset - MP3_HEADER_SEARCH_BYTES))
            header = file.read(min(first_packet_offset, MP3_HEADER_SEARCH_BYTES))
            return duration if any(tag in header for tag in MP3_LENGTH_TAGS) else 0
        if "webm" in format_name and len(container.streams) == 1:
            return (container.duration or 0) / 1e6
        return 0 if format_name == "aac" else duration


def _has_truncated_ogg_page(path: Path) -> bool:
    """Compare the last page with its segment table, since Ogg declares no total length."""
    with path.open("rb") as file:
        if file.read(4) != b"OggS":
            return False
        file.seek(max(0, path.stat().st_size - MAX_OGG_PAGE_BYTES))
        page = file.read().rpartition(b"OggS\0")[2]
    # The remaining 22 header bytes end with the segment count. One size byte per segment follows.
    return len(page) < 22 or len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]])
