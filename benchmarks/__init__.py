"""Timings against a reference implementation or a limit. See docs/reference/performance.md."""

import sys
from pathlib import Path

from cogledger.core.executor.threads import disable_library_threads

# Jobs that are timed in this process must fork workers as they do under the command line.
disable_library_threads()
# Benchmarks reuse the stub server and the synthetic data in tests/support.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
