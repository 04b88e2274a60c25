"""What DVC and git keep of external corpora, and what a change to one reruns."""

import re
import shutil

from support.invented_corpora import MARKER_WORD, write_corpus
from support.studies import Shell

import cogledger

RUN_NAME = "baseline/tfidf@ad"
MODEL_FILES = ["model.safetensors", "recipe.json", "predictions.csv", "predictions-sites.csv"]


def read_model_files(study):
    directory = study.directory / "models" / RUN_NAME
    return {name: (directory / name).read_bytes() for name in MODEL_FILES}


def test_git_has_no_external_speaker_id_or_speech(built_study):
    objects = built_study("git", "rev-list", "--all", "--objects")
    history = objects + built_study("git", "log", "--all", "--patch")
    assert "data/external.dvc" in objects and "other-task" in history
    assert not re.search(f"{MARKER_WORD}|person-", history)


def test_in_a_clone_external_edits_are_versioned_and_change_no_model(built_study, runs, tmp_path):
    Shell(tmp_path)("git", "clone", built_study.directory, "clone")
    (clone := Shell(tmp_path / "clone"))("dvc", "pull")
    external_directory = clone.directory / "data/external"
    assert (external_directory / "later/person-02.txt").is_file()

    clone.edit_file("data/external/clinic/labels.csv", ",HC,", ",Dementia,")
    write_corpus(external_directory / "newest", ["Control", "AD"] * 3)
    clone("dvc", "repro", "baseline")
    assert read_model_files(clone) == read_model_files(built_study)
    (run,) = [run for run in cogledger.runs(clone.directory) if run["name"] == RUN_NAME]
    old_run = runs[RUN_NAME]
    assert run["id"] != old_run["id"] and run["metrics"] == old_run["metrics"]
    assert run["external"]["clinic"]["sensitivity"] < old_run["external"]["clinic"]["sensitivity"]
    assert run["external"]["other-task"] == old_run["external"]["other-task"]
    assert run["external"]["newest"]["speakers"] == 6

    shutil.rmtree(external_directory)
    clone("dvc", "checkout", "data/external.dvc")
    assert (external_directory / "newest/labels.csv").is_file()

    shutil.copyfile(
        clone.directory / "data/raw/person-03.txt", external_directory / "newest/person-00.txt"
    )
    output = clone("dvc", "repro", expect_failure=True)
    assert "near-duplicate" in output and "person-03 and newest/person-00" in output
