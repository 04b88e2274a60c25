"""Keeps libraries from starting idle threads, so that workers can be forked and share a model.

This is an optimization. If a library starts a thread regardless, workers are spawned.
"""

import os

from tqdm import tqdm

SINGLE_THREAD_ENVIRONMENT = {
    "DUCC0_NUM_THREADS": "1",  # scipy.fft
    "JE_ARROW_MALLOC_CONF": "background_thread:false",  # pyarrow's allocator
    "OPENBLAS_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}


def disable_library_threads() -> None:
    """Configure this process. Call it before NumPy, SciPy, pyarrow or tokenizers is imported."""
    os.environ.update(SINGLE_THREAD_ENVIRONMENT)
    # Even a disabled progress bar starts tqdm's monitor thread.
    tqdm.monitor_interval = 0
