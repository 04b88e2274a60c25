"""Whole studies through `dvc repro`, with every model already downloaded."""

from collections.abc import Mapping
from pathlib import Path

import cogledger
from benchmarks.harness import (
    create_study,
    get_corpus_directory,
    print_limit_check,
    run_pipeline,
    time_command,
)
from benchmarks.inputs import replicate_readers
from cogledger.catalog.params import Params
from cogledger.core.hub import fetch_model
from cogledger.demo.corpus import write_demo_corpus

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# One repeat and small models show the same scaling in a fraction of the time.
SCALING_SETTINGS = {
    "evaluation.repeats": 1,
    "embedding.model": SMALL_ENCODER,
    "bert.model": SMALL_ENCODER,
    "whisper.model": "openai/whisper-tiny",
}


def measure_cinderella_study(directory: Path) -> None:
    _measure_default_study(directory, "cinderella", max_minutes=5)


def measure_readers_study(directory: Path) -> None:
    _measure_default_study(directory, "readers", max_minutes=15)


def measure_text_scaling(directory: Path) -> None:
    for name, speaker_count in (("small", 438), ("large", 4375)):
        write_demo_corpus(directory / name, speakers=speaker_count, audio=False)
    _measure_scaling(directory, "500 to 5,000 transcripts", 10, {"task": "cookie-theft"})


def measure_audio_scaling(directory: Path) -> None:
    replicate_readers(directory / "small", 4)
    replicate_readers(directory / "large", 32)
    runs = ["baseline/whisper", "control/non-speech", "fusion/acoustic-only"]
    _measure_scaling(directory, "1¼ to 10 hours of audio", 8, {"runs": runs})


def _measure_default_study(directory: Path, corpus_name: str, max_minutes: float) -> None:
    for section in ("whisper", "embedding", "bert", "perplexity"):
        fetch_model(getattr(Params(), section).model)
    usage = run_pipeline(
        study := create_study(directory / "study", get_corpus_directory(corpus_name), {})
    )
    title, note = f"The default study of {corpus_name}", f"{len(cogledger.runs(study))} runs."
    print_limit_check(title, usage.seconds / 60, max_minutes, " min", f"{note} {usage}")
    repro_seconds, status_seconds = (
        time_command(study, "dvc", subcommand, repeats=5) for subcommand in ("repro", "status")
    )
    title = "An up-to-date `dvc repro`, against `dvc status`"
    note = f"{repro_seconds:.2f} s against {status_seconds:.2f} s."
    print_limit_check(title, repro_seconds / status_seconds, 3, "×", note)


def _measure_scaling(
    directory: Path, title: str, size_ratio: int, settings: Mapping[str, object]
) -> None:
    """Compare studies of the corpora `small` and `large`, whose sizes differ by `size_ratio`."""
    settings = {**SCALING_SETTINGS, **settings}
    small, large = (
        run_pipeline(create_study(directory / f"{name}-study", directory / name, settings))
        for name in ("small", "large")
    )
    note = f"{small.seconds:.0f} s and {large.seconds:.0f} s.\n  {small}\n  {large}"
    print_limit_check(f"Time from {title}", large.seconds / small.seconds, size_ratio, "×", note)
    print_limit_check("Peak memory", large.peak_gigabytes, 4, " GB")
