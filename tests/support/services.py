"""Real servers on loopback, for the duration of a test."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.request import urlopen


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def run_server(*command, directory=None, **environment):
    """Run `command --port N`, and yield its URL once /health responds."""
    url = f"http://127.0.0.1:{(port := find_free_port())}"
    process = subprocess.Popen(
        [*map(str, command), "--port", str(port)],
        cwd=directory,
        env=os.environ | environment,
        start_new_session=True,
    )
    try:
        for _ in range(900):
            assert process.poll() is None, f"{command} exited with status {process.returncode}"
            try:
                urlopen(f"{url}/health", timeout=30).close()
                break
            except OSError:
                time.sleep(0.2)
        else:
            raise TimeoutError(f"{url}/health did not respond.")
        yield url
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def start_dask_cluster():
    """Start a scheduler and two workers, and yield a client and the workers' processes."""
    from distributed import Client

    loopback_options = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    address = f"tcp://127.0.0.1:{(port := find_free_port())}"
    worker_arguments = "worker", address, "--no-nanny", "--nthreads", "1", "--memory-limit", "0"
    processes = [
        subprocess.Popen(["dask", *arguments, *loopback_options], stderr=subprocess.DEVNULL)
        for arguments in (("scheduler", "--port", str(port)), worker_arguments, worker_arguments)
    ]
    try:
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()
