"""What `dvc repro` reruns after a change, and that it gives the same results elsewhere."""

import json
import re
import shutil

import pandas as pd
import pytest
from support.stub_server import build_completion
from support.studies import parse_executed_stages
from support.text_study import API_KEY, MARKER_WORD, REWRITE_RUNS, SPEAKER_COUNT, STYLE_COUNT

# These read no rewrite, but give each speaker as many samples as they have accepted rewrites.
COPY_RUNS = {"augmentation/duplicate-k2", "augmentation/noise-k2"}


def test_an_up_to_date_study_imports_no_heavy_library_and_adds_no_run(built_study):
    mlflow_ids = [run.info.run_id for run in built_study.open_mlflow()[1]]
    assert parse_executed_stages(built_study("dvc", "repro")) == set()
    assert [run.info.run_id for run in built_study.open_mlflow()[1]] == mlflow_ids
    assert built_study("git", "status", "--porcelain") == ""
    for stage in ("plan", "register"):
        imports = built_study("cogledger", "stage", stage, PYTHONPROFILEIMPORTTIME="1")
        assert "cogledger.study.study" in imports
        assert not re.search(r"\| +(numpy|mlflow|huggingface_hub|dvc)$", imports, re.MULTILINE)


@pytest.mark.slow
def test_a_prompt_edit_replaces_only_the_runs_that_read_rewrites(study, count_new_calls):
    old_ids = study.get_run_ids()
    old_audit = study.run_json("audit", "augmentation/similarity-k2")
    study.edit_file("prompts/rewrite.yaml", "\n  $text", "\n  Their words: $text")
    assert "baseline" not in parse_executed_stages(study("dvc", "repro"))
    new_ids = study.get_run_ids()
    # The rewrite that was rejected is accepted with the new prompt, so one count changes too.
    replaced = REWRITE_RUNS | COPY_RUNS
    assert {name for name in old_ids if old_ids[name] != new_ids[name]} == replaced
    assert count_new_calls() == STYLE_COUNT * SPEAKER_COUNT

    superseded = {
        run["id"] for run in study.run_json("runs", "--all") if run["status"] != "current"
    }
    assert superseded == {old_ids[name] for name in replaced}
    tags = [run.data.tags for run in study.open_mlflow()[1]]
    assert {t["cogledger.id"] for t in tags if t["cogledger.status"] != "current"} == superseded
    assert study.run_json("audit", old_audit["run"]["id"])["calls"] == old_audit["calls"]

    # After these commands, only the ledger has the first prompt's replies.
    study.commit_all()
    study("dvc", "gc", "--workspace", "--force")
    study("git", "clean", "-xfd", "--exclude=data/raw")
    study("git", "checkout", "HEAD~", "--", "prompts")
    study("dvc", "repro")
    assert study.get_run_ids() == old_ids
    assert count_new_calls() == STYLE_COUNT * SPEAKER_COUNT


def test_if_every_rewrite_is_rejected_only_the_runs_that_read_them_are_skipped(study, server):
    old_ids = study.get_run_ids()
    server.responder = lambda _: (200, build_completion("and then the", "length"), {})
    study.set_params(f"llm.base_url={server.url}", "llm.options={max_tokens: 3}")
    study("dvc", "repro")
    new_ids = study.get_run_ids()
    assert new_ids.keys() == old_ids.keys() - REWRITE_RUNS
    assert {name for name in new_ids if new_ids[name] != old_ids[name]} == COPY_RUNS
    assert "every one was rejected" in study("cogledger", "runs")


def test_a_clone_has_the_same_runs_without_a_call(built_study, clone, count_new_calls):
    name, run_ids = "augmentation/random-k2", built_study.get_run_ids()
    assert clone.run_json("audit", name)["calls"] == built_study.run_json("audit", name)["calls"]
    output = clone("dvc", "repro", HF_HUB_OFFLINE="1", HF_HOME=str(clone.directory / "empty"))
    assert parse_executed_stages(output) == set()
    assert (clone.get_run_ids(), count_new_calls()) == (run_ids, 0)
    registered_ids = {run.data.tags["cogledger.id"] for run in clone.open_mlflow()[1]}
    assert registered_ids == set(run_ids.values())


@pytest.mark.slow
def test_a_speaker_added_to_a_clone_costs_one_call_per_style(built_study, clone, count_new_calls):
    labels_path = clone.directory / "data/raw/labels.csv"
    row = {"file": "new.txt", "speaker": "new", "visit": 1, "label": "AD", "mmse": 21}
    new_rows = pd.DataFrame([row], columns=pd.read_csv(labels_path).columns)
    new_rows.to_csv(labels_path, mode="a", header=False, index=False)
    (clone.directory / "data/raw/new.txt").write_text("Somebody is up on a chair. It is wet there.")
    clone("dvc", "repro")
    assert count_new_calls() == STYLE_COUNT
    assert {run["cohort"]["speakers"] for run in clone.run_json("runs")} == {SPEAKER_COUNT + 1}
    all_ids = {run["id"] for run in clone.run_json("runs", "--all")}
    assert set(built_study.get_run_ids().values()) < all_ids


def test_refitting_without_caches_gives_identical_outputs(built_study, study, count_new_calls):
    for kind in ("fits", "embeddings", "runs", "files"):
        shutil.rmtree(study.directory / ".git/cogledger" / kind)
    (study.directory / "dvc.lock").unlink()
    study("dvc", "repro", "--force", "report")
    expected, actual = (
        (shell.directory / "dvc.lock").read_text().partition("  register:")[0]
        for shell in (built_study, study)
    )
    assert (actual, count_new_calls()) == (expected, 0)


def test_dvc_experiments_metrics_and_plots_work_and_commit_no_private_data(study, count_new_calls):
    run_ids = study.get_run_ids()
    study("dvc", "exp", "run", "--temp", "-S", "augmentation.noise=2")
    assert study.get_run_ids() == run_ids
    assert len(study.open_mlflow()[1]) == len(run_ids) + 1

    study("dvc", "exp", "run", "-S", "augmentation.noise=2")
    changed = json.loads(study("dvc", "metrics", "diff", "--json"))["reports/metrics.json"]
    assert {name.partition(".")[0] for name in changed} == {"augmentation/noise-k2"}
    assert (len(study.open_mlflow()[1]), count_new_calls()) == (len(run_ids) + 1, 0)
    study("dvc", "plots", "show")
    assert "error-against-k.png" in (study.directory / "dvc_plots/index.html").read_text()

    study.commit_all()
    objects = study("git", "rev-list", "--all", "--objects")
    history = objects + study("git", "log", "--all", "--patch")
    assert "dvc.lock" in objects
    assert not re.search(f"{MARKER_WORD}|person-|d01[-_.]|cookie jar", history)
    files = (path for path in study.directory.rglob("*") if path.is_file())
    assert not any(API_KEY.encode() in path.read_bytes() for path in files)
