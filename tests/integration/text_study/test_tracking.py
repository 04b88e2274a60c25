"""MLflow: the local database, registered models, a tracking server and the UI."""

import os
import re
import shutil

import pytest
from support.services import run_server
from support.studies import Shell, parse_executed_stages
from support.text_study import MARKER_WORD, REWRITE_RUNS

import cogledger

REGISTER_MODEL = """import sys, mlflow
mlflow.register_model(f"runs:/{sys.argv[1]}/model", "words")
mlflow.MlflowClient().set_registered_model_alias("words", "best", 1)"""
APPLY_MODELS = """import sys, mlflow, pandas
for uri in sys.argv[2:]:
    table = mlflow.pyfunc.load_model(uri).predict(pandas.DataFrame({"file": [sys.argv[1]] * 2}))
    print(uri, table["p_AD"].tolist())"""
APPLY_WITH_OPTIONS = """import sys, mlflow, pandas
files = pandas.DataFrame({"file": [sys.argv[1]]})
label_model, score_model = (mlflow.pyfunc.load_model(f"runs:/{i}/model") for i in sys.argv[2:])
print(label_model.predict(files, {"prevalence": 0.1}).to_dict("records"))
print(score_model.predict(files).drop(columns=["file", "prediction"]).to_dict("records"))"""


def test_mlflow_matches_the_run_files(built_study):
    client, mlflow_runs = built_study.open_mlflow()
    by_id = {run.data.tags["cogledger.id"]: run for run in mlflow_runs}
    corpus_dvc_file = (built_study.directory / "data/raw.dvc").read_text()
    assert len(mlflow_runs) == len(built_study.get_run_ids())
    for run in built_study.run_json("runs"):
        mlflow_run = by_id[run["id"]]
        assert (mlflow_run.info.run_name, mlflow_run.info.status) == (run["name"], "FINISHED")
        metrics = {name: value for name, value in run["metrics"].items() if value is not None}
        assert metrics.items() <= mlflow_run.data.metrics.items()
        assert mlflow_run.data.params["evaluation.folds"] == "3"
        assert mlflow_run.data.tags["dvc.data/raw"] in corpus_dvc_file
        files = {artifact.path for artifact in client.list_artifacts(mlflow_run.info.run_id)}
        assert ("llm_calls.json" in files) == (run["name"] in REWRITE_RUNS)
        assert files & {"roc.png", "true-against-predicted.png"}


def test_a_copied_study_relocates_artifacts_and_operational_settings_rerun_nothing(study, server):
    study.set_params(
        "llm.concurrency=2",
        "workers=1",
        f"cluster=tcp://127.0.0.1:{server.server_port}",
        f"llm.base_url={server.url}",
    )
    assert parse_executed_stages(study("dvc", "repro")) == set()
    client, mlflow_runs = study.open_mlflow()
    assert len(mlflow_runs) == len(study.get_run_ids())
    assert mlflow_runs[0].info.artifact_uri.startswith(study.directory.as_uri())
    assert client.list_artifacts(mlflow_runs[0].info.run_id)


def test_mlflow_models_match_the_predict_command_after_a_move_and_an_upgrade(study, tmp_path):
    (file := tmp_path / "new person.txt").write_text("The boy is up on a stool. Water spills.")
    (result,) = study.run_json("predict", "baseline/tfidf", file)
    expected = [result["probabilities"]["AD"]] * 2
    study("cogledger", "upgrade")
    client, mlflow_runs = study.open_mlflow()
    run_id = next(run.info.run_id for run in mlflow_runs if run.info.run_name == "baseline/tfidf")
    outside_study = Shell(tmp_path)
    outside_study("python", "-c", REGISTER_MODEL, run_id, MLFLOW_TRACKING_URI=client.tracking_uri)

    moved = Shell(study.directory.rename(tmp_path / "moved study"))
    assert "up to date" in moved("cogledger", "upgrade")
    client, _ = moved.open_mlflow()
    # The original, which `study` was copied from, still has the same artifacts.
    assert client.get_run(run_id).info.artifact_uri.startswith(moved.directory.as_uri())
    uris = f"runs:/{run_id}/model", "models:/words@best"
    output = outside_study(
        "python", "-c", APPLY_MODELS, file, *uris, MLFLOW_TRACKING_URI=client.tracking_uri
    )
    for uri in uris:
        assert f"{uri} {expected}" in output


