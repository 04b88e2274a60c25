"""Parallel execution on this machine's cores.

A forked worker shares its parent's imports, model and data. But fork copies only the calling
thread, so any other thread's lock can deadlock the child, or a library's fork handler the parent.
Workers are therefore forked only from a single-threaded process, and spawned otherwise.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from threadpoolctl import ThreadpoolController

from cogledger.core.errors import UserError

TaskFunction = Callable[[], bytes]

# The cost of starting workers. Less work than this stays in the calling process.
FORK_OVERHEAD_SECONDS = 0.1
SPAWN_OVERHEAD_SECONDS = 4.0
PARENT_POLL_SECONDS = 0.2

_worker_functions: dict[int, TaskFunction] = {}


def run_locally(
    functions: list[TaskFunction], max_workers: int | None, allow_fork: bool
) -> Generator[tuple[int, bytes]]:
    """Yield the index and the result of each function, in order of completion.

    Functions run in this process until their duration shows that workers would be faster.
    `max_workers` of None means one worker per core.
    """
    for index, function in enumerate(functions):
        start = time.monotonic()
        result = run_single_threaded(function)
        remaining_seconds = (time.monotonic() - start) * (len(functions) - index - 2)
        yield index, result
        if allow_fork and is_single_threaded():
            use_fork, use_workers = True, remaining_seconds > FORK_OVERHEAD_SECONDS
        else:
            # The first duration includes imports, which each spawned worker would repeat.
            use_fork, use_workers = False, index > 0 and remaining_seconds > SPAWN_OVERHEAD_SECONDS
        if use_workers and not _is_gpu_in_use():
            from loky import cpu_count

            remaining = dict(enumerate(functions[index + 1 :], index + 1))
            if (worker_count := min(max_workers or cpu_count(), len(remaining))) > 1:
                yield from _run_in_workers(remaining, worker_count, use_fork)
                return


def run_single_threaded(function: TaskFunction) -> bytes:
    """Call `function` with one BLAS and OpenMP thread, which fixes the order of its sums."""
    with _get_thread_controller(len(sys.modules)).limit(limits=1):
        return function()


def is_single_threaded() -> bool:
    """Return whether the kernel lists one thread for this process. Native threads count too."""
    return sys.platform == "linux" and len(list(Path("/proc/self/task").iterdir())) == 1


@cache
def _get_thread_controller(_module_count: int) -> ThreadpoolController:
    """Discovery is slow, so it is repeated only after an import changes `_module_count`."""
    return ThreadpoolController()


def _is_gpu_in_use() -> bool:
    """A forked worker cannot use its parent's CUDA context, and more models might not fit."""
    return "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized()


def _run_in_workers(
    functions: dict[int, TaskFunction], worker_count: int, use_fork: bool
) -> Iterator[tuple[int, bytes]]:
    open_pool = _open_fork_pool if use_fork else _open_spawn_pool
    try:
        with open_pool(functions, worker_count) as pool:
            indices = {pool.submit(_run_worker_function, index): index for index in functions}
            for future in as_completed(indices):
                yield indices.pop(future), future.result()
    except BrokenExecutor:
        raise UserError(
            "A worker process died, possibly out of memory. Completed tasks are cached. "
            "Lower `workers` in params.yaml, and run the command again."
        ) from None


@contextmanager
def _open_fork_pool(functions: dict[int, TaskFunction], worker_count: int) -> Iterator[Executor]:
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(worker_count, context, _initialize_worker, (functions, os.getpid()))
    # Workers must not run the finalizers of the parent's garbage.
    gc.freeze()
    try:
        yield pool
    except BaseException:
        pool.kill_workers()
        raise
    finally:
        # Joins the pool's threads, so that the next pool can fork too.
        pool.shutdown()
        gc.unfreeze()


@contextmanager
def _open_spawn_pool(functions: dict[int, TaskFunction], worker_count: int) -> Iterator[Executor]:
    # Unlike multiprocessing's spawn, loky does not run the user's script again in each worker.
    import loky

    pool = loky.ProcessPoolExecutor(
        worker_count, initializer=_initialize_worker, initargs=(functions, os.getpid())
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _initialize_worker(functions: dict[int, TaskFunction], parent_pid: int) -> None:
    def exit_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(PARENT_POLL_SECONDS)
        os._exit(1)

    _worker_functions.update(functions)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _run_worker_function(index: int) -> bytes:
    return run_single_threaded(_worker_functions[index])
