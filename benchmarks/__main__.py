"""python -m benchmarks [NAME]...

Each benchmark has its own process and temporary directory, so that none warms another's caches.
"""

import gc
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

from benchmarks.harness import MissingPrerequisiteError

# By name, a function in this package that takes a temporary directory.
BENCHMARKS = {
    "nkululeko": "peer:compare_with_nkululeko",
    "frames": "whisper:measure_frames",
    "transcripts": "whisper:measure_transcripts",
    "voices": "voices:measure_separation",
    "fusion": "networks:measure_fusion",
    "images": "networks:measure_images",
    "siamese": "networks:measure_siamese",
    "sweep": "augmentation:measure_sweep",
    "local": "llm:measure_local_backend",
    "server": "llm:measure_server_backend",
    "libraries": "libraries:measure_replacements",
    "commands": "commands:measure_commands",
    "cinderella": "studies:measure_cinderella_study",
    "readers": "studies:measure_readers_study",
    "much_text": "studies:measure_text_scaling",
    "much_audio": "studies:measure_audio_scaling",
}


def run_benchmark(name: str) -> None:
    benchmark = resolve_name(f"benchmarks.{BENCHMARKS[name]}")
    gc.freeze()
    with TemporaryDirectory() as directory:
        try:
            benchmark(Path(directory))
        except MissingPrerequisiteError as error:
            print(f"{name}: skipped; it needs {error}.")


if __name__ == "__main__":
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from {', '.join(BENCHMARKS)}.")
    if len(names) == 1:
        run_benchmark(*names)
    else:
        sys.exit(max(subprocess.call([sys.executable, "-m", "benchmarks", n]) for n in names))
