"""Worker processes. Each scenario has its own interpreter, since pytest's has threads."""

import signal
import subprocess
import sys

import psutil
import pytest

PREAMBLE = """\
import gc, os, threading, time
from cogledger.core.executor.threads import disable_library_threads
disable_library_threads()
import psutil
from cogledger.core.executor import process_pool
process_pool.FORK_OVERHEAD_SECONDS = process_pool.SPAWN_OVERHEAD_SECONDS = 0
thread_counts_at_fork = []
os.register_at_fork(before=lambda: thread_counts_at_fork.append(psutil.Process().num_threads()))
def run_all(functions, allow_fork=True):
    return dict(process_pool.run_locally(functions, 2, allow_fork))
"""
THREADED_WORK = {
    "none": "pass",
    "python": "threading.Thread(target=time.sleep, args=[60], daemon=True).start()",
    "scipy.fft": "os.environ.pop('DUCC0_NUM_THREADS', None); import numpy, scipy.fft; "
    "scipy.fft.rfft(numpy.ones((1000, 512)), workers=2)",
    "tokenizers": "os.environ['TOKENIZERS_PARALLELISM'] = 'true'; import tokenizers; "
    "tokenizers.Tokenizer(tokenizers.models.BPE()).encode_batch(['text'] * 100)",
}


def run_script(script, tmp_path):
    """The script has no `__main__` guard, like a user's."""
    (path := tmp_path / "script.py").write_text(PREAMBLE + script)
    return subprocess.run(
        [sys.executable, path], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )


def assert_forks_only_if_single_threaded(library, tmp_path):
    script = f"""
def get_pid():
    {THREADED_WORK[library]}
    return os.getpid()
for _ in range(2):
    pids = run_all([get_pid] * 6)
    print(len(pids), pids[0] == os.getpid(), pids[5] == os.getpid())
print(thread_counts_at_fork)"""
    process = run_script(script, tmp_path)
    expected_forks = [1, 1, 1, 1] if library == "none" else []
    assert process.stdout == "6 True False\n" * 2 + f"{expected_forks}\n", process.stderr


@pytest.mark.parametrize("library", THREADED_WORK)
def test_workers_are_forked_only_from_a_single_threaded_process(library, tmp_path):
    assert_forks_only_if_single_threaded(library, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("library", ["none", "scipy.fft", "tokenizers"])
def test_200_pool_starts_never_hang(library, tmp_path):
    for _ in range(100):
        assert_forks_only_if_single_threaded(library, tmp_path)


@pytest.mark.parametrize("allow_fork", [True, False])
def test_worker_crash_raises_user_error(allow_fork, tmp_path):
    script = f"run_all([bytes, bytes, bytes, lambda: os._exit(1)], {allow_fork})"
    assert "UserError: A worker process died" in run_script(script, tmp_path).stderr


def test_forked_worker_does_not_finalize_the_parents_garbage(tmp_path):
    script = """
class Garbage:
    def __del__(self):
        print("finalized in parent:", os.getpid() == parent_pid)
def create_garbage():
    gc.disable()
    garbage = Garbage()
    garbage.cycle = garbage
parent_pid = os.getpid()
run_all([create_garbage, gc.collect, gc.collect])
gc.collect()
print(thread_counts_at_fork)"""
    assert run_script(script, tmp_path).stdout == "finalized in parent: True\n[1, 1]\n"


@pytest.mark.parametrize("allow_fork", [True, False])
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_workers_exit_with_their_parent(signal_number, allow_fork):
    script = f"""{PREAMBLE}
block = lambda: os.write(1, b".") and time.sleep(600)
run_all([bytes] * {1 if allow_fork else 2} + [block, block], {allow_fork})"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with psutil.Popen([sys.executable, "-c", script], **pipes) as parent:
        assert parent.stdout.read(2) == b".."
        parent.send_signal(signal_number)
        # The pipe closes only when every worker has exited.
        assert parent.communicate(timeout=60)[0] == b""
