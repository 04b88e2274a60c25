"""Parallel execution on a Dask cluster. Dask reassigns the tasks of a lost worker."""

import asyncio
import threading
from collections.abc import Generator
from concurrent.futures import CancelledError
from functools import cache
from pathlib import Path

from cogledger.core.errors import UserError, format_truncated_list
from cogledger.core.executor.process_pool import TaskFunction, run_single_threaded
from cogledger.core.fingerprint import compute_package_fingerprint
from cogledger.core.progress import log_status

# Torch's seed and thread count are global, so a worker process runs one task at a time.
_task_lock = threading.Lock()


def run_on_cluster(
    functions: list[TaskFunction], address: str, store_directory: Path
) -> Generator[tuple[int, bytes]]:
    """Yield the index and the result of each function, in order of completion.

    Raises:
        UserError: No scheduler answers at `address`, the cluster abandons a task, or a worker has
            other code or cannot access `store_directory`.
    """
    import dask
    from distributed import Client, KilledWorker, as_completed

    store_directory.mkdir(parents=True, exist_ok=True)
    try:
        asyncio.run(_probe_scheduler(address))
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at {address}. Start it, or set `cluster` to null in "
            f"params.yaml.\n{error}"
        ) from None
    # Each fit includes its data, which would trigger this warning.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        if not client.nthreads():
            log_status(f"Waiting for a worker to join {address}.")
        futures = client.map(
            _run_on_worker,
            functions,
            expected_versions=_get_installed_versions(),
            store_directory=store_directory,
            pure=False,
        )
        indices = {future.key: index for index, future in enumerate(futures)}
        try:
            for future in as_completed(futures, loop=client.loop):
                yield indices[future.key], future.result()
                future.release()
        except (KilledWorker, CancelledError) as error:
            raise UserError(
                f"The cluster at {address} abandoned a task. Completed tasks are cached. Check its "
                f"scheduler and its workers' memory, and run the command again.\n{error}"
            ) from None


async def _probe_scheduler(address: str) -> None:
    """Dask's client has no timeout for a port on which another program listens."""
    import dask
    from distributed import Security, rpc

    timeout = dask.utils.parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    async with rpc(address, connection_args=Security().get_connection_args("client")) as scheduler:
        await asyncio.wait_for(scheduler.identity(), timeout)


def _run_on_worker(
    function: TaskFunction, expected_versions: dict[str, str], store_directory: Path
) -> bytes:
    """The result's key hashes the client's code, so a worker with other code must refuse."""
    versions = _get_installed_versions()
    if differing := sorted({name for name, _ in versions.items() ^ expected_versions.items()}):
        raise UserError(
            f"A Dask worker has another version of {format_truncated_list(differing)}. "
            "Restart the workers from the study's own environment."
        )
    if not store_directory.is_dir():
        raise UserError(
            f"A Dask worker cannot access {store_directory}. Put the study on shared storage."
        )
    with _task_lock:
        return run_single_threaded(function)


@cache
def _get_installed_versions() -> dict[str, str]:
    fingerprint = compute_package_fingerprint()
    return fingerprint["libraries"] | {"cogledger": fingerprint["source"]}
