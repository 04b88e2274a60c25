"""Loading Whisper checkpoints."""

import shutil
from dataclasses import replace

import pytest
import torch
import transformers
from support.audio import ASR_SETTINGS, BOY_SENTENCE, TINY_WHISPER, write_wav

from cogledger.audio.hearing import hear
from cogledger.audio.whisper import load_whisper
from cogledger.core.errors import UserError
from cogledger.core.hub import fetch_model

ENGLISH_ONLY_VOCABULARY_SIZE = 51864


@pytest.mark.parametrize(
    ("mel_bin_count", "vocabulary_size"), [(128, 51866), (80, ENGLISH_ONLY_VOCABULARY_SIZE)]
)
def test_large_v3_and_english_only_shapes_are_supported(tmp_path, mel_bin_count, vocabulary_size):
    sizes = {
        f"{module}_{name}": size
        for module in ("encoder", "decoder")
        for name, size in {"layers": 1, "attention_heads": 1, "ffn_dim": 8}.items()
    }
    config = transformers.WhisperConfig(
        num_mel_bins=mel_bin_count,
        vocab_size=vocabulary_size,
        d_model=8,
        max_target_positions=12,
        **sizes,
    )
    torch.manual_seed(0)
    transformers.WhisperForConditionalGeneration(config).half().save_pretrained(tmp_path)
    for filename in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(fetch_model(TINY_WHISPER) / filename, tmp_path)
    path = write_wav(tmp_path / "a.wav", BOY_SENTENCE)
    settings = replace(ASR_SETTINGS, model=str(tmp_path))
    analysis = hear(path, [(0, 2000)], settings)
    assert analysis.array().shape == (10, 8)
    if vocabulary_size == ENGLISH_ONLY_VOCABULARY_SIZE:
        assert analysis.language == "en"
        with pytest.raises(UserError, match="does not support the language pt"):
            hear(path, [], replace(settings, language="pt"))


def test_checkpoint_of_another_model_type_is_rejected(tmp_path):
    transformers.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(UserError, match=r"whisper\.model must be a Whisper checkpoint .* is bert"):
        load_whisper(str(tmp_path), None)
