"""Results on external corpora, held-out sites and the official test set, for each contrast."""

import html
import json
import re

import pandas as pd
import pytest
from support.studies import Shell

import cogledger

AD_RUN, MCI_RUN = "baseline/tfidf@ad", "baseline/tfidf@mci"
CONTROLS = ["control/all", "control/chance"]
# By the suffix of its MLflow tag, each set's location in the terminal and the report.
LOCATIONS = {
    ".test": "on the official test set",
    ".site": "in leave-one-site-out validation",
    ".external-clinic": "on the external corpus clinic",
    ".external-other-task": "on the external corpus other-task",
}


def read_table(study, name):
    return pd.read_csv(study.directory / name, dtype=str)


def test_each_contrast_has_its_own_runs_and_controls(built_study, runs):
    names = ["baseline/tfidf", *CONTROLS]
    assert set(runs) == {f"{name}@{contrast}" for name in names for contrast in ("ad", "mci")}
    assert runs[MCI_RUN]["params"]["target.classes"] == ["Control", "MCI"]
    assert runs[MCI_RUN]["cohort"]["speakers"] == 40
    assert runs[MCI_RUN]["against_control"]["controls"] == [f"{name}@mci" for name in CONTROLS]
    with pytest.raises(cogledger.UserError, match=f"Give one of {AD_RUN}, {MCI_RUN}"):
        cogledger.audit("baseline/tfidf", built_study.directory)


def test_every_run_has_metrics_on_each_external_corpus_with_its_classes(built_study, runs):
    expected_counts = {
        "ad": {"clinic": 30, "other-task": 16},
        "mci": {"clinic": 15, "later": 3, "other-task": 16},
    }
    for name, run in runs.items():
        counts = {corpus: metrics["speakers"] for corpus, metrics in run["external"].items()}
        assert counts == expected_counts[name.partition("@")[2]]
    assert runs[AD_RUN]["unscored"] == {"later": "needs a visit in one of the run's classes"}
    clinic, other_task = runs[AD_RUN]["external"].values()
    assert clinic["auc_low"] > 0.8 and clinic["sensitivity"] > 0.8
    assert other_task["auc_low"] < 0.5 < other_task["auc_high"]
    assert clinic["unlike_share"] < 0.25 and other_task["unlike_share"] == 1
    assert runs[MCI_RUN]["external"]["later"].get("auc") is None
    dvc_metrics = json.loads((built_study.directory / "reports/metrics.json").read_text())
    assert dvc_metrics[AD_RUN]["external"]["clinic"]["auc"] == pytest.approx(clinic["auc"], 1e-4)


def test_external_speakers_have_their_own_ids_and_the_studys_labels(built_study):
    own = read_table(built_study, f"models/{AD_RUN}/predictions.csv")
    external = read_table(built_study, f"models/{AD_RUN}/predictions-external.csv")
    assert "person-00" in set(own["speaker"]) and not own["speaker"].str.contains("/").any()
    targets = external.set_index("speaker")["truth"]
    assert (targets["clinic/person-00"], targets["clinic/person-01"]) == ("Control", "AD")
    excluded = read_table(built_study, "data/corpus/external-excluded.csv")
    reasons = excluded.query("speaker == 'clinic/person-30'").set_index("target")["reason"]
    assert reasons.to_dict() == dict.fromkeys(
        ["label@ad", "label@mci"], "FTD is not among the classes"
    )


def test_each_training_speaker_is_predicted_once_with_their_site_held_out(built_study, runs):
    table = read_table(built_study, f"models/{AD_RUN}/predictions-sites.csv")
    own = read_table(built_study, f"models/{AD_RUN}/predictions.csv")
    assert sorted(table["speaker"]) == sorted(own.query("fold != 'test'")["speaker"])
    assert table["site"].value_counts().to_dict() == {"north": 20, "south": 20}
    assert all("site_auc" in run["metrics"] for run in runs.values())


def test_the_test_set_scores_only_the_named_run_and_its_controls(runs):
    tested = {name for name, run in runs.items() if "test_auc" in run["metrics"]}
    assert tested == {AD_RUN, "control/all@ad", "control/chance@ad"}
    assert runs[AD_RUN]["against_control"]["test"]["controls"] == [f"{c}@ad" for c in CONTROLS]
    assert "test" not in runs[MCI_RUN]["against_control"]


def test_terminal_json_mlflow_and_report_give_the_same_verdicts(built_study, runs):
    verdict = runs[AD_RUN]["against_control"]
    verdicts = {"": verdict, ".test": verdict["test"], ".site": verdict["site"]}
    verdicts |= {f".external-{name}": value for name, value in verdict["external"].items()}
    expected = {key: "yes" if value["beats"] else "no" for key, value in verdicts.items()}
    assert expected == dict.fromkeys(["", *LOCATIONS], "yes") | {".external-other-task": "no"}
    assert all(value["beats"] == (value["p"] < 0.05) for value in verdicts.values())

    (mlflow_run,) = [run for run in built_study.open_mlflow()[1] if run.info.run_name == AD_RUN]
    tags, metrics = mlflow_run.data.tags, mlflow_run.data.metrics
    assert {key: tags[f"cogledger.beats_controls{key}"] for key in expected} == expected
    assert metrics["external_other-task_auc"] == runs[AD_RUN]["external"]["other-task"]["auc"]

    leaderboard = built_study("cogledger", "runs")
    page = (built_study.directory / "reports/index.html").read_text()
    report = " ".join(html.unescape(re.sub(r"<[^>]+>", "", page)).split())
    for key, answer in expected.items():
        heading = f"Label@ad, {LOCATIONS[key]}" if key else "Label@ad: "
        assert re.search(rf"(?s){heading}.*?{AD_RUN}[^\n]* (yes|no) *\n", leaderboard)[1] == answer
        subject = rf"(?i:{LOCATIONS[key]}) \(\d+ speakers\), " if key else "only method, "
        outcome = re.search(rf"{subject}{AD_RUN}.*?(beats|does not beat) the controls", report)[1]
        assert (outcome == "beats") == (answer == "yes"), key
    assert "not scored on later" in leaderboard


