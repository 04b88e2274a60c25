"""The analysis of one recording with Whisper."""

import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from support.audio import (
    ASR_SETTINGS,
    BOY_SENTENCE,
    ENCODER_SETTINGS,
    EXAMINER_SENTENCE,
    MOTHER_SENTENCE,
    compute_log_mel,
    join_utterances,
    load_reference_whisper,
    synthesize_sentence,
    write_wav,
)

from cogledger.audio.decode import read_waveform
from cogledger.audio.heard import Settings
from cogledger.audio.hearing import hear
from cogledger.audio.whisper import Whisper
from cogledger.core.errors import UserError
from cogledger.core.hub import fetch_model


def normalize_text(text):
    return " ".join(re.findall(r"\w+", text.lower()))


def test_padded_frames_match_transformers_and_pooling_excludes_the_padding(tmp_path):
    path, turns = write_wav(tmp_path / "a.wav", BOY_SENTENCE), [(100, 2150)]
    log_mel = compute_log_mel(synthesize_sentence(BOY_SENTENCE)[1600:34400])
    with torch.no_grad():
        expected = load_reference_whisper().model.encoder(log_mel)[0][0, :103].numpy()

    unpooled = hear(path, turns, replace(ENCODER_SETTINGS, pad=True, frames_per_second=50))
    assert unpooled.array().dtype == np.float16
    np.testing.assert_allclose(unpooled.array(), expected, rtol=1e-3, atol=1e-3)

    pooled = hear(path, turns, replace(ENCODER_SETTINGS, pad=True))
    expected_means = [expected[start : start + 10].mean(axis=0) for start in range(0, 103, 10)]
    np.testing.assert_allclose(pooled.array(), expected_means, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(pooled.sound["mean_frame"], expected.mean(axis=0), atol=1e-4)

    unpadded = hear(path, turns, ENCODER_SETTINGS)
    assert unpadded.segments == pooled.segments
    assert np.corrcoef(unpadded.sound["mean_frame"], pooled.sound["mean_frame"])[0, 1] > 0.8


def test_turns_share_one_encoder_pass_that_excludes_the_examiner(tmp_path, monkeypatch):
    encoder_calls, encode_waveform = [], Whisper.encode_waveform

    def record_call(*args, **kwargs):
        encoder_calls.append(args)
        return encode_waveform(*args, **kwargs)

    monkeypatch.setattr(Whisper, "encode_waveform", record_call)
    turns = [(3000, 6000), (40000, 43000)]
    parts = EXAMINER_SENTENCE, BOY_SENTENCE, EXAMINER_SENTENCE, 31, MOTHER_SENTENCE
    analysis = hear(write_wav(tmp_path / "a.wav", *parts), turns, ASR_SETTINGS)
    expected_text = normalize_text(BOY_SENTENCE + MOTHER_SENTENCE)
    assert normalize_text(join_utterances(analysis)) == expected_text
    assert (analysis.language, len(encoder_calls)) == ("en", 1)
    assert 3000 <= analysis.utterances[0]["start_ms"] < 4000
    assert 41000 < analysis.utterances[-1]["end_ms"] <= 43000

    path = write_wav(tmp_path / "b.wav", MOTHER_SENTENCE, BOY_SENTENCE, 34, MOTHER_SENTENCE)
    other_examiner = hear(path, turns, ASR_SETTINGS)
    assert other_examiner.frames == analysis.frames
    assert other_examiner.utterances == analysis.utterances


def test_speech_after_30_seconds_is_analyzed_and_silence_is_skipped(tmp_path):
    first_path = write_wav(tmp_path / "a.wav", EXAMINER_SENTENCE, 40, BOY_SENTENCE, 20)
    second_path = write_wav(tmp_path / "b.wav", EXAMINER_SENTENCE, 40, MOTHER_SENTENCE, 20)
    first, second = (hear(path, [], ENCODER_SETTINGS) for path in (first_path, second_path))
    assert first.sound["mean_frame"] != second.sound["mean_frame"]
    assert first.sound["speech_s"] < 8
    transcript = join_utterances(hear(first_path, [(0, 66000)], ASR_SETTINGS))
    assert normalize_text(transcript) == normalize_text(EXAMINER_SENTENCE + BOY_SENTENCE)


def test_language_is_detected_and_an_unsupported_one_is_rejected(shared_data):
    path = shared_data / "long-audio/common_voice_ja_24511055.mp3"
    analysis = hear(path, [], ASR_SETTINGS)
    assert analysis.language == "ja"
    assert "キャンプ" in join_utterances(analysis)
    with pytest.raises(UserError, match="does not support the language xx"):
        hear(path, [], replace(ASR_SETTINGS, language="xx"))


@pytest.mark.slow
def test_mean_frames_separate_children_from_adults(shared_data):
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from cogledger.corpus.read import read_corpus

    recordings = read_corpus(shared_data / "readers").recordings
    mean_frames = [
        hear(
            shared_data / "readers" / recording.audio,
            [(utterance.start_ms, utterance.end_ms) for utterance in recording.utterances],
            Settings("openai/whisper-base"),
        ).sound["mean_frame"]
        for recording in recordings
    ]
    is_child = [recording.label == "child" for recording in recordings]
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_val_predict(model, mean_frames, is_child, cv=folds, method="decision_function")
    assert roc_auc_score(is_child, scores) >= 0.92


@pytest.mark.slow
def test_word_error_rate_is_within_one_point_of_faster_whisper(shared_data, tmp_path):
    faster_whisper, jiwer = pytest.importorskip("faster_whisper"), pytest.importorskip("jiwer")
    from ctranslate2.converters import TransformersConverter

    model = "openai/whisper-base"
    converter = TransformersConverter(str(fetch_model(model)), copy_files=["tokenizer.json"])
    baseline = faster_whisper.WhisperModel(converter.convert(str(tmp_path / "baseline")), "cpu")
    paths = [
        path
        for path in sorted(shared_data.glob("long-audio/*.*"))
        if path.suffix != ".txt" and "_ja_" not in path.name
    ]

    def compute_word_error_rate(hypotheses):
        references = [normalize_text(path.with_suffix(".txt").read_text()) for path in paths]
        return jiwer.wer(references, list(map(normalize_text, hypotheses)))

    def transcribe_with_baseline(path):
        segments, _ = baseline.transcribe(read_waveform(path), beam_size=1, best_of=1)
        return "".join(segment.text for segment in segments)

    settings = replace(ASR_SETTINGS, model=model)
    error_rate = compute_word_error_rate(
        join_utterances(hear(path, [], settings)) for path in paths
    )
    assert error_rate <= compute_word_error_rate(map(transcribe_with_baseline, paths)) + 0.01
