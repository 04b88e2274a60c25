"""The two LLM back ends, through the `rewrite` stage."""

import json
import time
from collections.abc import Mapping
from pathlib import Path

from support.stub_server import StubServer

from benchmarks.harness import create_study, print_speedup, run_pipeline, time_call
from cogledger.catalog.params import apply_assignments
from cogledger.core.files import JsonValue
from cogledger.core.hub import fetch_model
from cogledger.demo.corpus import write_demo_corpus
from cogledger.llm.calls import Call
from cogledger.pipeline.create import DEMO_SETTINGS

BASELINE_SAMPLING_INTERVAL = 20
CONCURRENCY = 32
REPLY_SECONDS = 1


def get_server_settings(server: StubServer) -> dict[str, JsonValue]:
    """Return the settings that select `server` as a study's LLM."""
    return {"llm.backend": "openai", "llm.model": "stub", "llm.base_url": server.url}


def run_rewrite_stage(
    directory: Path, speaker_count: int, settings: Mapping[str, JsonValue]
) -> tuple[float, list[Call]]:
    """Return the stage's duration in seconds, including imports and validation, and its calls."""
    corpus = directory / f"corpus{speaker_count}"
    write_demo_corpus(corpus, speakers=speaker_count, audio=False)
    settings = {**settings, "runs": ["augmentation/random-k1"]}
    study = create_study(directory / f"study{speaker_count}", corpus, settings)
    seconds = run_pipeline(study, "rewrite").stages["rewrite"]
    lines = (study / "data/llm/rewrite/calls.jsonl").read_bytes().splitlines()
    return seconds, [Call.from_dict(json.loads(line)) for line in lines]


def measure_local_backend(directory: Path) -> None:
    """Compare with unbatched `generate` on a sample of the prompts, extrapolated by token count."""
    import transformers

    llm = apply_assignments({}, DEMO_SETTINGS)["llm"]
    settings = {f"llm.{name}": value for name, value in llm.items()}
    seconds, calls = run_rewrite_stage(directory, 30, settings)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model_directory = fetch_model(llm["model"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_directory)
    model = transformers.AutoModelForCausalLM.from_pretrained(model_directory, dtype="float32")
    options = dict(llm["options"], do_sample=True)
    options["max_new_tokens"] = options.pop("max_tokens")

    def generate_tokens(call: Call) -> int:
        """Return the number of generated tokens."""
        prompt = tokenizer.apply_chat_template(
            call.request.messages, add_generation_prompt=True, return_tensors="pt"
        )
        return model.generate(**prompt, **options).shape[1] - prompt["input_ids"].shape[1]

    transformers.set_seed(0)
    sample = calls[::BASELINE_SAMPLING_INTERVAL]
    sample_seconds, sample_token_count = time_call(sum, map(generate_tokens, sample))
    baseline_rate = sample_token_count / sample_seconds
    token_count = sum(call.reply.completion_tokens or 0 for call in calls)
    note = f"{token_count / seconds:.0f} against {baseline_rate:.0f} tokens a second."
    print_speedup(
        f"Local generation, {len(calls)} calls", seconds, token_count / baseline_rate, 6, note
    )


def measure_server_backend(directory: Path) -> None:
    """Compare the time spent on requests with the lower bound that CONCURRENCY sets."""
    arrival_times: list[float] = []

    def delay_reply(_: object) -> None:
        arrival_times.append(time.perf_counter())
        time.sleep(REPLY_SECONDS)

    for speaker_count in (32, 160):
        arrival_times.clear()
        with StubServer() as stub:
            stub.responder = delay_reply
            settings = get_server_settings(stub) | {"llm.concurrency": CONCURRENCY}
            stage_seconds, calls = run_rewrite_stage(directory, speaker_count, settings)
        request_seconds = max(arrival_times) + REPLY_SECONDS - min(arrival_times)
        lower_bound = len(calls) * REPLY_SECONDS / CONCURRENCY
        job = f"{len(calls)} replies of {REPLY_SECONDS} s at concurrency {CONCURRENCY}"
        note = f"The whole stage takes {stage_seconds:.3g} s."
        print_speedup(job, request_seconds, lower_bound, 0.9, note)
