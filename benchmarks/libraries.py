"""Code that replaces a library call, against that library's fastest call on the same inputs."""

from pathlib import Path

import torch
import transformers
from sentence_transformers import SentenceTransformer

from benchmarks.harness import get_corpus_directory, print_speedup, time_call
from cogledger.audio.decode import read_waveform
from cogledger.audio.greedy import GreedyDecoder
from cogledger.audio.whisper import load_whisper
from cogledger.catalog.params import Params
from cogledger.core.device import use_deterministic_kernels
from cogledger.core.hub import fetch_model
from cogledger.features.embedding import load_encoder
from cogledger.llm.calls import Request
from cogledger.llm.local import generate_replies
from cogledger.llm.rewrite import RewritePrompt
from cogledger.pipeline.create import DEMO_SETTINGS, build_params
from cogledger.pipeline.templates import TEMPLATE_DIRECTORY

WHISPER_MODEL = "openai/whisper-base"


def measure_replacements(_directory: Path) -> None:
    texts = [path.read_text() for path in sorted(get_corpus_directory("cinderella").glob("*.txt"))]
    with use_deterministic_kernels():
        _compare_linear_layers(texts)
        _compare_whisper_decoders(sorted(get_corpus_directory("readers").glob("*.flac"))[::7])
    _compare_text_generation([" ".join(text.split()[:40]) for text in texts[:2]])


def _compare_linear_layers(texts: list[str]) -> None:
    model = Params().embedding.model
    encoders = load_encoder(model, None), SentenceTransformer(str(fetch_model(model)), device="cpu")
    for encoder in encoders:
        encoder.encode(texts[:2])
    durations = [time_call(encoder.encode, texts)[0] for encoder in encoders]
    print_speedup(f"oneDNN against torch's linear layers, {len(texts)} texts", *durations, 1)


def _compare_whisper_decoders(paths: list[Path]) -> None:
    """Both decode one batch of encoder outputs, greedily and with timestamps."""
    whisper = load_whisper(WHISPER_MODEL, None)
    encoded = [whisper.encode_waveform(read_waveform(path), pad=True) for path in paths]
    seconds, _ = time_call(GreedyDecoder(whisper, "en").decode_windows, encoded)
    network = transformers.WhisperForConditionalGeneration.from_pretrained(
        fetch_model(WHISPER_MODEL)
    )
    outputs = transformers.modeling_outputs.BaseModelOutput(torch.stack(encoded))
    options = {"language": "en", "return_timestamps": True, "force_unique_generate_call": True}
    reference_seconds, _ = time_call(network.generate, encoder_outputs=outputs, **options)
    print_speedup(
        f"Whisper's decoder against generate, {len(paths)} windows", seconds, reference_seconds, 1
    )


def _compare_text_generation(texts: list[str]) -> None:
    """Both times include loading the model. `generate` takes all prompts as one batch."""
    llm = build_params(DEMO_SETTINGS).llm
    prompt = RewritePrompt.from_file(TEMPLATE_DIRECTORY / "prompts/rewrite.yaml")
    chats = [prompt.build_messages(t, s, "pt", 25, "mmse") for t in texts for s in prompt.styles]
    options = {"temperature": 0, "max_tokens": 48}
    requests = [Request("local", llm.model, messages, options) for messages in chats]
    seconds, _ = time_call(lambda: list(generate_replies(requests)))

    def generate_batch() -> None:
        directory = fetch_model(llm.model)
        tokenizer = transformers.AutoTokenizer.from_pretrained(directory, padding_side="left")
        network = transformers.AutoModelForCausalLM.from_pretrained(directory, dtype="float32")
        inputs = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        network.generate(**inputs, do_sample=False, max_new_tokens=options["max_tokens"])

    print_speedup(
        f"Local LLM against generate, {len(chats)} prompts",
        seconds,
        time_call(generate_batch)[0],
        1,
    )
