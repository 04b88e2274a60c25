"""The surprisal of a text under a pretrained causal language model."""

import re
from functools import cache
from math import ceil, nan
from typing import Any

import numpy as np

from cogledger.core.hub import SAFE_LOAD_OPTIONS, open_pretrained
from cogledger.features.words import PAUSE_PATTERN

# In tokens. With a longer context, surprisal would decrease with the text's length.
MAX_WINDOW_TOKENS = 128
# Enough for stable means, and a bound on the cost of a long interview.
MAX_WINDOW_COUNT = 4
SURPRISAL_MEASURES = (
    "surprisal",
    "surprisal_spread",
    "surprisal_per_character",
    "entropy",
    "predicted",
)


def compute_surprisal(text: str, model: str, revision: str | None) -> dict[str, float]:
    """Return `SURPRISAL_MEASURES` over evenly spaced windows of `text`, or NaNs if it is empty.

    Surprisal and entropy are in nats, and "predicted" is the model's top-1 accuracy. Windows are
    not batched, because padding would change the result's low-order bits.
    """
    tokenizer, network = load_language_model(model, revision)
    # The model was trained on written text, with no pause marks or spaces before punctuation.
    normalized = re.sub(r" (?=[.?!,])", "", " ".join(PAUSE_PATTERN.sub(" ", text).split()))
    tokens = tokenizer(normalized, add_special_tokens=False, verbose=False)["input_ids"]
    if not tokens:
        return dict.fromkeys(SURPRISAL_MEASURES, nan)
    start_token = tokenizer.bos_token_id
    if start_token is None:
        start_token = tokenizer.eos_token_id
    surprisals, entropies, is_top_token = np.hstack(
        [_score_tokens(network, [start_token, *window]) for window in select_windows(tokens)]
    )
    character_count = len(normalized) * len(surprisals) / len(tokens)
    values = (
        surprisals.mean(),
        surprisals.std(),
        surprisals.sum() / character_count,
        entropies.mean(),
        is_top_token.mean(),
    )
    return dict(zip(SURPRISAL_MEASURES, map(float, values), strict=True))


def compute_surprisal_vector(text: str, model: str, revision: str | None) -> np.ndarray:
    """Return the values of `compute_surprisal`, in the order of `SURPRISAL_MEASURES`."""
    return np.array(list(compute_surprisal(text, model, revision).values()), np.float32)


def select_windows(tokens: list[int]) -> list[list[int]]:
    """Split `tokens` into equal windows, and return an evenly spaced subset of bounded size."""
    windows = np.array_split(tokens, ceil(len(tokens) / MAX_WINDOW_TOKENS))
    indices = np.linspace(0, len(windows) - 1, min(len(windows), MAX_WINDOW_COUNT)).round()
    return [windows[int(index)].tolist() for index in indices]


def _score_tokens(network: Any, tokens: list[int]) -> np.ndarray:
    """Return rows of surprisal, entropy and top-1 match, with a column per token but the first."""
    import torch

    from cogledger.core.device import use_deterministic_kernels

    with torch.inference_mode(), use_deterministic_kernels():
        token_ids = torch.tensor(tokens, device=network.device)
        log_probabilities = network(token_ids[None, :-1], use_cache=False).logits[0].log_softmax(1)
        surprisals = -log_probabilities.gather(1, token_ids[1:, None])[:, 0]
        entropies = -(log_probabilities.exp() * log_probabilities).nansum(1)
        is_top_token = surprisals == -log_probabilities.amax(1)
        return torch.stack([surprisals, entropies, is_top_token]).cpu().double().numpy()


@cache
def load_language_model(model: str, revision: str | None) -> tuple[Any, Any]:
    """Return the tokenizer and the float32 network."""
    requirement = "perplexity.model must be a causal language model"
    with open_pretrained(model, revision, requirement) as directory:
        import torch
        import transformers

        from cogledger.core.device import prepare_for_inference

        tokenizer = transformers.AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
        if tokenizer.bos_token_id is None and tokenizer.eos_token_id is None:
            raise ValueError("Its tokenizer has neither a bos_token nor an eos_token.")
        network = transformers.AutoModelForCausalLM.from_pretrained(
            directory, dtype=torch.float32, **SAFE_LOAD_OPTIONS
        )
    return tokenizer, prepare_for_inference(network)
