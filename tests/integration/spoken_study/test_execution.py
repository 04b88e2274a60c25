"""The output, the processes and the network use of a `dvc repro` that runs every stage."""

import json
import sys

import pytest
from support.studies import Shell

pytestmark = pytest.mark.usefixtures("built_study")
requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks workers.")


@pytest.fixture
def forks(log_directory):
    return list(map(json.loads, (log_directory / "forks.jsonl").read_text().splitlines()))


@requires_linux
@pytest.mark.parametrize("stage", ["listen", "embed", "train fusion", "train recurrence"])
def test_a_stage_with_a_large_model_forks_workers(forks, stage):
    assert f"cogledger stage {stage}" in {fork["command"] for fork in forks}


@requires_linux
def test_no_multithreaded_cogledger_process_forks(forks):
    cogledger_forks = [fork for fork in forks if fork["command"].startswith("cogledger ")]
    assert cogledger_forks
    assert [fork for fork in cogledger_forks if len(fork["threads"]) != 1] == []


def test_output_has_a_line_per_family_and_no_run_name_or_leak_report(built_study, log_directory):
    output, names = (log_directory / "output.txt").read_text(), list(built_study.get_run_ids())
    assert "nanobind" not in output
    assert [name for name in names if name in output] == []
    assert output.count("Trained ") == len({name.partition("/")[0] for name in names})


def test_with_cached_models_only_loopback_is_contacted(log_directory):
    assert (log_directory / "network.txt").read_text() == ""


def test_the_network_guard_blocks_and_logs_a_lookup(network_guard, tmp_path):
    # With AI_NUMERICHOST no query is sent, even if the guard is broken.
    script = """import socket
try: socket.getaddrinfo("a.invalid", 80, flags=socket.AI_NUMERICHOST)
except OSError as error: print(error)"""
    environment = network_guard | {"NETWORK_GUARD_LOG": str(tmp_path / "log")}
    assert "not a loopback host" in Shell(tmp_path)("python", "-c", script, **environment)
    assert "a.invalid" in (tmp_path / "log").read_text()
