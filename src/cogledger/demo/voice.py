"""Speech synthesis for the demo's transcripts with Piper, which the `demo` extra installs."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

import av
import numpy as np
from scipy.signal import resample_poly

from cogledger.audio.decode import SAMPLE_RATE, SAMPLES_PER_MS
from cogledger.core.errors import UserError
from cogledger.demo.speaker import Turn

if TYPE_CHECKING:
    from piper_tts import PiperVoice

VOICE_REPOSITORY = "rhasspy/piper-voices"
VOICE_NAMES = {"female": "ljspeech", "male": "john"}
PAUSE_DURATIONS_MS = {"(.)": 350, "(..)": 1000, "(...)": 2000}
UNSPOKEN_MARKUP_PATTERN = re.compile(r"&=\S+|xxx|\[/+\]|\(g\)|&[-+]|[<>+]")


@dataclass(frozen=True)
class Voice:
    """The Piper voice for `sex`, with its pitch and duration scaled."""

    sex: str
    pitch_percent: int = 100
    duration_scale: float = 1

    def synthesize_text(self, text: str) -> np.ndarray:
        """Return the samples at `SAMPLE_RATE`, without leading or trailing silence."""
        piper = load_voices()[self.sex]

        from piper_tts import SynthesisConfig

        # Resampling to a higher pitch shortens the audio, so the length scale compensates.
        length_scale = self.duration_scale * self.pitch_percent / 100
        # Piper's noise cannot be seeded, so it is disabled.
        config = SynthesisConfig(length_scale=length_scale, noise_scale=0, noise_w_scale=0)
        chunks = [chunk.audio_float_array for chunk in piper.synthesize(text, config)]
        # Both rates are in units of 50 Hz, which keeps the polyphase filter short.
        source_rate = round(piper.config.sample_rate * self.pitch_percent / 5000)
        waveform = resample_poly(np.concatenate(chunks), SAMPLE_RATE // 50, source_rate)
        audible_indices = np.flatnonzero(abs(waveform) > 0.01)
        return 0.4 * waveform[audible_indices[0] : audible_indices[-1] + 1]


def synthesize_recording(
    path: Path, turns: list[Turn], sex: str, impairment: float, speaker_seed: int, visit_seed: int
) -> list[tuple[int, int]]:
    """Write `turns` to `path` as FLAC, and return the (start, end) of each in milliseconds.

    Args:
        path: The output file.
        turns: The dialogue.
        sex: The participant's voice. The examiner has the other one.
        impairment: From 0 to 1. It affects only the participant's speech rate and pauses.
        speaker_seed: The seed for the participant's pitch, speech rate and pause scale.
        visit_seed: The seed for the background noise and the duration of each gap and pause.
    """
    speaker_rng, visit_rng = Random(speaker_seed), Random(visit_seed)
    voice = Voice(
        sex,
        pitch_percent=round(92 + 16 * speaker_rng.random()),
        duration_scale=0.78 + 0.18 * speaker_rng.random() + 0.2 * impairment,
    )
    pause_scale = 0.6 + 0.6 * speaker_rng.random() + 1.2 * impairment
    noise_std = 0.001 + 0.002 * visit_rng.random()

    def synthesize_part(part: str) -> np.ndarray:
        if part not in PAUSE_DURATIONS_MS:
            return voice.synthesize_text(part)
        jitter = 0.8 + 0.4 * visit_rng.random()
        return _create_silence(PAUSE_DURATIONS_MS[part] * pause_scale * jitter)

    waveforms, timestamps, end_ms = [], [], 0
    for speaker_code, text in turns:
        gap_ms = round(250 + 500 * visit_rng.random())
        if speaker_code == "PAR":
            samples = np.concatenate([synthesize_part(part) for part in _split_at_pauses(text)])
        else:
            samples = _synthesize_examiner_turn(text, "male" if sex == "female" else "female")
        samples = np.pad(samples, (0, -len(samples) % SAMPLES_PER_MS))
        waveforms += [_create_silence(gap_ms), samples]
        start_ms = end_ms + gap_ms
        end_ms = start_ms + len(samples) // SAMPLES_PER_MS
        timestamps.append((start_ms, end_ms))
    waveform = np.concatenate([*waveforms, _create_silence(500)])
    noise = np.random.default_rng(visit_seed).normal(0, noise_std, len(waveform))
    _write_flac(path, waveform + noise)
    return timestamps


@cache
def load_voices() -> dict[str, PiperVoice]:
    """Return the `PiperVoice` for each sex, after downloading it if it is not cached.

    Raises:
        UserError: piper-tts or onnxruntime is not installed, or a download failed.
    """
    try:
        import onnxruntime
        from piper_tts import PiperConfig, PiperVoice
    except ImportError as error:
        raise UserError(
            f"Generating the demo's audio requires piper-tts and onnxruntime ({error}). "
            "Run `pip install '.[demo]'` in a clone of cogledger."
        ) from None

    # One thread per inference fixes the order of summation. Recordings run in parallel instead.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    voices = {}
    for sex, name in VOICE_NAMES.items():
        filename = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
        config_path, model_path = _fetch_voice_file(f"{filename}.json"), _fetch_voice_file(filename)
        config = PiperConfig.from_dict(json.loads(config_path.read_bytes()))
        session = onnxruntime.InferenceSession(model_path, options, ["CPUExecutionProvider"])
        voices[sex] = PiperVoice(session, config)
    return voices


def _fetch_voice_file(filename: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        path = try_to_load_from_cache(VOICE_REPOSITORY, filename)
        return Path(path if isinstance(path, str) else hf_hub_download(VOICE_REPOSITORY, filename))
    except OSError as error:
        raise UserError(
            f"The demo's voice file {filename} could not be downloaded from {VOICE_REPOSITORY} on "
            f"the Hugging Face hub. Check the network.\n{str(error).splitlines()[0]}"
        ) from None


def _split_at_pauses(tier: str) -> list[str]:
    """Return a CHAT tier's pause marks and the text between them. A pause follows each filler."""
    tier = UNSPOKEN_MARKUP_PATTERN.sub("", re.sub(r"&-\w+", r"\g<0>, (.)", tier))
    parts = [" ".join(part.split()) for part in re.split(r"(\(\.+\))", tier)]
    return [part for part in parts if part in PAUSE_DURATIONS_MS or re.search(r"\w", part)]


@cache
def _synthesize_examiner_turn(text: str, sex: str) -> np.ndarray:
    return Voice(sex, duration_scale=0.85).synthesize_text(text)


def _create_silence(duration_ms: float) -> np.ndarray:
    return np.zeros(round(duration_ms) * SAMPLES_PER_MS, np.float32)


def _write_flac(path: Path, waveform: np.ndarray) -> None:
    samples = (waveform * 32767).round().astype(np.int16)
    frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
    frame.sample_rate = SAMPLE_RATE
    with av.open(str(path.absolute()), "w", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("flac", SAMPLE_RATE, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode(None)])
