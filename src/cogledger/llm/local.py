"""The `local` back end: a transformers model in this process. Import it lazily: it loads torch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from random import Random
from typing import Any

import torch
from jinja2 import TemplateError
from pydantic import AliasChoices, BaseModel, Field, ValidationError
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    Cache,
    DynamicLayer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from cogledger.core.errors import UserError
from cogledger.core.hashing import derive_seed
from cogledger.core.hub import SAFE_LOAD_OPTIONS, open_pretrained
from cogledger.llm.calls import Reply, Request

# Counts prompts and replies of the maximum length, and so bounds the key-value cache.
MAX_BATCH_TOKENS = 32_768
# Prompts that differ only in this many final tokens share the prefill of their common prefix.
MAX_SUFFIX_TOKENS = 32
MODEL_REQUIREMENT = (
    "llm.model must be an instruction-tuned model whose chat template accepts a system message,"
)


class SamplingOptions(BaseModel, extra="forbid"):
    max_tokens: int = Field(
        1024, ge=1, validation_alias=AliasChoices("max_tokens", "max_completion_tokens")
    )
    temperature: float = Field(0.7, ge=0)
    top_p: float = Field(1, gt=0, le=1)


@dataclass
class Generation:
    """The decoding state of one request.

    Attributes:
        request_index: The request's index in the argument of `generate_replies`.
        tokens: The prompt, followed by the reply so far.
        prompt_length: The number of prompt tokens.
        max_length: The limit on the length of `tokens`.
        random: Seeded by the request's key, so that sampling is independent of the batch.
        cached_length: The number of leading tokens that are in the model's cache.
    """

    request_index: int
    tokens: list[int]
    prompt_length: int
    max_length: int
    random: Random
    cached_length: int = 0


def generate_replies(requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
    """Yield each request's index and reply on completion. Requests share a model and options.

    Raises:
        UserError: An option is invalid, or the model cannot be loaded or lacks a chat template.
    """
    if not requests:
        return
    name, revision = requests[0].model, requests[0].revision
    options = _parse_options(requests[0].options)
    with open_pretrained(name, revision, MODEL_REQUIREMENT) as directory:
        tokenizer = AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
        prompts = _tokenize_prompts(tokenizer, requests)
        device = torch.accelerator.current_accelerator(check_available=True)
        model = AutoModelForCausalLM.from_pretrained(
            directory, dtype=torch.bfloat16 if device else torch.float32, **SAFE_LOAD_OPTIONS
        ).to(device or "cpu")
    text_config = model.config.get_text_config()
    context_length = getattr(text_config, "max_position_embeddings", float("inf"))
    eos_tokens = model.generation_config.eos_token_id
    eos_tokens = eos_tokens if isinstance(eos_tokens, list) else [eos_tokens]
    stop_tokens = {tokenizer.eos_token_id, *eos_tokens}

    def decode_reply(generation: Generation) -> tuple[int, Reply]:
        tokens = generation.tokens[generation.prompt_length :]
        has_stopped = bool(tokens) and tokens[-1] in stop_tokens
        return generation.request_index, Reply(
            text=tokenizer.decode(tokens[:-1] if has_stopped else tokens, skip_special_tokens=True),
            finish="stop" if has_stopped else "length",
            snapshot=f"{name}@{revision}",
            prompt_tokens=generation.prompt_length,
            completion_tokens=len(tokens),
        )

    generations = []
    for index, (request, prompt) in enumerate(zip(requests, prompts, strict=True)):
        max_length = int(min(context_length, len(prompt) + options.max_tokens))
        random = Random(derive_seed(request.key))
        generation = Generation(index, prompt, len(prompt), max_length, random)
        if len(prompt) < max_length:
            generations.append(generation)
        else:
            yield decode_reply(generation)
    for batch in _create_batches(generations):
        yield from map(decode_reply, _generate_batch(model, batch, options, stop_tokens))


def _parse_options(options: dict[str, Any]) -> SamplingOptions:
    try:
        return SamplingOptions.model_validate(
            {name: value for name, value in options.items() if value is not None}
        )
    except ValidationError as error:
        details = error.errors()[0]
        raise UserError(
            f"llm.options cannot have {details['loc'][0]}: {details['input']}. {details['msg']}. "
            "The local back end accepts max_tokens, temperature and top_p."
        ) from None


def _tokenize_prompts(
    tokenizer: PreTrainedTokenizerBase, requests: Sequence[Request]
) -> list[list[int]]:
    """Raises ValueError if the chat template is missing or rejects the messages."""
    try:
        return tokenizer.apply_chat_template(
            [request.messages for request in requests],
            add_generation_prompt=True,
            enable_thinking=False,  # Reasoning tokens would become part of the reply.
            tokenizer_kwargs={"verbose": False},
        )["input_ids"]
    except TemplateError as error:
        raise ValueError(str(error)) from error


def _group_by_prefix(generations: Sequence[Generation]) -> list[list[Generation]]:
    """Group prompts with a common prefix, and set `cached_length` to the prefix's length."""
    groups: list[list[Generation]] = []
    for generation in sorted(generations, key=lambda generation: generation.tokens):
        group = [*groups[-1], generation] if groups else []
        columns = zip(*(member.tokens[:-1] for member in group), strict=False)
        prefix_length = len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
        suffix_lengths = (member.prompt_length - prefix_length for member in group)
        if prefix_length and max(suffix_lengths) <= MAX_SUFFIX_TOKENS:
            groups.pop()
        else:
            group, prefix_length = [generation], generation.prompt_length - 1
        groups.append(group)
        for member in group:
            member.cached_length = prefix_length
    return groups


