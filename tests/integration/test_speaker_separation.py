"""Speaker separation on public corpora without time marks, through `dvc repro`."""

import json

import numpy as np
import pandas as pd
import pytest
from support.audio import write_wav
from support.studies import SMALL_MODELS, Shell

from cogledger.audio.decode import SAMPLE_RATE, read_waveform
from cogledger.audio.silero import detect_speech
from cogledger.audio.spans import subtract_spans, sum_seconds

pytestmark = pytest.mark.slow
SPEECH_RUNS = ["baseline/whisper", "baseline/tfidf", "fusion/acoustic-only", "ensemble/label"]


def create_study(directory, corpus, runs=("baseline/whisper",)):
    settings = [*SMALL_MODELS, "corpus.language=en", f"runs=[{', '.join(runs)}]"]
    return Shell(directory).init_study("study", "--corpus", corpus, settings=settings)


def measure_coverage(study, spans_by_recording):
    """Return the share of the spans' duration that is in the study's segments."""
    table = pd.read_parquet(study.directory / "data/audio/segments.parquet")
    segments = {
        r: rows[["start_ms", "end_ms"]].to_numpy(int) for r, rows in table.groupby("recording")
    }
    missed = [subtract_spans(spans, segments[r], 1) for r, spans in spans_by_recording.items()]
    return 1 - sum(map(sum_seconds, missed)) / sum(map(sum_seconds, spans_by_recording.values()))


def write_readers(shared_data, directory, second_voice=None):
    """Write the readers' audio with random labels, and `second_voice` in each patient's file."""
    rng, paths = np.random.default_rng(0), sorted((shared_data / "readers").glob("*.flac"))
    labels = rng.permutation(["Control", "AD"] * (len(paths) // 2))
    directory.mkdir()
    for path, label in zip(paths, labels, strict=True):
        parts = [read_waveform(path)]
        if second_voice is not None and label == "AD":
            start = rng.integers(len(second_voice) - 3 * SAMPLE_RATE)
            parts.insert(rng.integers(2), second_voice[start:][: 5 * SAMPLE_RATE // 2])
        write_wav(directory / f"{path.stem}.wav", *parts)
    stems = [path.stem for path in paths]
    table = pd.DataFrame({"file": stems, "speaker": stems, "label": labels})
    table.to_csv(directory / "labels.csv", index=False)
    return directory


def test_segments_of_conversations_are_the_participants(shared_data, tmp_path):
    study = create_study(tmp_path, shared_data / "conversations")
    study("dvc", "repro", "listen")
    reference = json.loads((shared_data / "conversations/reference.json").read_text())
    participant, examiner = (
        measure_coverage(study, {r: subtract_spans(t[a], t[b], 1) for r, t in reference.items()})
        for a, b in (("participant", "examiner"), ("examiner", "participant"))
    )
    print(f"Covered: {participant:.1%} of the participant, {examiner:.1%} of the examiner")
    assert participant >= 0.9 and examiner <= 0.1


def test_single_speakers_keep_their_speech(shared_data, tmp_path):
    corpus = write_readers(shared_data, tmp_path / "corpus")
    study = create_study(tmp_path, corpus)
    study("dvc", "repro", "listen")
    detected = {path.stem: detect_speech(read_waveform(path)) for path in corpus.glob("*.wav")}
    print(f"Covered: {(share := measure_coverage(study, detected)):.1%} of the detected speech")
    assert share >= 0.97


def test_a_second_voice_in_one_class_lifts_only_the_controls(shared_data, tmp_path):
    def compute_metrics():
        study("dvc", "repro")
        runs = {run["name"]: run["metrics"] for run in study.run_json("runs")}
        print({name: round(metrics["auc"], 2) for name, metrics in runs.items()})
        return runs

    second_voice = read_waveform(shared_data / "long-audio/LJ001-0001_0008.flac")
    corpus = write_readers(shared_data, tmp_path / "corpus", second_voice)
    study = create_study(tmp_path, corpus, [*SPEECH_RUNS, "control/examiner"])
    separated = compute_metrics()
    study.set_params("corpus.speakers=single", "runs=[baseline/whisper]")
    assert compute_metrics()["baseline/whisper"]["auc_low"] > 0.5
    assert separated["control/examiner"]["auc"] > 0.85
    assert all(separated[name]["auc_low"] < 0.5 for name in SPEECH_RUNS)