def test_mlflow_models_take_a_prevalence_flag_unlike_speech_and_claim_no_interval(
    built_study, tmp_path
):
    (file := tmp_path / "unlike.txt").write_text("The dog and the train left a city in the night.")
    (result,) = cogledger.predict("baseline/tfidf", file, built_study.directory, prevalence=0.1)
    expected = {"file": str(file), "prediction": result["prediction"]}
    expected |= {f"p_{name}": value for name, value in result["probabilities"].items()}
    client, mlflow_runs = built_study.open_mlflow()
    ids = {run.info.run_name: run.info.run_id for run in mlflow_runs}
    arguments = file, ids["baseline/tfidf"], ids["baseline/char-ngram-score"]
    output = Shell(tmp_path)(
        "python", "-c", APPLY_WITH_OPTIONS, *arguments, MLFLOW_TRACKING_URI=client.tracking_uri
    )
    assert str([expected | {"unlike_training": True}]) in output
    assert "[{'low': nan, 'high': nan, 'unlike_training': True}]" in output


def test_a_deleted_store_is_restored_from_earlier_commits(built_study, study):
    study.set_params("runs=[control/chance]", "evaluation.seed=5")
    study("dvc", "repro")
    study.commit_all()
    shutil.rmtree(study.directory / ".git/cogledger")
    study("cogledger", "restore")
    client, mlflow_runs = study.open_mlflow()
    by_id = {run.data.tags["cogledger.id"]: run for run in mlflow_runs}
    assert set(by_id) == {*built_study.get_run_ids().values(), *study.get_run_ids().values()}
    original_audit = built_study.run_json("audit", "augmentation/random-k2")
    run_id = original_audit["run"]["id"]
    assert study.run_json("audit", run_id)["calls"] == original_audit["calls"]
    artifacts = client.list_artifacts(by_id[run_id].info.run_id)
    assert "llm_calls.json" in [artifact.path for artifact in artifacts]


def test_a_tracking_server_receives_no_personal_data(study, tmp_path):
    (server_directory := tmp_path / "server").mkdir()
    command = "mlflow", "server", "--workers", "1", "--backend-store-uri", "sqlite:///mlflow.db"
    with run_server(
        *command, directory=server_directory, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"
    ) as url:
        study("dvc", "repro", MLFLOW_TRACKING_URI=url)
        assert len(study.open_mlflow(url)[1]) == len(study.get_run_ids())
    files = [path for path in server_directory.rglob("*") if path.is_file()]
    artifact_names = {path.name for path in files if "mlflow.db" not in path.name}
    assert artifact_names == {"run.json", "roc.png", "llm_calls.json"}
    personal_data = re.compile(f"{MARKER_WORD}|person-".encode())
    assert not any(personal_data.search(path.read_bytes()) for path in files)


def test_the_ui_compares_two_runs_and_shows_their_calls(built_study, network_guard):
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium")):
        assert not os.environ.get("CI")
        pytest.skip("chromium is not on PATH")
    names = ["augmentation/similarity-k2", "augmentation/none"]
    first_call = built_study.run_json("audit", names[0])["calls"][0]
    experiment_id = built_study.open_mlflow()[1][0].info.experiment_id
    subdirectory = built_study.directory / "models"
    expect.set_options(timeout=60_000)
    with (
        run_server("cogledger", "ui", directory=subdirectory, **network_guard) as url,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        leaderboard_url = f"{url}/#/experiments/{experiment_id}/runs?viewStateShareKey=leaderboard"
        requested_urls = []
        page.on("request", lambda request: requested_urls.append(request.url))
        page.goto(leaderboard_url)
        expect(page.get_by_role("columnheader").filter(has_text="auc").first).to_be_visible()
        for name in names:
            page.get_by_role("row").filter(has_text=name).get_by_role("checkbox").first.check()
        page.get_by_role("button", name="Compare").click()
        expect(page.get_by_text("Comparing 2 Runs").first).to_be_visible()
        source_row = page.get_by_role("row").filter(has_text="method.source")
        expect(source_row).to_contain_text("similarity")

        page.goto(leaderboard_url)
        page.get_by_role("link", name=names[0]).click()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("llm_calls.json").click()
        expect(page.get_by_text(first_call["id"]).first).to_be_visible()
        expect(page.get_by_text(first_call["reply"][:30]).first).to_be_visible()
    assert [u for u in requested_urls if u.startswith("http") and not u.startswith(url)] == []
