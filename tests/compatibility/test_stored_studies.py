"""Studies that a release stored open completely, and `upgrade` keeps what the user changed."""

import json
import tarfile
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from ruamel.yaml import YAML
from support.audio import create_dialogue, create_modulated_tone, write_wav
from support.studies import Shell

import cogledger
from cogledger.audio.decode import SAMPLE_RATE
from cogledger.core.executor.cached import CachedExecutor
from cogledger.core.store import Store
from cogledger.core.yaml_files import read_yaml
from cogledger.llm.ledger import Ledger
from cogledger.pipeline.prediction import preprocess_files
from cogledger.pipeline.recipe import parse_recipe
from cogledger.pipeline.templates import render_pipeline
from cogledger.study.schemas.speech import SOUNDS
from cogledger.study.settings.llm import LlmParams

ARCHIVES = Path(__file__).with_name("archives")


def extract_study(name, directory):
    with tarfile.open(ARCHIVES / f"{name}.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    return Shell(directory / "study")


def read_expected(study):
    return json.loads((study.directory / "expected.json").read_text())


def matches_stored(actual, stored):
    """Later releases may add keys, and another processor may round differently."""
    if isinstance(stored, dict):
        return all(matches_stored(actual[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(actual) == len(stored) and all(map(matches_stored, actual, stored, strict=True))
    return actual == (pytest.approx(stored, abs=1e-3) if isinstance(stored, float) else stored)


@pytest.fixture
def study(tmp_path):
    """Transcripts, three linear runs, a superseded run and a note in MLflow."""
    return extract_study("format-1", tmp_path)


@pytest.fixture(scope="module")
def full_study(tmp_path_factory):
    """Audio, a run of each method, a drafted taxonomy and two registered models. Upgraded."""
    study = extract_study("format-1-all-methods", tmp_path_factory.mktemp("archive"))
    study("cogledger", "upgrade")
    study.set_params("llm.offline=true")
    return study


def test_stored_study_opens_and_reruns_without_a_call(study, monkeypatch):
    expected = read_expected(study)
    assert study.run_json("verify") == {"faults": []}
    assert matches_stored(study.run_json("runs", "--all"), expected["runs"])
    assert matches_stored(study.run_json("audit", "baseline/discourse")["calls"], expected["calls"])
    study.set_params("llm.offline=true")
    monkeypatch.chdir(study.directory)
    for name, predictions in expected["predictions"].items():
        assert matches_stored(cogledger.predict(name, "data/raw/d01-1.cha"), predictions), name

    (study.directory / ".git/cogledger/mlflow/version").write_text("an earlier MLflow")
    study("cogledger", "upgrade")
    study("dvc", "repro")
    assert (study.directory / "data/external.dvc").is_file()
    assert {"control/all", "control/chance"} <= set(study.get_run_ids())
    client, mlflow_runs = study.open_mlflow()
    registered_ids = {run.data.tags["cogledger.id"] for run in mlflow_runs}
    assert {run["id"] for run in expected["runs"]} <= registered_ids
    assert "kept" in [run.data.tags.get("note") for run in mlflow_runs]
    assert client.get_registered_model("kept").name == "kept"


def test_stored_study_exports_without_a_new_repro(study, tmp_path):
    study("cogledger", "export", tmp_path / "paper")
    stored = {r["name"]: r for r in read_expected(study)["runs"] if r["status"] == "current"}
    exported = json.loads((tmp_path / "paper/hashes.json").read_text())["runs"]
    assert {run["id"] for run in exported.values()} == {run["id"] for run in stored.values()}
    leaderboard = pd.read_csv(tmp_path / "paper/tables/leaderboard-label.csv", index_col="Run")
    assert leaderboard.loc["baseline/tfidf", "AUC"] == stored["baseline/tfidf"]["metrics"]["auc"]
    assert study.run_json("verify") == {"faults": []}


def test_every_stored_method_verifies_audits_exports_and_predicts(
    full_study, monkeypatch, tmp_path
):
    expected = read_expected(full_study)
    monkeypatch.chdir(full_study.directory)
    assert cogledger.verify() == []
    assert matches_stored(cogledger.runs(superseded=True), expected["runs"])
    assert cogledger.export(tmp_path / "paper")
    assert len({run["params"]["method"] for run in expected["runs"]}) == 12
    for name, predictions in expected["predictions"].items():
        assert matches_stored(cogledger.audit(name)["calls"], expected["calls"][name]), name
        if predictions is None:
            with pytest.raises(cogledger.UserError, match="reads demographics"):
                cogledger.predict(name, expected["files"])
        else:
            assert matches_stored(cogledger.predict(name, expected["files"]), predictions), name


def test_stored_model_keeps_its_segmentation_of_untimed_audio(full_study, monkeypatch, tmp_path):
    monkeypatch.chdir(full_study.directory)
    dialogue = create_dialogue(2).sum(axis=1)
    # Only the loudness detector takes the tone for speech, and no voice is removed.
    path = write_wav(tmp_path / "a.wav", create_modulated_tone(2), dialogue)
    recipe = parse_recipe(Path("models/baseline/whisper-score/recipe.json").read_bytes())
    executor = CachedExecutor(Store(tmp_path / "store"))
    cohort = preprocess_files(
        recipe, [path], tmp_path / "frames", executor, Ledger(executor.store), LlmParams()
    )
    speech_s = cohort.require_table(SOUNDS)["speech_s"][0]
    assert speech_s == pytest.approx(2 + len(dialogue) / SAMPLE_RATE, abs=0.01)


def test_registered_models_load_after_upgrade(full_study, monkeypatch):
    expected = read_expected(full_study)
    monkeypatch.chdir(full_study.directory)
    client, _ = full_study.open_mlflow()
    files = pd.DataFrame({"file": expected["files"]})
    mlflow.set_tracking_uri(client.tracking_uri)
    try:
        models = {
            name: mlflow.pyfunc.load_model(f"models:/{name}@best") for name in expected["models"]
        }
    finally:
        mlflow.set_tracking_uri(None)
    results = {name: model.predict(files).to_dict("records") for name, model in models.items()}
    assert len(results) == 2 and matches_stored(results, expected["models"])


def test_stored_replies_cover_every_llm_request(full_study, tmp_path):
    study = full_study.copy_study(tmp_path / "copy")
    calls = {path: path.read_bytes() for path in study.directory.glob("data/llm/*/calls.jsonl")}
    output = study("dvc", "repro", "annotate", "rewrite")
    assert "Running stage 'annotate'" in output and "Running stage 'rewrite'" in output
    assert len(calls) == 2 and all(path.read_bytes() == old for path, old in calls.items())


def test_emptied_mlflow_database_is_rebuilt(study):
    study("cogledger", "restore")
    (study.directory / ".git/cogledger/mlflow/mlflow.db").write_bytes(b"")
    study("cogledger", "restore")
    assert len(study.open_mlflow()[1]) == len(study.run_json("runs", "--all"))


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("models/baseline/tfidf/run.json", "runs"),
        (".git/cogledger/calls/*/*", "audit baseline/discourse"),
        (".git/cogledger/runs/*/*", "runs --all"),
        ("data/llm/annotate/calls.jsonl", "audit --speaker d01"),
    ],
)
def test_newer_format_is_refused(study, pattern, command):
    for file in study.directory.glob(pattern):
        file.write_text(file.read_text().replace('"format": ', '"format": 99'))
    assert "Upgrade cogledger" in study("cogledger", *command.split(), expect_failure=True)


def test_newer_recipe_is_refused():
    with pytest.raises(cogledger.UserError, match="The model is in format 99"):
        parse_recipe(b'{"format": 99}')


def test_format_1_recipe_cannot_name_an_import(study, tmp_path):
    directory = study.directory / "models/baseline/tfidf"
    recipe = json.loads((directory / "recipe.json").read_text())
    recipe["variant"]["method"] = "collections:OrderedDict"
    (path := tmp_path / "recipe.json").write_text(json.dumps(recipe))
    transcript = study.directory / "data/raw/d01-1.cha"
    with pytest.raises(cogledger.UserError, match="has no method 'OrderedDict'"):
        cogledger.apply_model(path, directory / "model.safetensors", transcript)


def test_upgrade_updates_the_pipeline_and_keeps_the_users_edits(study):
    study("cogledger", "upgrade")
    user_stage = "  mine:  # my own\n    cmd: echo\n"
    obsolete_stage = "  old:\n    cmd: cogledger stage old\n"
    study.edit_file("dvc.yaml", "stages:\n", f"stages:\n{user_stage}{obsolete_stage}")
    study.edit_file("dvc.yaml", "data/plan/annotate.json, data/text", "data/plan/annotate.json")
    study.edit_file("dvc.yaml", "cogledger stage plan", "nice cogledger stage plan")
    study.edit_file(".gitignore", "*.cha\n", "/notes\n")
    study.edit_file("prompts/annotate.yaml", "system:", "# mine\nsystem:")
    assert "in annotate, old. Run `cogledger upgrade`" in study("dvc", "repro", expect_failure=True)

    assert cogledger.upgrade(study.directory) == [".gitignore", "dvc.yaml"]
    pipeline = (study.directory / "dvc.yaml").read_text()
    assert user_stage in pipeline and "nice cogledger stage plan" in pipeline
    stages = read_yaml(study.directory / "dvc.yaml")["stages"]
    expected = YAML(typ="safe").load(render_pipeline())["stages"]
    assert set(stages) == {*expected, "mine"} and stages["annotate"] == expected["annotate"]
    assert {"*.cha", "/notes"} <= set((study.directory / ".gitignore").read_text().split())
    study("dvc", "repro", "plan")
    assert "up to date" in study("cogledger", "upgrade")
