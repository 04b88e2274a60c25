"""Speaker separation, against spectral clustering of Whisper's convolutional features."""

from pathlib import Path

import numpy as np
import torch
from silero_vad import get_speech_timestamps_sequence, load_silero_vad
from sklearn.cluster import SpectralClustering

from benchmarks.harness import get_corpus_directory, print_speedup, time_call
from cogledger.audio.decode import SAMPLE_RATE, read_waveform
from cogledger.audio.roles import assign_roles, fit_role_model
from cogledger.audio.voices import analyze_voices
from cogledger.audio.whisper import Whisper, load_whisper
from cogledger.core.executor.process_pool import run_single_threaded

CHUNK_SAMPLES = 3 * SAMPLE_RATE // 2


def measure_separation(_directory: Path) -> None:
    paths = sorted(get_corpus_directory("conversations").glob("*.flac"))
    whisper = load_whisper("openai/whisper-base", None)
    analyze_voices(paths[0])  # Loads Silero VAD.
    seconds, _ = time_call(run_single_threaded, lambda: _separate_corpus(paths))
    reference_seconds, _ = time_call(run_single_threaded, lambda: _cluster_chunks(paths, whisper))
    print_speedup(f"{len(paths)} conversations, on one core", seconds, reference_seconds, None)


def _separate_corpus(paths: list[Path]) -> list[object]:
    analyses = list(map(analyze_voices, paths))
    model = fit_role_model(analyses, [path.stem for path in paths])
    return [assign_roles(analysis, model) for analysis in analyses]


@torch.inference_mode()
def _cluster_chunks(paths: list[Path], whisper: Whisper) -> list[np.ndarray]:
    detector, encoder = load_silero_vad(sequence=True), whisper.network.model.encoder
    gelu, labels = torch.nn.functional.gelu, []
    for waveform in map(read_waveform, paths):
        log_mel = whisper.feature_extractor(
            waveform, sampling_rate=SAMPLE_RATE, max_length=len(waveform), return_tensors="pt"
        ).input_features
        hidden = gelu(encoder.conv2(gelu(encoder.conv1(log_mel))))[0].T.numpy()
        scale = len(hidden) / len(waveform)
        chunks = [
            hidden[int(start * scale) : int(min(start + CHUNK_SAMPLES, span["end"]) * scale) + 1]
            for span in get_speech_timestamps_sequence(waveform, detector)
            for start in range(span["start"], span["end"], CHUNK_SAMPLES)
        ]
        similarities = np.corrcoef([frames.mean(axis=0) for frames in chunks]).clip(min=0)
        clustering = SpectralClustering(2, affinity="precomputed", random_state=0)
        labels.append(clustering.fit_predict(similarities))
    return labels
