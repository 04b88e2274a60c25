"""WAV files for tests, made of test signals or of the demo's synthetic speech."""

from functools import cache

import numpy as np
from scipy.io import wavfile

from cogledger.audio.decode import SAMPLE_RATE
from cogledger.audio.heard import Settings
from cogledger.audio.spans import slice_waveform
from cogledger.demo.voice import Voice

TINY_WHISPER = "openai/whisper-tiny"
ENCODER_SETTINGS = Settings(TINY_WHISPER)
ASR_SETTINGS = Settings(TINY_WHISPER, transcribe=True)

BOY_SENTENCE = "The boy is standing on a chair."
MOTHER_SENTENCE = "The mother is washing the dishes."
EXAMINER_SENTENCE = "Tell me about this picture."


@cache
def synthesize_sentence(text):
    """Return `text` as speech, zero-padded to three seconds."""
    waveform = Voice("female").synthesize_text(text)
    return np.pad(waveform, (0, 3 * SAMPLE_RATE - len(waveform)))


def create_silence(duration_s):
    return np.zeros(round(duration_s * SAMPLE_RATE))


def create_modulated_tone(duration_s, sample_rate=SAMPLE_RATE, syllable_rate=4):
    """Return a 440 Hz tone whose amplitude peaks `syllable_rate` times per second."""
    times = np.arange(round(duration_s * sample_rate)) / sample_rate
    envelope = 0.6 - 0.4 * np.cos(2 * np.pi * syllable_rate * times)
    return 0.3 * envelope * np.sin(2 * np.pi * 440 * times)


def write_wav(path, *parts, noise_std=0):
    """Write the concatenated `parts` plus white noise, and return `path`.

    A part is a sentence (str), a duration of silence in seconds (int), or samples.
    """
    waveform = np.concatenate([_render_part(part) for part in parts])
    if noise_std:
        waveform = waveform + np.random.default_rng(0).normal(0, noise_std, len(waveform))
    wavfile.write(path, SAMPLE_RATE, waveform.astype(np.float32))
    return path


def _render_part(part):
    if isinstance(part, str):
        return synthesize_sentence(part)
    return create_silence(part) if isinstance(part, int) else part


def compute_log_mel(waveform):
    """Return the encoder input that transformers computes for `waveform`."""
    from transformers import WhisperFeatureExtractor

    extractor = WhisperFeatureExtractor()
    return extractor(waveform, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features


@cache
def load_reference_whisper():
    """Return `TINY_WHISPER` as transformers loads it, without cogledger's optimizations."""
    from transformers import WhisperForConditionalGeneration

    from cogledger.core.hub import fetch_model

    return WhisperForConditionalGeneration.from_pretrained(fetch_model(TINY_WHISPER)).eval()


def join_utterances(analysis):
    return " ".join(utterance["verbatim"] for utterance in analysis.utterances)


PARTICIPANT_TURNS = (
    "The boy is standing on a chair, and he reaches for the jar on the shelf.",
    "His sister is laughing, while the water runs over the edge of the sink.",
    "Their mother is drying a plate and looking out of the window.",
)
EXAMINER_TURNS = (
    "Please tell me everything that you see in this picture.",
    "Is there anything else that is going on in the kitchen?",
    "Thank you, and now describe what the woman is doing over there.",
)


@cache
def synthesize_turn(text, sex):
    return np.pad(Voice(sex).synthesize_text(text), SAMPLE_RATE // 4)


def create_dialogue(examiner_turn_count, participant_turn_count=3):
    """Return samples of shape (samples, 2): the participant's, then the examiner's."""
    parts = []
    for index in range(3):
        if index < examiner_turn_count:
            parts.append(np.outer(synthesize_turn(EXAMINER_TURNS[index], "male"), [0, 1]))
        if index < participant_turn_count:
            parts.append(np.outer(synthesize_turn(PARTICIPANT_TURNS[index], "female"), [1, 0]))
    return np.concatenate(parts)


def compute_energy_shares(dialogue, spans):
    """Return the share of each speaker's energy that is within `spans`."""
    energies = [(slice_waveform(dialogue, span) ** 2).sum(axis=0) for span in spans]
    return np.sum(energies, axis=0) / (dialogue**2).sum(axis=0)