def _create_batches(generations: Sequence[Generation]) -> Iterator[list[Generation]]:
    """Yield batches within MAX_BATCH_TOKENS, sorted by prefix length to minimize padding."""
    grouped = (member for group in _group_by_prefix(generations) for member in group)
    batch: list[Generation] = []
    for generation in sorted(grouped, key=lambda generation: generation.cached_length):
        token_count = (len(batch) + 1) * (generation.max_length + MAX_SUFFIX_TOKENS)
        if batch and token_count > MAX_BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(generation)
    if batch:
        yield batch


@torch.inference_mode()
def _generate_batch(
    model: PreTrainedModel, batch: list[Generation], options: SamplingOptions, stop_tokens: set[int]
) -> Iterator[Generation]:
    """Prefill each distinct prefix once, then decode in lockstep, yielding finished generations."""
    create_tensor = partial(torch.tensor, device=model.device)

    def forward(tokens: torch.Tensor, mask: torch.Tensor, cache: Cache | None = None) -> Any:
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        if cache is not None and not any(isinstance(layer, DynamicLayer) for layer in cache.layers):
            mask = mask[:, -1:]  # A model without attention layers expects the new token's mask.
        inputs = {"attention_mask": mask, "position_ids": positions, "cache": cache}
        return model(tokens, **inputs, use_cache=True, logits_to_keep=1)

    prefixes = [tuple(generation.tokens[: generation.cached_length]) for generation in batch]
    unique_prefixes, width = list(dict.fromkeys(prefixes)), max(map(len, prefixes))
    padded = create_tensor([(-1,) * (width - len(prefix)) + prefix for prefix in unique_prefixes])
    mask = (padded >= 0).long()
    cache = forward(padded.clamp(min=0), mask).cache
    # The cache row that each unfinished generation continues.
    cache_rows = [unique_prefixes.index(prefix) for prefix in prefixes]
    while batch:
        if cache_rows != list(range(len(mask))):
            cache.reorder_cache(create_tensor(cache_rows))
        mask = torch.nn.functional.pad(mask[cache_rows], (0, 1), value=1)
        tokens = create_tensor([[member.tokens[member.cached_length]] for member in batch])
        cache_rows = []
        for row, logits in enumerate(forward(tokens, mask, cache).logits[:, -1].float().cpu()):
            generation = batch[row]
            generation.cached_length += 1
            if generation.cached_length >= generation.prompt_length:
                generation.tokens.append(token := _sample_token(logits, options, generation.random))
                if token in stop_tokens or len(generation.tokens) == generation.max_length:
                    yield generation
                    continue
            cache_rows.append(row)
        batch = [batch[row] for row in cache_rows]


def _sample_token(logits: torch.Tensor, options: SamplingOptions, random: Random) -> int:
    if options.temperature == 0:
        return int(logits.argmax())
    probabilities = ((logits - logits.max()) / options.temperature).softmax(0)
    cumulative = probabilities.cumsum(0)
    # Rejection sampling applies top_p without sorting the vocabulary.
    while True:
        token = int(torch.searchsorted(cumulative, (1 - random.random()) * cumulative[-1]))
        if options.top_p == 1:
            return token
        if probabilities.dot((probabilities > probabilities[token]).float()) < options.top_p:
            return token
