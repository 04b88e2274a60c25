"""Audio analysis through the listen stage's executor. Every model is loaded before timing."""

from collections.abc import Iterable
from itertools import starmap
from pathlib import Path
from typing import cast

import jiwer
import numpy as np
import torch
import transformers
from ctranslate2.converters import TransformersConverter
from faster_whisper import WhisperModel

from benchmarks.audio_analysis import time_analyses
from benchmarks.harness import get_corpus_directory, print_speedup, time_call
from cogledger.audio.decode import SAMPLE_RATE, SAMPLES_PER_MS, read_waveform
from cogledger.audio.heard import Settings
from cogledger.audio.spans import Span, slice_waveform
from cogledger.audio.whisper import count_frames
from cogledger.core.hub import fetch_model
from cogledger.corpus.read import read_corpus
from cogledger.features.words import split_words

MODEL = "openai/whisper-base"
WINDOW_SAMPLES = 30 * SAMPLE_RATE


class ReferenceWhisper:
    """Whisper as transformers runs it, with every input padded to 30 s."""

    def __init__(self) -> None:
        model_directory = fetch_model(MODEL)
        self.network = transformers.WhisperForConditionalGeneration.from_pretrained(model_directory)
        self.processor = transformers.WhisperProcessor.from_pretrained(model_directory)
        self.compute_frames(np.zeros(SAMPLE_RATE))

    @torch.inference_mode()
    def compute_frames(self, waveform: np.ndarray) -> np.ndarray:
        frames = []
        for start in range(0, len(waveform), WINDOW_SAMPLES):
            window = waveform[start : start + WINDOW_SAMPLES]
            inputs = self.processor(window, sampling_rate=SAMPLE_RATE, return_tensors="pt")
            encoded = self.network.model.encoder(inputs.input_features)[0]
            frames.append(encoded[0, : count_frames(window)].numpy())
        return np.vstack(frames)

    def compute_mean_frame(self, path: Path, spans: list[Span]) -> np.ndarray:
        waveform = read_waveform(path)
        frames = [self.compute_frames(slice_waveform(waveform, span)) for span in spans]
        return np.vstack(frames).mean(axis=0)

    def encode_and_transcribe(self, path: Path) -> str:
        """Return the transcript. The frames are computed too, as the listen stage does."""
        self.compute_frames(waveform := read_waveform(path))
        is_long = len(waveform) > WINDOW_SAMPLES
        inputs = self.processor(
            waveform,
            sampling_rate=SAMPLE_RATE,
            return_tensors="pt",
            return_attention_mask=True,
            **({"truncation": False, "padding": "longest"} if is_long else {}),
        )
        tokens = self.network.generate(**inputs, language="en", return_timestamps=True)
        return self.processor.decode(tokens[0], skip_special_tokens=True)


def measure_frames(directory: Path) -> None:
    readers = get_corpus_directory("readers")
    reference = ReferenceWhisper()
    segments = {
        readers / str(recording.audio): cast(
            list[Span], [(u.start_ms, u.end_ms) for u in recording.utterances]
        )
        for recording in read_corpus(readers).recordings[::8]
    }
    whole_recordings = {
        path: [(0, len(read_waveform(path)) // SAMPLES_PER_MS)]
        for path in sorted(readers.glob("*.flac"))[::2]
    }
    for kind, turns in (("segments", segments), ("whole recordings", whole_recordings)):
        seconds, analyses = time_analyses(directory, turns, Settings(MODEL))
        reference_seconds, expected = _time_iteration(
            starmap(reference.compute_mean_frame, turns.items())
        )
        pairs = zip((analysis.sound["mean_frame"] for analysis in analyses), expected, strict=True)
        cosine = np.mean([a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in pairs])
        title = f"Frames of {sum(map(len, turns.values()))} {kind}"
        note = f"Mean frames have a cosine similarity of {cosine:.3f}."
        print_speedup(title, seconds, reference_seconds, 2.5, note)


def measure_transcripts(directory: Path) -> None:
    reference = ReferenceWhisper()
    converter = TransformersConverter(str(fetch_model(MODEL)), copy_files=["tokenizer.json"])
    converted_model = converter.convert(str(directory / "faster-whisper"))
    faster_whisper = WhisperModel(converted_model, "cpu", compute_type="int8")

    def transcribe_with_faster_whisper(path: Path) -> str:
        segments, _ = faster_whisper.transcribe(read_waveform(path), "en", beam_size=1, best_of=1)
        return "".join(segment.text for segment in segments)

    text_files = [
        path for path in get_corpus_directory("long-audio").glob("*.txt") if "_ja_" not in path.name
    ]
    long_transcripts = {
        audio_file: text_file.read_text()
        for text_file in sorted(text_files)
        for audio_file in set(text_file.parent.glob(f"{text_file.stem}.*")) - {text_file}
    }
    readers = get_corpus_directory("readers")
    short_transcripts = {
        readers / str(recording.audio): " ".join(u.clean for u in recording.utterances)
        for recording in read_corpus(readers).recordings[::4]
    }
    settings = Settings(MODEL, transcribe=True, language="en")
    for kind, expected in (("long", long_transcripts), ("short", short_transcripts)):
        seconds, analyses = time_analyses(directory, dict.fromkeys(expected, ()), settings)
        texts = [" ".join(row["verbatim"] for row in analysis.utterances) for analysis in analyses]
        reference_seconds, reference_texts = _time_iteration(
            map(reference.encode_and_transcribe, expected)
        )
        faster_seconds, faster_texts = _time_iteration(
            map(transcribe_with_faster_whisper, expected)
        )
        error_rate, reference_rate, faster_rate = (
            _compute_word_error_rate(expected.values(), actual)
            for actual in (texts, reference_texts, faster_texts)
        )
        note = (
            f"Word error rate {error_rate:.3f} against {reference_rate:.3f}. faster-whisper: "
            f"{faster_rate:.3f}, and {faster_seconds:.3g} s for the transcript alone."
        )
        title = f"Frames and transcript of {len(expected)} {kind} recordings"
        print_speedup(title, seconds, reference_seconds, 2, note)


def _time_iteration[T](items: Iterable[T]) -> tuple[float, list[T]]:
    return time_call(lambda: list(items))


def _compute_word_error_rate(expected: Iterable[str], actual: Iterable[str]) -> float:
    references, hypotheses = (
        [" ".join(split_words(text)) for text in texts] for texts in (expected, actual)
    )
    return jiwer.wer(references, hypotheses)
