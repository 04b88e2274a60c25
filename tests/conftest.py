import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from support.stub_server import StubServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# DVC starts `cogledger` by name, and tests must not use the developer's own accounts.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
for name in ("MLFLOW_TRACKING_URI", "OPENAI_API_KEY", "DVC_ROOT"):
    os.environ.pop(name, None)
for role in ("AUTHOR", "COMMITTER"):
    os.environ.update({f"GIT_{role}_NAME": "tests", f"GIT_{role}_EMAIL": "tests@localhost"})
# A shell's background job ignores SIGINT, and child processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The files in each of these directories share one expensive study, so one worker runs them all.
SHARED_STUDY_DIRECTORIES = [
    f"tests/integration/{name}" for name in ("text_study", "spoken_study", "external_study")
]
LONGEST_GROUPS = [
    *SHARED_STUDY_DIRECTORIES,
    "tests/docs/test_examples.py",
    "tests/docs/test_recipes.py",
    "tests/integration/test_reply_durability.py",
    "tests/compatibility/test_stored_studies.py",
]


def get_test_group(node_id):
    """Return the path of the file or directory whose tests must run in the same worker."""
    file = node_id.partition("::")[0]
    directory = file.rpartition("/")[0]
    return directory if directory in SHARED_STUDY_DIRECTORIES else file


def pytest_collection_modifyitems(items):
    """Start the longest groups first, so that the workers finish at about the same time."""
    ranks = {group: rank for rank, group in enumerate(LONGEST_GROUPS)}
    items.sort(key=lambda item: ranks.get(get_test_group(item.nodeid), len(ranks)))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """Make `--dist loadfile` treat each of SHARED_STUDY_DIRECTORIES as one file."""
    from xdist.scheduler import LoadFileScheduling

    class GroupScheduling(LoadFileScheduling):
        _split_scope = staticmethod(get_test_group)

    return GroupScheduling(config, log) if config.getvalue("dist") == "loadfile" else None


@pytest.fixture(scope="session")
def shared_data():
    directory = Path(os.environ.get("COGLEDGER_TEST_DATA", "corpora"))
    if not directory.is_dir():
        pytest.skip("The public corpora are absent. Set COGLEDGER_TEST_DATA to their directory.")
    return directory.resolve()


@pytest.fixture
def server():
    with StubServer() as stub_server:
        yield stub_server


@pytest.fixture
def network_guard(tmp_path_factory):
    """Environment variables that restrict Python to loopback. A blocked attempt fails the test."""
    (log_path := tmp_path_factory.mktemp("network_guard") / "log").touch()
    directories = [Path(__file__).parent / "support/network_guard", os.environ.get("PYTHONPATH")]
    python_path = os.pathsep.join(map(str, filter(None, directories)))
    yield {"PYTHONPATH": python_path, "NETWORK_GUARD_LOG": str(log_path)}
    assert log_path.read_text() == ""
