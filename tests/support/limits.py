"""Running a call under limits on memory and CPU time."""

import faulthandler
import os
import pickle
import resource
import signal
import warnings

import psutil


def run_with_limits(function, *args, memory_mb=500, cpu_seconds=10, **kwargs):
    """Return `function(*args, **kwargs)`, or the exception that it raises, from a forked process.

    The process may allocate `memory_mb` in addition to what it inherits. Import large libraries
    before the call, since they count too. The return value must be picklable.

    Raises:
        AssertionError: The call exceeded a limit, or crashed the process.
    """
    read_descriptor, write_descriptor = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        process_id = os.fork()
    if process_id == 0:
        try:
            _set_limits(memory_mb, cpu_seconds)
            with os.fdopen(write_descriptor, "wb") as pipe:
                pipe.write(pickle.dumps(_capture_outcome(function, args, kwargs)))
            os._exit(0)
        finally:
            os._exit(1)
    os.close(write_descriptor)
    with os.fdopen(read_descriptor, "rb") as pipe:
        content = pipe.read()
    exit_code = os.waitstatus_to_exitcode(os.waitpid(process_id, 0)[1])
    assert exit_code != -signal.SIGXCPU, f"The call exceeded {cpu_seconds} s of CPU time."
    assert exit_code == 0, f"The process ended with exit code {exit_code} and no result."
    error_type, value, attributes = pickle.loads(content)
    if error_type is None:
        return value
    assert not issubclass(error_type, MemoryError), f"The call exceeded {memory_mb} MB."
    error = error_type.__new__(error_type)
    error.args, error.__dict__ = value, attributes
    return error


def _set_limits(memory_mb, cpu_seconds):
    faulthandler.disable()
    address_space = psutil.Process().memory_info().vms + memory_mb * 10**6
    for name, limit in (
        (resource.RLIMIT_AS, address_space),
        (resource.RLIMIT_CPU, cpu_seconds),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(name, (limit, resource.getrlimit(name)[1]))
    # A lock that another thread held during the fork would block without using CPU time.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(10 * cpu_seconds)


def _capture_outcome(function, args, kwargs):
    try:
        return None, function(*args, **kwargs), None
    except Exception as error:
        # pickle cannot restore an exception whose constructor takes other values than `args`.
        return type(error), error.args, vars(error)
