"""Loading a Whisper checkpoint, and running its encoder on up to 30 s of audio."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from cogledger.audio.decode import SAMPLE_RATE, SAMPLES_PER_MS
from cogledger.core.device import get_device, prepare_for_inference
from cogledger.core.hub import SAFE_LOAD_OPTIONS, open_pretrained

FRAME_MS = 20
SAMPLES_PER_FRAME = FRAME_MS * SAMPLES_PER_MS


@dataclass(frozen=True)
class Whisper:
    """A loaded checkpoint. `name` is the value of the setting whisper.model."""

    name: str
    network: Any
    feature_extractor: Any
    tokenizer: Any

    @torch.inference_mode()
    def encode_waveform(self, waveform: np.ndarray, pad: bool) -> Any:
        """Return the encoder's output as a tensor with one row per `FRAME_MS`.

        With `pad`, the waveform is zero-padded to 30 s, which the decoder requires.
        """
        if pad:
            sample_count = self.feature_extractor.n_samples
        else:
            sample_count = max(2, count_frames(waveform)) * SAMPLES_PER_FRAME
        log_mel = self.feature_extractor(
            waveform, sampling_rate=SAMPLE_RATE, max_length=sample_count, return_tensors="pt"
        ).input_features
        # The layers are called directly, because the encoder's `forward` accepts only 30 s.
        encoder, gelu = self.network.model.encoder, torch.nn.functional.gelu
        hidden = log_mel.to(self.network.device, self.network.dtype)
        hidden = gelu(encoder.conv2(gelu(encoder.conv1(hidden)))).transpose(1, 2)
        hidden = hidden + encoder.embed_positions.weight[: hidden.shape[1]]
        for layer in encoder.layers:
            hidden = layer(hidden, None)
        return encoder.layer_norm(hidden)[0]


def count_frames(waveform: np.ndarray) -> int:
    """Return the number of encoder frames that cover `waveform`, rounded up."""
    return -(-len(waveform) // SAMPLES_PER_FRAME)


@lru_cache(maxsize=1)
def load_whisper(model: str, revision: str | None) -> Whisper:
    """Return the checkpoint, in float32 on a CPU and float16 otherwise.

    Raises:
        UserError: `model` is unavailable, or is not a Whisper checkpoint in safetensors format.
    """
    requirement = "whisper.model must be a Whisper checkpoint"
    with open_pretrained(model, revision, requirement) as directory:
        import transformers

        config = transformers.AutoConfig.from_pretrained(directory, trust_remote_code=False)
        if config.model_type != "whisper":
            raise ValueError(f"Its model_type is {config.model_type}.")
        dtype = torch.float32 if get_device() == "cpu" else torch.float16
        network = transformers.WhisperForConditionalGeneration.from_pretrained(
            directory, dtype=dtype, **SAFE_LOAD_OPTIONS
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
    extractor = transformers.WhisperFeatureExtractor(feature_size=network.config.num_mel_bins)
    return Whisper(model, prepare_for_inference(network, keep_weights=False), extractor, tokenizer)
