"""Timing functions, commands and pipelines, and printing the results."""

import os
import re
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

import cogledger

DATA_DIRECTORY = Path(os.environ.get("COGLEDGER_TEST_DATA", "corpora"))
MEMORY_POLL_SECONDS = 1
# DVC starts `cogledger` by name.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ.pop("MLFLOW_TRACKING_URI", None)


class MissingPrerequisiteError(Exception):
    """A benchmark must be skipped. The message follows "needs"."""


@dataclass(frozen=True)
class PipelineUsage:
    """The resources that one `dvc repro` used.

    Attributes:
        seconds: The wall time.
        stages: The wall time of each stage, and under "dvc" the time before the first.
        peak_gigabytes: The peak proportional set size, which counts shared pages once.
        cpu_seconds: The user and system time of all processes.
    """

    seconds: float
    stages: dict[str, float]
    peak_gigabytes: float
    cpu_seconds: float

    def __str__(self) -> str:
        stages = ", ".join(f"{name} {seconds:.1f}" for name, seconds in self.stages.items())
        totals = f"Peak {self.peak_gigabytes:.2f} GB, {self.cpu_seconds:.0f} s of CPU time"
        return f"{totals}. Seconds by stage: {stages}."


def get_corpus_directory(name: str) -> Path:
    """Return a public corpus's directory. Raises MissingPrerequisiteError if it is absent."""
    if not (DATA_DIRECTORY / name).is_dir():
        raise MissingPrerequisiteError(f"the corpus {name} in $COGLEDGER_TEST_DATA")
    return (DATA_DIRECTORY / name).resolve()


def time_call[T](
    function: Callable[..., T], *arguments: object, **options: object
) -> tuple[float, T]:
    """Call `function`, and return its wall time in seconds and its result."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def time_command(directory: Path, *command: object, repeats: int = 1) -> float:
    """Run `command` in `directory`, and return the median wall time in seconds."""
    run_command = partial(subprocess.run, cwd=directory, check=True, capture_output=True)
    durations = [time_call(run_command, list(map(str, command)))[0] for _ in range(repeats)]
    return sorted(durations)[repeats // 2]


def print_speedup(
    title: str,
    seconds: float,
    reference_seconds: float,
    target_speedup: float | None,
    note: str = "",
) -> None:
    """Print both durations, the speedup, and whether it reaches `target_speedup`."""
    speedup = reference_seconds / seconds
    line = f"{title}: {seconds:.3g} s against {reference_seconds:.3g} s, {speedup:.2f}×"
    if target_speedup:
        line += f", target {target_speedup:g}× {_format_verdict(speedup >= target_speedup)}"
    print(f"{line}. {note}")


def print_limit_check(
    title: str, value: float, limit: float, unit: str = " s", note: str = ""
) -> None:
    """Print `value`, and whether it is at most `limit`."""
    verdict = _format_verdict(value <= limit)
    print(f"{title}: {value:.3g}{unit}, limit {limit:g}{unit} {verdict}. {note}")


def create_study(directory: Path, corpus_directory: Path, settings: Mapping[str, object]) -> Path:
    """Create a study in `directory`, and return its absolute path."""
    return cogledger.init(directory, corpus_directory, settings=settings)


def run_pipeline(study: Path, *targets: str) -> PipelineUsage:
    """Run `dvc repro`, and return its usage. Raises RuntimeError with its output if it fails."""
    start = stage_start = time.perf_counter()
    initial_cpu_seconds = _get_child_cpu_seconds()
    process = psutil.Popen(
        ["dvc", "repro", *targets],
        cwd=study,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    memory_samples, finished = [0], threading.Event()

    def sample_memory() -> None:
        while not finished.wait(MEMORY_POLL_SECONDS):
            with suppress(psutil.Error):
                processes = [process, *process.children(recursive=True)]
                memory_samples.append(sum(p.memory_full_info().pss for p in processes))

    threading.Thread(target=sample_memory, daemon=True).start()
    stage_seconds: dict[str, float] = defaultdict(float)
    stage, lines = "dvc", []
    for line in process.stdout:
        lines.append(line)
        if match := re.match(r"Running stage '(\w+)'", line):
            stage_seconds[stage] += (now := time.perf_counter()) - stage_start
            stage, stage_start = match[1], now
    finished.set()
    if process.wait():
        raise RuntimeError("".join(lines))
    end = time.perf_counter()
    stage_seconds[stage] += end - stage_start
    cpu_seconds = _get_child_cpu_seconds() - initial_cpu_seconds
    return PipelineUsage(end - start, stage_seconds, max(memory_samples) / 1e9, cpu_seconds)


def _get_child_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _format_verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"
