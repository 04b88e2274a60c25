"""No stored reply is lost or requested twice, across DVC, git, collaborators and signals."""

import json
import os
import shutil
import signal
import threading

import pytest
from support.stub_annotator import answer_structured_request, draw_annotations
from support.stub_server import StubServer, build_completion
from support.studies import Shell, get_server_settings

from cogledger.demo.corpus import write_demo_corpus

SPEAKER_COUNT = 12
RUN_NAME = "baseline/discourse"
CONTROL_RUNS = ["control/all", "control/chance"]


@pytest.fixture(scope="module")
def built_study(tmp_path_factory):
    """A committed and pushed study, in which the first reply to each request was rejected."""
    parent = Shell(tmp_path_factory.mktemp("reply_durability"))
    write_demo_corpus(parent.directory / "corpus", speakers=SPEAKER_COUNT, audio=False)
    with StubServer() as server:
        rejected = 200, build_completion("First attempt in the original"), {}
        server.responder = lambda request: (
            answer_structured_request(request) if server.requests.count(request) > 1 else rejected
        )
        settings = (
            *get_server_settings(server),
            "task=cookie-theft",
            f"runs=[{RUN_NAME}]",
            "corpus.visits=first",
        )
        study = parent.init_study("study", "--corpus", "corpus", settings=settings)
        study.set_params("evaluation.folds=2", "evaluation.repeats=1", "llm.retries=0")
        study("dvc", "repro")
    study("dvc", "remote", "add", "--default", "storage", parent.directory / "storage")
    study.commit_all()
    study("dvc", "push")
    return study


@pytest.fixture
def study(built_study, tmp_path, server):
    server.responder = answer_structured_request
    study = built_study.copy_study(tmp_path / "study")
    study.set_params(*get_server_settings(server))
    study.commit_all()
    return study


def test_replies_persist_after_a_failed_stage_and_cleanup_commands(study, server):
    server.responder = lambda request: (
        answer_structured_request(request) if len(server.requests) <= 6 else (500, {}, {})
    )
    study("git", "switch", "--create", "other")
    study.set_params("llm.replicate=1", "llm.concurrency=1")
    study.commit_all()
    assert "All received replies are stored" in study("dvc", "repro", expect_failure=True)
    study("git", "switch", "--force", "main")
    study("dvc", "checkout", "--force")
    study("dvc", "gc", "--workspace", "--force")
    study("git", "clean", "-xfd")
    study("dvc", "pull")
    study("git", "switch", "other")
    server.responder, server.requests = answer_structured_request, []
    assert f"{SPEAKER_COUNT - 6} new calls, with about" in study("dvc", "repro", "annotate")
    assert len(server.requests) == SPEAKER_COUNT - 6


@pytest.mark.slow
def test_concurrent_experiments_share_calls_and_commit_no_file_name(study, server):
    for seed in (1, 2):
        study("dvc", "exp", "run", "--queue", "-S", "llm.replicate=1", f"-Sevaluation.seed={seed}")
    study("dvc", "exp", "run", "--run-all", "--jobs", "2")
    assert len(server.requests) == SPEAKER_COUNT
    runs = study.run_json("runs", "--all")
    ids = sorted(run["id"] for run in runs)
    assert sorted(run["name"] for run in runs) == sorted([RUN_NAME, *CONTROL_RUNS] * 3)
    assert sorted(run.data.tags["cogledger.id"] for run in study.open_mlflow()[1]) == ids
    objects = study("git", "rev-list", "--all", "--objects")
    history = objects + study("git", "log", "--all", "--patch")
    assert "replicate: 1" in history
    assert "d01-" not in history

    study.set_params("llm.replicate=1", "llm.offline=true")
    study("dvc", "repro", "annotate")


@pytest.mark.slow
def test_audits_stay_correct_after_pulling_a_collaborators_different_replies(
    built_study, study, server, tmp_path
):
    def respond_in_reverse_order(request):
        reply = draw_annotations(request)
        if server.requests.count(request) == 1:
            return 200, build_completion("First attempt in the copy"), {}
        return 200, build_completion(json.dumps(dict(reversed(reply.items())))), {}

    server.responder = respond_in_reverse_order
    collaborator = study.copy_study(tmp_path / "collaborator")
    shutil.rmtree(collaborator.directory / ".git/cogledger")
    (collaborator.directory / "dvc.lock").unlink()
    for output in ("models/baseline", "models/control", ".dvc/cache/runs"):
        shutil.rmtree(collaborator.directory / output)
    collaborator("dvc", "repro")
    collaborator.commit_all()
    collaborator("dvc", "push")

    study("git", "pull", collaborator.directory, "main")
    study("dvc", "pull")
    study("dvc", "repro")
    assert study.get_run_ids() == collaborator.get_run_ids() != built_study.get_run_ids()
    for author, rejected_text in (
        (built_study, "First attempt in the original"),
        (collaborator, "First attempt in the copy"),
    ):
        calls = study.run_json("audit", author.get_run_ids()[RUN_NAME])["calls"]
        assert calls == author.run_json("audit", RUN_NAME)["calls"]
        replies = [attempt["reply"] for call in calls for attempt in call["rejected"]]
        assert replies == [rejected_text] * SPEAKER_COUNT


def test_sigint_exits_without_waiting_for_an_unresponsive_server(study, server):
    request_received, server_released = threading.Event(), threading.Event()
    server.responder = lambda _: request_received.set() or (server_released.wait() and "drop")
    study.set_params("llm.replicate=1")
    process = study.start_process("dvc", "repro")
    try:
        assert request_received.wait(120)
        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate(timeout=60)[0]
    finally:
        server_released.set()
    assert process.returncode
    assert "Traceback" not in output


def test_an_orphaned_stage_does_not_corrupt_the_next_invocation(study, server):
    request_received, server_released = threading.Event(), threading.Event()
    server.responder = lambda request: (
        request_received.set() or (server_released.wait(120) and answer_structured_request(request))
    )
    study.set_params("llm.replicate=1")
    first = study.start_process("dvc", "repro", "annotate")
    assert request_received.wait(120)
    first.kill()
    first.wait()
    second = study.start_process("dvc", "repro", "annotate")
    next(line for line in second.stdout if "stage annotate" in line)
    threading.Timer(3, server_released.set).start()
    assert second.wait() == 0, second.stdout.read()
    assert len(server.requests) == SPEAKER_COUNT
    assert study.run_json("verify") == {"faults": []}


def test_a_remote_server_is_refused_before_any_lookup(study, server, network_guard):
    # Both cogledger and the guard treat 0.0.0.0 as remote, but it could reach only the stub.
    study.set_params(f"llm.base_url=http://0.0.0.0:{server.server_port}/v1")
    (transcript := study.directory / "new.txt").write_text("The boy takes a cookie.")
    for command in (
        ("dvc", "repro"),
        ("cogledger", "predict", RUN_NAME, transcript),
        ("cogledger", "taxonomy", "dog", "--description", "A dog"),
    ):
        assert "set llm.allow_remote" in study(*command, expect_failure=True, **network_guard)
    assert server.requests == []
