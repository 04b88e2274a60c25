"""Timing the listen stage's tasks in a new process, as the stage runs them.

The reference implementations start threads, after which the executor would not fork.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import loky

from benchmarks.harness import time_call
from cogledger.audio.heard import AudioAnalysis, Settings
from cogledger.audio.hearing import hear
from cogledger.audio.spans import Turns
from cogledger.audio.whisper import load_whisper
from cogledger.core.device import use_deterministic_kernels
from cogledger.core.executor.cached import CachedExecutor, Task
from cogledger.core.executor.process_pool import is_single_threaded
from cogledger.core.hashing import hash_values
from cogledger.core.store import Store


def time_analyses(
    directory: Path, turns_by_file: Mapping[Path, Turns], settings: Settings
) -> tuple[float, list[AudioAnalysis]]:
    """Return the seconds to analyze the files with an empty store, and the results."""
    with loky.ProcessPoolExecutor(1) as pool:
        return pool.submit(_time_in_process, directory, turns_by_file, settings).result()


def _analyze_audio(path: Path, turns: Turns, settings: Settings) -> bytes:
    return hear(path, turns, settings).to_bytes()


def _time_in_process(
    directory: Path, turns_by_file: Mapping[Path, Turns], settings: Settings
) -> tuple[float, list[AudioAnalysis]]:
    with use_deterministic_kernels():
        load_whisper(settings.model, settings.revision)
    if not is_single_threaded():
        print("Workers will be spawned, so the time includes loading the model.")
    tasks = [
        Task(hash_values(str(path)), [], partial(_analyze_audio, path, turns, settings))
        for path, turns in turns_by_file.items()
    ]
    executor = CachedExecutor(Store(Path(mkdtemp(dir=directory))))
    seconds, results = time_call(lambda: list(executor.run_tasks("heard", tasks, "")))
    return seconds, list(map(AudioAnalysis.from_bytes, results))
