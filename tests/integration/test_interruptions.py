"""A study that uses every stage: killed, out of disk space, and on a cluster."""

import json
import os
import random
import re
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress

import pytest
from support.services import start_dask_cluster
from support.stub_annotator import answer_structured_request
from support.stub_server import StubServer, build_completion, get_prompt
from support.studies import SMALL_MODELS, Shell, get_server_settings

from cogledger.core.errors import UserError
from cogledger.core.yaml_files import read_yaml
from cogledger.demo.corpus import write_demo_corpus
from cogledger.llm.ledger import Ledger
from cogledger.study.study import find_study

pytestmark = pytest.mark.slow
LLM_CONCURRENCY = 4
RUNS = ["baseline/whisper", "control/length", "fusion/lstm", "recurrence/siamese-xgboost"]
RUNS += ["augmentation/similarity-k1", "ensemble/label", "custom"]


@pytest.fixture(scope="module")
def llm_server():
    """Replies are deterministic, so that interrupted and uninterrupted studies can be equal."""

    def respond_slowly(request):
        time.sleep(0.15)
        words = random.Random(prompt := get_prompt(request)).choices(prompt.split(), k=25)
        rewrite = 200, build_completion("well " + " ".join(words)), {}
        return answer_structured_request(request) or rewrite

    with StubServer() as server:
        server.responder = respond_slowly
        yield server


@pytest.fixture(scope="module")
def new_study(tmp_path_factory, llm_server):
    parent = Shell(tmp_path_factory.mktemp("interrupted"))
    write_demo_corpus(parent.directory / "corpus", speakers=12)
    settings = [
        *get_server_settings(llm_server),
        *SMALL_MODELS,
        f"llm.concurrency={LLM_CONCURRENCY}",
        f"runs={RUNS}",
    ]
    settings += ["task=cookie-theft", "evaluation.folds=2", "evaluation.repeats=2"]
    settings += ["fusion.max_epochs=5", "recurrence.epochs=5"]
    settings += ["custom.svm={estimator: sklearn.svm.SVC, features: [embedding]}"]
    return parent.init_study("new_study", "--corpus", "corpus", settings=settings)


@pytest.fixture(scope="module")
def reference(new_study):
    """An uninterrupted study, and the duration of each stage in seconds."""
    study = new_study.copy_study(new_study.directory.with_name("reference"))
    process = study.start_process("dvc", "repro")
    starts = {stage: time.monotonic() for stage in iterate_started_stages(process)}
    assert process.wait() == 0
    ends = [*starts.values(), time.monotonic()][1:]
    return study, {stage: end - starts[stage] for stage, end in zip(starts, ends, strict=True)}


def iterate_started_stages(process):
    for line in process.stdout:
        assert not re.match("ERROR|Error|Traceback", line), line + process.stdout.read()
        yield from re.findall(r"Running stage '(\w+)'", line)


def assert_same_results(study, reference_study):
    """Require byte-identical outputs, except those that contain the times of calls."""
    actual, expected = study.read_lock_hashes(), reference_study.read_lock_hashes()
    differing = {path for path in actual | expected if actual.get(path) != expected.get(path)}
    assert differing <= {"data/llm/annotate", "data/llm/rewrite", "reports/index.html"}
    assert study.run_json("verify") == {"faults": []}
    assert summarize_mlflow_runs(study) == summarize_mlflow_runs(reference_study)


def summarize_mlflow_runs(study):
    client, runs = study.open_mlflow()
    return sorted(
        (
            run.data.tags["cogledger.id"],
            run.info.status,
            run.data.params,
            {
                name: len(client.get_metric_history(run.info.run_id, name))
                for name in run.data.metrics
            },
            [file.path for file in client.list_artifacts(run.info.run_id)],
        )
        for run in runs
    )


def read_stored_prompts(study):
    ledger = Ledger(find_study(study.directory).store)
    return {json.dumps(ledger.get(key).request.messages) for key in ledger.store.list_keys("calls")}


