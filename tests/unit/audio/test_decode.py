"""Decoding of each container format, and detection of truncated files."""

import av
import numpy as np
import pytest
from support.audio import create_modulated_tone

from cogledger.audio.decode import SAMPLE_RATE, AudioError, read_waveform

CODECS = {"wav": "pcm_s16le", "flac": "flac", "mp3": "libmp3lame", "m4a": "aac", "ogg": "libopus"}


def write_encoded_tone(path, sample_rate=48000, layout="stereo", **options):
    """Write a six-second tone in the format of the path's suffix, and return `path`."""
    channel_count = 2 if layout == "stereo" else 1
    tone = create_modulated_tone(6, sample_rate).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(np.tile(tone, (channel_count, 1)), "fltp", layout)
    frame.sample_rate, frame.pts = sample_rate, 0
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(CODECS[path.suffix[1:]], sample_rate, layout=layout)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def test_non_utf8_metadata_does_not_affect_decoding(tmp_path):
    path = write_encoded_tone(tmp_path / "a.wav")
    expected = read_waveform(path)
    tagged_content = path.read_bytes().replace(b"Lavf", "João".encode("cp1252"), 1)
    assert tagged_content != path.read_bytes()
    path.write_bytes(tagged_content)
    assert np.array_equal(read_waveform(path), expected)


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize(("sample_rate", "layout"), [(48000, "stereo"), (8000, "mono")])
def test_every_format_decodes_to_the_same_signal_and_level(tmp_path, suffix, sample_rate, layout):
    # PyAV's MP3 encoder reports a wrong delay below 32 kHz, and can fail at 44.1 kHz.
    sample_rate = max(sample_rate, 32000) if suffix == "mp3" else sample_rate
    path = write_encoded_tone(tmp_path / f"a:b.{suffix}", sample_rate, layout)
    waveform, expected = read_waveform(path)[: 6 * SAMPLE_RATE], create_modulated_tone(6)
    assert len(waveform) == 6 * SAMPLE_RATE
    assert np.corrcoef(waveform, expected)[0, 1] > 0.95
    assert waveform.std() == pytest.approx(expected.std(), rel=0.1)


@pytest.mark.parametrize("suffix", CODECS)
def test_truncated_file_is_rejected_with_its_duration(tmp_path, suffix):
    options = {"movflags": "faststart"} if suffix == "m4a" else {}
    path = write_encoded_tone(tmp_path / f"a.{suffix}", **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(AudioError, match=r"audio is truncated: duration \d\.\d s, "):
        read_waveform(path)


def test_files_without_a_header_duration_are_decoded_completely(tmp_path):
    streamed_content = bytearray(write_encoded_tone(tmp_path / "a.wav").read_bytes())
    streamed_content[4:8] = b"\xff" * 4
    (tmp_path / "a.wav").write_bytes(streamed_content)
    assert len(read_waveform(tmp_path / "a.wav")) == 6 * SAMPLE_RATE

    no_headers = {"write_xing": "0", "id3v2_version": "0"}
    first = write_encoded_tone(tmp_path / "a.mp3", 48000, "stereo", **no_headers).read_bytes()
    second = write_encoded_tone(tmp_path / "b.mp3", 32000, "mono", **no_headers).read_bytes()
    (tmp_path / "joined.mp3").write_bytes(first + second)
    assert len(read_waveform(tmp_path / "joined.mp3")) / SAMPLE_RATE == pytest.approx(12, abs=0.3)
