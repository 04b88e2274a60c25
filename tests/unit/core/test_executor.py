"""The cached executor, on local cores and on a real Dask cluster."""

import os
import signal
import socket
import time
from functools import partial

import dask
import pytest
from support.services import find_free_port, start_dask_cluster
from support.synthetic_data import create_dataset, create_visits, evaluate_variant, select_variant

from cogledger.core.errors import UserError
from cogledger.core.executor import cluster, process_pool
from cogledger.core.executor.cached import CachedExecutor, Task
from cogledger.core.store import Store
from cogledger.evaluation.runner import Runner


@pytest.fixture(autouse=True)
def no_worker_overhead(monkeypatch):
    monkeypatch.setattr(process_pool, "FORK_OVERHEAD_SECONDS", 0)
    monkeypatch.setattr(process_pool, "SPAWN_OVERHEAD_SECONDS", 0)


def run_functions(executor, functions, kind="fits", previous=None):
    tasks = [Task(f"key{index}", [], function) for index, function in enumerate(functions)]
    return list(executor.run_tasks(kind, tasks, "", previous))


@pytest.mark.parametrize("runs_user_code", [False, True])
def test_results_are_ordered_and_cached(tmp_path, runs_user_code):
    executor = CachedExecutor(Store(tmp_path), 2, runs_user_code=runs_user_code)
    functions = [partial(bytes, size) for size in (3, 1, 4, 1, 5, 9, 2, 6)]
    expected = [function() for function in functions]
    assert run_functions(executor, functions) == expected
    assert run_functions(executor, [pytest.fail] * 8) == expected


def test_previous_result_takes_precedence_over_the_store(tmp_path):
    executor = CachedExecutor(Store(tmp_path), 1)
    run_functions(executor, [lambda: b"stored"])
    previous = {"key0": lambda: b"pulled", "key1": lambda: b"pulled too"}
    results = run_functions(executor, [pytest.fail, pytest.fail, lambda: b"new"], previous=previous)
    assert results == [b"pulled", b"pulled too", b"new"]


def test_completed_tasks_stay_cached_after_a_worker_crash(tmp_path):
    with pytest.raises(UserError, match="worker process died"):
        run_functions(CachedExecutor(Store(tmp_path), 2), [bytes] * 3 + [partial(os._exit, 1)])
    assert Store(tmp_path).get("fits", "key0") == b""


def test_cluster_matches_the_local_result_and_survives_a_lost_worker(tmp_path, monkeypatch):
    variant = select_variant("augmentation/random-k2")
    dataset = create_dataset(create_visits(0), variant)
    with start_dask_cluster() as (client, workers):
        executor = CachedExecutor(Store(tmp_path), cluster_address=client.scheduler.address)
        remote = Runner(variant, dataset, "code", executor).evaluate()
        local = evaluate_variant(variant, dataset)
        assert (remote.metrics, remote.model) == (local.metrics, local.model)

        def get_pid(pid_to_kill):
            time.sleep(0.05)
            if os.getpid() == pid_to_kill:
                os.kill(pid_to_kill, signal.SIGKILL)
            return str(os.getpid()).encode()

        pids = run_functions(executor, [partial(get_pid, workers[0].pid)] * 8, "pids")
        assert list(map(int, pids)) == [workers[1].pid] * 8
        assert workers[0].wait() == -signal.SIGKILL

        other_versions = cluster._get_installed_versions() | {"torch": "0"}
        with monkeypatch.context() as patch, pytest.raises(UserError, match="version of torch"):
            patch.setattr(cluster, "_get_installed_versions", lambda: other_versions)
            run_functions(executor, [bytes], "others")


def test_absent_or_unresponsive_scheduler_raises(tmp_path):
    short_timeout = dask.config.set({"distributed.comm.timeouts.connect": "0.2s"})
    with short_timeout, socket.create_server(("127.0.0.1", 0)) as unresponsive:
        for port in (find_free_port(), unresponsive.getsockname()[1]):
            executor = CachedExecutor(Store(tmp_path), cluster_address=f"tcp://127.0.0.1:{port}")
            with pytest.raises(UserError, match="No Dask scheduler answers"):
                run_functions(executor, [bytes])
