"""Channels, tracks and timestamps: the right sound at the right time."""

from fractions import Fraction

import av
import numpy as np
import pytest
from support.audio import create_modulated_tone, write_wav

from cogledger.audio.channels import parse_channel
from cogledger.audio.decode import SAMPLE_RATE, AudioError, read_waveform
from cogledger.corpus.audio import read_audio_info
from cogledger.corpus.files import CorpusFileError

TONE = create_modulated_tone(1).astype(np.float32)


def write_tracks(path, *tracks, codec="pcm_f32le"):
    """Each track is a list of (start in seconds, samples)."""
    with av.open(str(path), "w") as container:
        streams = [container.add_stream(codec, SAMPLE_RATE, layout="mono") for _ in tracks]
        for stream, track in zip(streams, tracks, strict=True):
            for start_s, samples in track:
                frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
                frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
                frame.pts = round(start_s * SAMPLE_RATE)
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
    return path


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Left", "channel 1"),
        ("R", "channel 2"),
        ("ch_2", "channel 2"),
        ("Track 2", "track 2"),
        ("PAR1", None),
        ("101", None),
    ],
)
def test_channel_names(name, expected):
    assert parse_channel(name) == expected


@pytest.mark.parametrize("gain", [1, 0.8])
def test_channels_in_opposite_phase_do_not_cancel(tmp_path, gain):
    path = write_wav(tmp_path / "a.wav", np.outer(TONE, [1, -gain]))
    assert read_waveform(path) == pytest.approx(TONE * (1 + gain) / 2, abs=1e-6)


def test_a_named_channel_is_read_alone(tmp_path):
    path = write_wav(tmp_path / "a.wav", np.column_stack([TONE, TONE[::-1] / 2]))
    assert read_audio_info(path, "right")["channel"] == "channel 2"
    assert read_waveform(path, "channel 2") == pytest.approx(TONE[::-1] / 2)
    assert "channel" not in read_audio_info(path, "PAR")
    for name in ("channel 0", "3"):
        with pytest.raises(CorpusFileError, match="channel count 2, numbered from 1"):
            read_audio_info(path, name)


def test_a_number_names_no_channel_of_a_mono_file(tmp_path):
    assert "channel" not in read_audio_info(write_wav(tmp_path / "a.wav", TONE), "7")


def test_one_of_several_tracks_must_be_named(tmp_path):
    path = write_tracks(tmp_path / "a.mkv", [(0, TONE)], [(0, TONE / 2)])
    with pytest.raises(CorpusFileError, match=r"2 audio tracks.*`track 1`"):
        read_audio_info(path)
    with pytest.raises(AudioError, match="2 audio tracks"):
        read_waveform(path)
    assert read_waveform(path, read_audio_info(path, "track 2")["channel"]) == pytest.approx(
        TONE / 2
    )


@pytest.mark.parametrize(
    ("suffix", "codec"), [("mkv", "pcm_f32le"), ("webm", "libopus"), ("m4a", "aac")]
)
@pytest.mark.parametrize("starts_s", [[2], [0, 3], [1, 2, 5]])
def test_a_late_start_and_gaps_keep_their_times(tmp_path, suffix, codec, starts_s):
    track = [(start_s, TONE) for start_s in starts_s]
    waveform = read_waveform(write_tracks(tmp_path / f"a.{suffix}", track, codec=codec))
    middles = [waveform[int((s + 0.2) * SAMPLE_RATE) :][: SAMPLE_RATE // 2] for s in range(7)]
    assert [s for s, samples in enumerate(middles) if (abs(samples) > 0.05).any()] == starts_s


def test_a_timestamp_past_the_limit_is_refused_without_allocating_its_gap(tmp_path):
    path = write_tracks(tmp_path / "a.mkv", [(0, TONE), (100 * 3600, TONE)])
    with pytest.raises(AudioError, match=r"timestamp 100\.0 hours, limit 4 hours"):
        read_waveform(path)
