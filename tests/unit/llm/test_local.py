"""The `local` back end, against transformers' own `generate`."""

import json
from collections import Counter
from dataclasses import replace
from random import Random

import pytest
import torch
from support.studies import SMALL_LLM
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from cogledger.core.errors import UserError
from cogledger.core.hub import fetch_model
from cogledger.llm import local
from cogledger.llm.calls import Request
from cogledger.llm.rewrite import RewritePrompt
from cogledger.pipeline.templates import TEMPLATE_DIRECTORY

STORY = "The boy is taking cookies, the stool is tipping, and the sink is running over. " * 3
# The first and third share a long prefix, and all differ in length.
TEXTS = [f"{STORY}Retell it.", "Say only yes.", f"{STORY}Who is in danger, and why?", "Hi"]


def create_request(text, model=SMALL_LLM, **options):
    return Request("local", str(model), [{"role": "user", "content": text}], options)


def generate_in_order(requests):
    results = sorted(local.generate_replies(requests), key=lambda result: result[0])
    assert [index for index, _ in results] == list(range(len(requests)))
    return [reply for _, reply in results]


def assert_greedy_matches_transformers(name, max_tokens):
    tokenizer = AutoTokenizer.from_pretrained(fetch_model(name))
    model = AutoModelForCausalLM.from_pretrained(fetch_model(name), dtype=torch.float32)
    requests = [create_request(text, name, max_tokens=max_tokens, temperature=0) for text in TEXTS]
    replies = generate_in_order(requests)
    for request, reply in zip(requests, replies, strict=True):
        inputs = tokenizer.apply_chat_template(
            request.messages, add_generation_prompt=True, return_tensors="pt"
        )
        prompt_length = inputs["input_ids"].shape[1]
        output = model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)
        expected = output[0, prompt_length:]
        assert reply.text == tokenizer.decode(expected, skip_special_tokens=True)
        assert (reply.prompt_tokens, reply.completion_tokens) == (prompt_length, len(expected))
        assert reply.finish == ("stop" if expected[-1] == tokenizer.eos_token_id else "length")
    return replies


def save_tiny_model(directory, model_type="llama", **settings):
    """Save a small untrained model with SMALL_LLM's tokenizer, and return its name."""
    tokenizer = AutoTokenizer.from_pretrained(fetch_model(SMALL_LLM))
    tokenizer.save_pretrained(directory)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    tokens = {"vocab_size": len(tokenizer), "bos_token_id": 1, "eos_token_id": 2}
    config = AutoConfig.for_model(model_type, initializer_range=0.5, **sizes, **tokens, **settings)
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(directory)
    return str(directory)


@pytest.fixture(autouse=True)
def cpu_only(monkeypatch):
    """An accelerator uses bfloat16, whose rounding errors would change the compared replies."""
    monkeypatch.setattr(
        torch.accelerator, "current_accelerator", lambda check_available=False: None
    )


def test_batched_greedy_decoding_matches_transformers():
    replies = assert_greedy_matches_transformers(SMALL_LLM, 12)
    assert {reply.finish for reply in replies} == {"stop", "length"}


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [("gpt2", {}), ("mistral", {"sliding_window": 16, "num_key_value_heads": 1}), ("mamba", {})],
)
def test_other_architectures_match_transformers(tmp_path, model_type, settings):
    model = save_tiny_model(tmp_path, model_type, **settings)
    replies = assert_greedy_matches_transformers(model, 6)
    assert len({reply.text for reply in replies}) > 1


def test_sampled_reply_depends_on_the_request_and_not_on_the_batch():
    request = create_request("Invent a story.", max_tokens=8, temperature=1.2, top_p=0.9)
    variants = [replace(request, attempt=2), replace(request, replicate=1)]
    batched = generate_in_order([create_request(STORY, **request.options), *variants, request])
    assert generate_in_order([request]) == batched[-1:]
    assert len({reply.text for reply in batched}) == 4


