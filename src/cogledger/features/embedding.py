"""Sentence-BERT embeddings of whole texts."""

import logging
from functools import cache
from itertools import pairwise
from math import ceil
from typing import Any

import numpy as np

from cogledger.core.hub import SAFE_LOAD_OPTIONS, open_pretrained

# For special tokens, and for the extra tokens of a word that a chunk boundary splits.
RESERVED_TOKEN_COUNT = 8


def embed_text(text: str, model: str, revision: str | None) -> np.ndarray:
    """Return the mean embedding of equal chunks of `text` that fit the model's maximum length.

    Texts are not batched together, because padding would change the result's low-order bits.
    """
    encoder = load_encoder(model, revision)
    token_spans = encoder.tokenizer(
        text, add_special_tokens=False, return_offsets_mapping=True, truncation=False
    )["offset_mapping"]
    token_count = len(token_spans)
    chunk_count = ceil(token_count / (encoder.max_seq_length - RESERVED_TOKEN_COUNT))
    boundaries = [token_spans[token_count * i // chunk_count][0] for i in range(1, chunk_count)]
    chunks = [text[start:end] for start, end in pairwise([0, *boundaries, len(text)])]
    return encode_texts(encoder, chunks).mean(axis=0, dtype=np.float32)


def encode_texts(encoder: Any, texts: list[str]) -> np.ndarray:
    """Return one embedding per text, each truncated to the encoder's maximum length."""
    from cogledger.core.device import use_deterministic_kernels

    with use_deterministic_kernels():
        return encoder.encode(texts, show_progress_bar=False)


@cache
def load_encoder(model: str, revision: str | None) -> Any:
    """Return the model as a float32 `SentenceTransformer`.

    Raises:
        UserError: `model` is unavailable, or is not a sentence encoder in safetensors format.
    """
    requirement = "embedding.model must be a sentence encoder"
    with open_pretrained(model, revision, requirement) as directory:
        import torch
        from sentence_transformers import SentenceTransformer

        from cogledger.core.device import prepare_for_inference

        # It warns that a plain encoder, such as BERT, gets mean pooling, which is intended.
        logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
        options = SAFE_LOAD_OPTIONS | {"dtype": torch.float32}
        encoder = SentenceTransformer(
            str(directory), device="cpu", local_files_only=True, model_kwargs=options
        )
    return prepare_for_inference(encoder)
