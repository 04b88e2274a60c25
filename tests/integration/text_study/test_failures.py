"""`dvc repro` with invalid input, and after SIGKILL."""

import os
import shutil
import signal
import time

import pandas as pd
import pytest
from ruamel.yaml import YAML
from support.studies import parse_executed_stages

STAGE_TIMEOUT_SECONDS = 300
# By test id, a function that makes the study invalid, and the expected part of the message.
INVALID_EDITS = {
    "setting": (
        lambda study: study.set_params("evaluation.fold=4"),
        "no setting evaluation.fold. Did you mean evaluation.folds?",
    ),
    "run": (lambda study: study.set_params("runs=[baseline/tfid]"), "Did you mean baseline/tfidf?"),
    "label": (
        lambda study: study.set_params("target.classes=[Control, MCI]"),
        "target.classes names MCI",
    ),
    "folds": (lambda study: study.set_params("evaluation.folds=12"), "Too few speakers"),
    "file": (lambda study: min(study.directory.glob("data/raw/*.cha")).unlink(), "d01"),
    "score": (lambda study: study.edit_file("data/raw/labels.csv", ",30,", ",thirty,"), "thirty"),
    "prompt": (
        lambda study: study.edit_file("prompts/rewrite.yaml", "\n  $text", "\n  $txt"),
        "$txt is not one of",
    ),
}


@pytest.mark.parametrize(("apply_edit", "message"), INVALID_EDITS.values(), ids=INVALID_EDITS)
def test_invalid_input_is_reported_and_existing_results_are_kept(
    built_study, study, count_new_calls, apply_edit, message
):
    apply_edit(study)
    assert message in study("dvc", "repro", expect_failure=True)
    assert (study.get_run_ids(), count_new_calls()) == (built_study.get_run_ids(), 0)
    assert not all((study.directory / "data" / output).exists() for output in ("plan", "corpus"))
    assert not list(study.directory.glob("data/.*draft"))
    assert "has not finished" in study("cogledger", "runs")
    assert "has not finished" in study("cogledger", "export", "paper", expect_failure=True)


def test_an_invalid_table_stops_the_pipeline_and_its_column_and_row_are_named(built_study, study):
    path = study.directory / "data/corpus/visits.parquet"
    visits = pd.read_parquet(path)
    visits.loc[2, "age"] = -1
    visits.to_parquet(path)
    # Without the commit, DVC would restore the table from its cache.
    study("dvc", "commit", "--force", "corpus")
    output = study("dvc", "repro", expect_failure=True)
    assert "The table visits (data/corpus/visits.parquet) failed its checks" in output
    (failure,) = [line.strip() for line in output.splitlines() if "Failed in row" in line]
    assert failure.startswith("age: ")
    assert failure.endswith("row 3 ({speaker} {visit})".format(**visits.loc[2]))
    assert study.get_run_ids() == built_study.get_run_ids()


def discard_stage_results(study, family):
    """Delete every copy of the family's results, so that `dvc repro` must fit its runs again."""
    for directory in (f"models/{family}", ".git/cogledger/fits", ".dvc/cache/runs"):
        shutil.rmtree(study.directory / directory)
    lock = YAML().load(lock_path := study.directory / "dvc.lock")
    del lock["stages"][family]
    YAML().dump(lock, lock_path)


def read_predictions(study):
    models = study.directory / "models"
    return {path.relative_to(models): path.read_bytes() for path in models.rglob("predictions*")}


def test_resuming_after_sigkill_in_a_stage_gives_identical_results(built_study, study):
    discard_stage_results(study, "augmentation")
    process = study.start_process("dvc", "repro")
    deadline = time.monotonic() + STAGE_TIMEOUT_SECONDS
    try:
        while not any(study.directory.glob("models/.augmentation.draft/*/*/run.json")):
            assert process.poll() is None, process.stdout.read()
            assert time.monotonic() < deadline
            time.sleep(0.01)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    assert not (study.directory / "models/augmentation").exists()
    assert "has not finished" in study("cogledger", "runs")
    fit_paths = study.directory.glob(".git/cogledger/fits/*/[!.]*")
    write_times = {path: path.stat().st_mtime_ns for path in fit_paths}

    assert parse_executed_stages(study("dvc", "repro")) == {"augmentation"}
    assert 0 < len(write_times) < len(study.list_store_keys("fits"))
    assert {path: path.stat().st_mtime_ns for path in write_times} == write_times
    assert read_predictions(study) == read_predictions(built_study)
    assert study.read_lock_hashes() == built_study.read_lock_hashes()
    assert study.run_json("verify") == {"faults": []}