def test_batches_are_bounded_and_computed_lazily(tmp_path, monkeypatch):
    model = save_tiny_model(tmp_path)
    requests = [
        create_request(text, model, max_completion_tokens=3, temperature=0) for text in TEXTS
    ]
    expected = generate_in_order(requests)
    batch_sizes, generate_batch = [], local._generate_batch

    def record_batch_size(model, batch, *arguments):
        batch_sizes.append(len(batch))
        return generate_batch(model, batch, *arguments)

    monkeypatch.setattr(local, "_generate_batch", record_batch_size)
    monkeypatch.setattr(local, "MAX_BATCH_TOKENS", 150)
    results = local.generate_replies(requests)
    first_result = next(results)
    assert batch_sizes == [2]
    assert dict([first_result, *results]) == dict(enumerate(expected))
    assert batch_sizes == [2, 1, 1]


def test_context_length_truncates_the_reply_and_never_the_prompt(tmp_path):
    model = save_tiny_model(tmp_path, "gpt2", n_positions=40)
    requests = [replace(create_request(text, model), revision="abc") for text in (STORY, "Hi")]
    long, short = generate_in_order(requests)
    assert (long.text, long.finish, long.completion_tokens) == ("", "length", 0)
    assert long.prompt_tokens > 40
    assert (short.finish, short.prompt_tokens + short.completion_tokens) == ("length", 40)
    assert short.snapshot == f"{model}@abc"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"temperature": 1}, [0.2, 0.5, 0.3]),
        ({"temperature": 0.5}, [4 / 38, 25 / 38, 9 / 38]),
        ({"temperature": 1, "top_p": 0.7}, [0, 5 / 8, 3 / 8]),
        ({"temperature": 1, "top_p": 0.01}, [0, 1, 0]),
    ],
)
def test_sampling_follows_temperature_and_top_p(options, expected):
    logits, random = torch.tensor([0.2, 0.5, 0.3]).log(), Random(0)
    sampling = local.SamplingOptions(**options)
    counts = Counter(local._sample_token(logits, sampling, random) for _ in range(2000))
    assert [counts[token] / 2000 for token in range(3)] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(
    ("name", "value"), [("seed", 1), ("max_tokens", 0), ("temperature", "hot"), ("top_p", 0)]
)
def test_invalid_option_is_named(name, value):
    with pytest.raises(UserError, match=rf"llm\.options cannot have {name}"):
        generate_in_order([create_request("Hi", **{name: value})])


def test_missing_chat_template_is_a_user_error(tmp_path):
    model = save_tiny_model(tmp_path)
    (tmp_path / "chat_template.jinja").unlink()
    with pytest.raises(UserError, match=r"llm\.model.*chat template"):
        generate_in_order([create_request("Hi", model)])


def test_chat_template_error_is_a_user_error(tmp_path):
    model = save_tiny_model(tmp_path)
    (tmp_path / "chat_template.jinja").write_text("{{ raise_exception('Unsupported role') }}")
    with pytest.raises(UserError, match=r"llm\.model.*Unsupported role"):
        generate_in_order([create_request("Hi", model)])


def test_pickled_weights_are_not_loaded(tmp_path):
    model = save_tiny_model(tmp_path)
    weights = AutoModelForCausalLM.from_pretrained(model).state_dict()
    torch.save(weights, tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(UserError, match="safetensors"):
        generate_in_order([create_request("Hi", model)])


def test_custom_model_code_is_not_run(tmp_path):
    model = save_tiny_model(tmp_path)
    classes = {"AutoConfig": "custom.Config", "AutoModelForCausalLM": "custom.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": classes}))
    (tmp_path / "custom.py").write_text("raise SystemExit('ran')")
    with pytest.raises(UserError, match="custom code"):
        generate_in_order([create_request("Hi", model)])


def test_empty_request_list_loads_no_model():
    assert generate_in_order([]) == []


def test_rewrite_prompts_of_one_speaker_share_a_prefix():
    prompt = RewritePrompt.from_file(TEMPLATE_DIRECTORY / "prompts/rewrite.yaml")
    tokenizer = AutoTokenizer.from_pretrained(fetch_model(SMALL_LLM))
    generations = []
    for index, style in enumerate(prompt.styles):
        messages = prompt.build_messages(STORY, style, "en", 27, "mmse")
        tokens = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        generations.append(local.Generation(index, tokens, len(tokens), len(tokens) + 1, Random()))
    [batch] = local._create_batches(generations)
    [prefix] = {tuple(generation.tokens[: generation.cached_length]) for generation in batch}
    assert len(batch) == 7
    assert STORY.strip() in tokenizer.decode(prefix)