def delete_damaged_lock(study):
    """DVC does not write dvc.lock atomically. The docs tell users to delete a damaged one."""
    with suppress(UserError, KeyError, TypeError):
        if (
            not (study.directory / "dvc.lock").exists()
            or read_yaml(study.directory / "dvc.lock")["schema"]
        ):
            return
    print("DVC left a damaged dvc.lock.")
    (study.directory / "dvc.lock").unlink()


@pytest.mark.parametrize("seed", [0, 1])
def test_sigkill_in_every_stage_does_not_change_results(
    new_study, reference, llm_server, seed, tmp_path
):
    study, (reference_study, durations) = new_study.copy_study(tmp_path / "study"), reference
    generator, order, killed = random.Random(seed), list(durations), []
    targets = sorted([*order, "annotate", "rewrite", "listen", "register"], key=order.index)
    for target in targets:
        stored_prompts, llm_server.requests = read_stored_prompts(study), []
        process = study.start_process("dvc", "repro")
        remaining = order[order.index(target) :]
        stage = next(name for name in iterate_started_stages(process) if name in remaining)
        with suppress(subprocess.TimeoutExpired):
            process.wait(durations[stage] * generator.uniform(0.2, 0.95) / targets.count(stage))
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            killed.append(stage)
        assert process.wait() in (0, -signal.SIGKILL), process.stdout.read()
        delete_damaged_lock(study)
        sent_prompts = {json.dumps(request["messages"]) for request in llm_server.requests}
        assert not sent_prompts & stored_prompts
        assert len(sent_prompts - read_stored_prompts(study)) <= LLM_CONCURRENCY
    print(Counter(killed))
    assert len(killed) >= 16
    assert "register" in killed
    study("dvc", "repro")
    assert_same_results(study, reference_study)


# The file system starts full, and has more free space after each failure.
FULL_DISK_SCRIPT = """
mount -t tmpfs -o size=1g none disk && cp -a "$0" disk/study && cd disk/study || exit
for attempt in $(seq 24); do
  used=$(df --output=used . | tail -n 1)
  mount -o remount,size=$((used + 4 * attempt * attempt))k ..
  dvc repro && break
  mount -o remount,size=1g ..
  test -s dvc.lock || { echo "No dvc.lock"; rm -f dvc.lock; }
done
dvc repro && cp -a . ../../study"""


def test_a_full_disk_does_not_change_results(new_study, reference, llm_server, tmp_path):
    if subprocess.run(["sh", "-c", "unshare -rm true"]).returncode:
        pytest.skip("A small disk needs `unshare` and user namespaces.")
    (tmp_path / "disk").mkdir()
    llm_server.requests = []
    output = Shell(tmp_path)("unshare", "-rm", "sh", "-c", FULL_DISK_SCRIPT, new_study.directory)
    print(*re.findall("(?m)^(?:ERROR|Error|No dvc.lock).*", output), sep="\n")
    assert len(failures := re.findall("(?m)^ERROR", output)) >= 5
    (study := Shell(tmp_path / "study"))("dvc", "repro")
    repeated_count = len(llm_server.requests) - len(read_stored_prompts(study))
    assert repeated_count <= LLM_CONCURRENCY * len(failures)
    assert_same_results(study, reference[0])


def test_a_cluster_that_loses_a_worker_gives_the_local_results(new_study, reference, tmp_path):
    study = new_study.copy_study(tmp_path / "study")
    analyses_directory = find_study(study.directory).store.directory / "heard"
    with start_dask_cluster() as (client, workers):
        study.set_params(f"cluster={client.scheduler.address}")
        process = study.start_process("dvc", "repro")
        while process.poll() is None and not analyses_directory.exists():
            time.sleep(0.02)
        assert all(client.processing().values())
        workers[0].kill()
        assert "register" in list(iterate_started_stages(process))
        assert process.wait() == 0
    assert_same_results(study, reference[0])
