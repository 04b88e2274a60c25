"""On a CUDA GPU, each model is deterministic and agrees with the CPU.

GPU machines may have only Python 3.12, torch, transformers, scikit-learn, scipy, pandas, xgboost,
pydantic and ruamel.yaml. So this module uses nothing from conftest.py, and skips the tests that
need another library: run `PYTHONPATH=src pytest --noconftest tests/gpu`.
"""

import os
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
from support.synthetic_data import create_dataset, create_visits, fit_split, select_variant

from cogledger.audio import whisper
from cogledger.audio.heard import Settings
from cogledger.catalog.families.fusion import PAPER_SETTINGS
from cogledger.catalog.methods import create_method
from cogledger.evaluation.contract import Rows
from cogledger.features import embedding
from cogledger.llm import local
from cogledger.llm.calls import Request

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA GPU.")

# The models of support.studies, which imports MLflow.
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SMALL_LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = "The boy is taking cookies, the stool is tipping, and the sink is running over. " * 20
PAPER_NETWORKS = {
    "fusion": PAPER_SETTINGS | {"max_epochs": 5},
    "recurrence": {"network": "paper", "epochs": 5},
}


@contextmanager
def disable_gpu(*cached_loaders):
    """Hide the GPU. `cached_loaders` are cleared on entry and exit, so that models are reloaded."""
    with ExitStack() as stack:
        for loader in cached_loaders:
            loader.cache_clear()
            stack.callback(loader.cache_clear)
        stack.enter_context(patch("torch.cuda.is_available", return_value=False))
        yield


def run_on_gpu(function):
    """Return the result of `function`, and assert that it allocated GPU memory."""
    allocation_count = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    result = function()
    assert torch.cuda.memory_stats()["allocation.all.allocated"] > allocation_count
    return result


def assert_devices_agree(function, cached_loader):
    result = run_on_gpu(function)
    assert result == function()
    with disable_gpu(cached_loader):
        assert result == pytest.approx(function(), abs=1e-4)


def test_half_precision_whisper_agrees_with_the_cpu():
    pytest.importorskip("av")
    pytest.importorskip("icu4py")
    jiwer = pytest.importorskip("jiwer")
    from cogledger.audio.hearing import hear

    directory = Path(os.environ.get("COGLEDGER_TEST_DATA", "corpora")) / "long-audio"
    if not (paths := [path for path in sorted(directory.glob("*.*")) if path.suffix != ".txt"]):
        pytest.skip("The public corpora are absent. Set COGLEDGER_TEST_DATA to their directory.")

    def analyze_files():
        return [hear(path, [], Settings("openai/whisper-tiny", transcribe=True)) for path in paths]

    def join_transcripts(analyses):
        return " ".join(row["verbatim"] for analysis in analyses for row in analysis.utterances)

    gpu_analyses = run_on_gpu(analyze_files)
    assert gpu_analyses == analyze_files()
    with disable_gpu(whisper.load_whisper):
        cpu_analyses = analyze_files()
    for actual, expected in zip(gpu_analyses, cpu_analyses, strict=True):
        assert actual.language == expected.language
        assert actual.sound["mean_frame"] == pytest.approx(expected.sound["mean_frame"], abs=0.02)
    assert jiwer.wer(join_transcripts(cpu_analyses), join_transcripts(gpu_analyses)) < 0.03


def test_embedding_agrees_with_the_cpu():
    pytest.importorskip("sentence_transformers")
    assert_devices_agree(
        lambda: embedding.embed_text(TEXT, SMALL_ENCODER, None).tolist(), embedding.load_encoder
    )


def test_surprisal_agrees_with_the_cpu():
    pytest.importorskip("icu4py")
    from cogledger.features import perplexity

    assert_devices_agree(
        lambda: perplexity.compute_surprisal(TEXT, SMALL_LLM, None), perplexity.load_language_model
    )


def test_half_precision_local_llm_is_deterministic_and_correct():
    prompts = "What is the capital of France?", f"{TEXT}Retell it.", "What is the capital of Italy?"
    options = {"temperature": 0, "max_tokens": 24}
    requests = [
        Request("local", SMALL_LLM, [{"role": "user", "content": prompt}], options)
        for prompt in prompts
    ]
    replies = run_on_gpu(lambda: dict(local.generate_replies(requests)))
    assert replies == dict(local.generate_replies(requests))
    assert "Paris" in replies[0].text
    assert "Rome" in replies[2].text


@pytest.mark.parametrize("settings", [{}, PAPER_NETWORKS], ids=["default", "paper"])
@pytest.mark.parametrize("name", ["fusion/lstm", "fusion/cnn", "recurrence/siamese-xgboost"])
def test_training_is_deterministic_and_the_model_predicts_on_the_cpu(name, settings):
    variant = select_variant(name, **settings)
    data = create_dataset(create_visits(1, 48, signal=5), variant)
    split = next(data.iterate_splits())
    model = run_on_gpu(lambda: fit_split(variant, data, split).model)
    np.testing.assert_equal(fit_split(variant, data, split).model, model)

    rows = Rows({key: data.inputs[key] for key in variant.inputs}).take(split.test)
    probabilities = create_method(variant).predict(model, rows)
    with disable_gpu():
        assert create_method(variant).predict(model, rows) == pytest.approx(probabilities, abs=1e-4)