def test_compare_tests_every_set_that_both_runs_scored(built_study, runs):
    names = AD_RUN, "control/all@ad"
    comparison = cogledger.compare(*names, built_study.directory)
    first, second = (runs[name] for name in names)
    for prefix in ("test", "site"):
        expected = first["metrics"][f"{prefix}_auc"] - second["metrics"][f"{prefix}_auc"]
        assert comparison[prefix]["difference"] == pytest.approx(expected)
    assert set(comparison["external"]) == {"clinic", "other-task"}
    for corpus, test in comparison["external"].items():
        expected = first["external"][corpus]["auc"] - second["external"][corpus]["auc"]
        assert test["difference"] == pytest.approx(expected)
        assert -1 <= test["low"] < test["difference"] < test["high"] <= 1
    output = built_study("cogledger", "compare", *names)
    assert all(location in output for location in LOCATIONS.values())
    with pytest.raises(cogledger.UserError, match="cannot be paired"):
        cogledger.compare(AD_RUN, MCI_RUN, built_study.directory)


def test_audit_tells_an_external_speaker_from_the_studys_own(built_study, runs):
    root, speaker = built_study.directory, "clinic/person-02"
    audit = cogledger.audit(AD_RUN, root, speaker=speaker)
    (external_row,) = audit["predictions"]
    (own_row,) = cogledger.audit(AD_RUN, root, speaker="person-02")["predictions"]
    assert (external_row["fold"], external_row["truth"]) == ("external", "Control")
    assert (own_row["speaker"], own_row["truth"]) == ("person-02", "AD")
    assert audit["data"]["dvc"]["data/external"] in (root / "data/external.dvc").read_text()
    output = built_study("cogledger", "audit", AD_RUN, "--speaker", speaker)
    assert f"Predictions for {speaker}" in output
    assert all(location in output for location in LOCATIONS.values())

    speaker_audit = built_study.run_json("audit", "--speaker", "later/person-00")
    expected = {name for name in runs if name.endswith("@mci")}
    assert {run["name"] for run in speaker_audit["runs"]} == expected
    with pytest.raises(cogledger.UserError, match="CORPUS/ID"):
        cogledger.audit(AD_RUN, root, speaker="clinic-person-02")


def test_verify_recomputes_the_metrics_of_every_set(built_study, tmp_path):
    assert cogledger.verify(built_study.directory) == []
    study = built_study.copy_study(tmp_path / "copy")
    record = json.loads((path := study.directory / f"models/{AD_RUN}/run.json").read_text())
    record["external"]["other-task"] |= {"auc": 0.99, "unlike_share": 0.0}
    record["metrics"]["site_auc"] = 0.123
    path.write_text(json.dumps(record))
    output = study("cogledger", "verify", expect_failure=True)
    assert re.search("auc is stored as 0.99, .* on the external corpus other-task", output)
    assert re.search("unlike_share is stored as 0.0, .* other-task give 1.0", output)
    assert re.search("auc is stored as 0.123, .* in leave-one-site-out", output)


def test_predict_states_the_prevalence_and_flags_unlike_speech(built_study):
    files = [f"data/external/{name}/person-01.txt" for name in ("clinic", "other-task")]
    (default,) = cogledger.predict(AD_RUN, built_study.directory / files[0], built_study.directory)
    assert (default["prevalence"], default["calibrated"]) == ({"Control": 0.5, "AD": 0.5}, True)
    stored = read_table(built_study, f"models/{AD_RUN}/predictions-external.csv")
    stored_probability = stored.set_index("speaker").loc["clinic/person-01", "p_AD"]
    assert default["probabilities"]["AD"] == pytest.approx(float(stored_probability))

    files[1] = "data/external/other-task/person-02.txt"
    output = built_study("cogledger", "predict", AD_RUN, *files, "--prevalence", 0.1)
    assert "90% Control, 10% AD" in output
    assert f"1 of 2 recordings are unlike the speech that {AD_RUN} was trained on" in output
    assert re.findall(r"(\S+\.txt) .* unlike the training speech", output) == files[1:]


def test_a_repeated_corpus_option_is_an_error(built_study):
    parent = Shell(built_study.directory.parent)
    corpora = "--corpus", "corpus", "--corpus", "clinic"
    assert "--external" in parent("cogledger", "init", "new", *corpora, expect_failure=True)
    assert not (parent.directory / "new").exists()
