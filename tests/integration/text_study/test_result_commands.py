"""`cogledger runs`, `audit`, `compare`, `verify` and `predict`."""

import json
import re

import pandas as pd
import pytest
from support.studies import Shell
from support.text_study import BASELINE_RUNS, CONTROL_RUNS, REWRITE_RUNS, SPEAKER_COUNT, STYLE_COUNT


def parse_table_rows(output):
    """Return the name and the id of each run that has a row in the leaderboard."""
    return re.findall(r"(?m)^\s*(\w+/[\w-]+)\W.*?\b([0-9a-f]{12})\b", output)


def select_top_rows(rows, count):
    """Return the first `count` rows of a table, and its best control, as `--top` does."""
    control_row = next(row for row in rows if row[0] in CONTROL_RUNS)
    return list(dict.fromkeys([*rows[:count], control_row]))


def test_every_run_is_listed_and_marked_synthetic(built_study):
    others = {f"augmentation/{name}" for name in ("none", "duplicate-k2", "noise-k2", "written")}
    names = set(Shell(built_study.directory / "data/raw").get_run_ids())
    assert names == BASELINE_RUNS | REWRITE_RUNS | others | CONTROL_RUNS
    assert "needs audio" in built_study("cogledger", "audit", "fusion/lstm", expect_failure=True)
    assert "Synthetic corpus" in built_study("cogledger", "runs")
    assert "Synthetic corpus" in built_study("cogledger", "audit", "baseline/tfidf")
    metrics = json.loads((built_study.directory / "reports/metrics.json").read_text())
    assert metrics["corpus"] == "synthetic"


@pytest.mark.slow
def test_leaderboard_collapses_sweeps_and_json_lists_every_run(study):
    sweeps = [
        {f"augmentation/{source}-k{k}" for k in (1, 2, 3)} for source in ("similarity", "noise")
    ]
    others = {"baseline/tfidf", "augmentation/none", *CONTROL_RUNS}
    expected = others.union(*sweeps)
    study.set_params("augmentation.k=[1, 2, 3]", f"runs={sorted(expected)}")
    study("dvc", "repro")
    run_ids = study.get_run_ids()
    assert set(run_ids) == expected
    assert study.run_json("runs", "--sweeps") == study.run_json("runs")

    expanded = parse_table_rows(study("cogledger", "runs", "--sweeps"))
    assert expanded == list(run_ids.items())
    collapsed = parse_table_rows(study("cogledger", "runs"))
    assert len(collapsed) == len(others) + len(sweeps)
    assert others < {name for name, _ in collapsed}
    for sweep in sweeps:
        best_row = next(row for row in expanded if row[0] in sweep)
        assert [row for row in collapsed if row[0] in sweep] == [best_row]

    # The label table has tfidf and two controls. The score table follows.
    label_runs = {"baseline/tfidf", "control/all", "control/chance"}
    assert {name for name, _ in collapsed[:3]} == label_runs
    for rows, options, count in ((collapsed, [], 1), (expanded, ["--sweeps"], 4)):
        expected_rows = select_top_rows(rows[:3], count) + select_top_rows(rows[3:], count)
        output = study("cogledger", "runs", *options, "--top", count)
        assert parse_table_rows(output) == expected_rows != rows
    study("cogledger", "runs", "--top", 1, "--json", expect_failure=True)


@pytest.mark.parametrize("name", sorted(REWRITE_RUNS))
def test_audit_lists_real_calls_and_none_of_a_held_out_speaker(built_study, llm_server, name):
    root = built_study.directory
    rewrites = pd.read_parquet(root / "data/synthetic/rewrites.parquet").set_index("call")
    predictions = pd.read_csv(root / "models" / name / "predictions.csv")
    calls = built_study.run_json("audit", name)["calls"]
    assert any(call["trained_in_folds"] for call in calls)
    for call in calls:
        assert call["reply"] in llm_server.replies
        assert {"model": "stub", "messages": call["request"]["messages"]} in llm_server.requests
        rewrite = rewrites.loc[call["id"]]
        assert (rewrite["speaker"], rewrite["text"]) == (call["speaker"], call["reply"])
        held_out = predictions[predictions["speaker"] == call["speaker"]]
        for fold_id in held_out[["repeat", "fold"]].to_numpy().tolist():
            assert fold_id not in call["read_in_folds"] + call["trained_in_folds"]


def test_runs_without_rewrites_list_no_call(built_study):
    assert built_study.run_json("audit", "baseline/tfidf")["calls"] == []
    run_id = built_study.get_run_ids()["augmentation/duplicate-k2"]
    assert built_study.run_json("audit", run_id)["calls"] == []


def test_audit_suggests_a_run_for_a_misspelled_name(built_study):
    output = built_study("cogledger", "audit", "baseline/tfid", expect_failure=True)
    assert "Did you mean baseline/tfidf?" in output


def test_audit_traces_a_call_and_a_speaker_to_their_runs(built_study):
    calls = {name: built_study.run_json("audit", name)["calls"] for name in REWRITE_RUNS}
    call = calls["augmentation/random-k2"][0]
    expected = {name for name in calls if call["id"] in [other["id"] for other in calls[name]]}
    call_audit = built_study.run_json("audit", "--call", call["id"])
    assert {run["name"] for run in call_audit["runs"]} == expected
    assert call["reply"][:30] in built_study("cogledger", "audit", "--call", call["id"][:8])

    excluded = pd.read_csv(built_study.directory / "data/synthetic/excluded.csv").iloc[0]
    assert "No run read" in built_study("cogledger", "audit", "--call", excluded["call"])
    speaker_audit = built_study.run_json("audit", "--speaker", excluded["speaker"])
    assert speaker_audit["hosts"] == {"loopback": STYLE_COUNT + 1}
    assert len(speaker_audit["runs"]) == len(built_study.get_run_ids())
    assert excluded["call"] in built_study("cogledger", "audit", "--speaker", excluded["speaker"])


def test_audit_does_not_interpret_speech_as_markup(built_study):
    output = built_study("cogledger", "audit", "augmentation/similarity-k2", "--full")
    assert "[red]boy[/red]" in output


def test_a_rewrite_rejected_twice_is_excluded_with_its_reason(built_study):
    data_directory = built_study.directory / "data"
    excluded = pd.read_csv(data_directory / "synthetic/excluded.csv")
    assert excluded["reason"].tolist() == ["cut off at the token limit"]
    rewrites = pd.read_parquet(data_directory / "synthetic/rewrites.parquet")
    assert len(rewrites) == STYLE_COUNT * SPEAKER_COUNT - 1
    assert (data_directory / "llm/rewrite/calls.jsonl").read_text().count("and then the") == 2


def test_compare_reports_the_difference_and_the_differing_inputs(built_study):
    names = "augmentation/similarity-k2", "augmentation/none"
    comparison = built_study.run_json("compare", *names)
    runs = {run["name"]: run for run in built_study.run_json("runs")}
    first_rmse, second_rmse = (runs[name]["metrics"]["rmse"] for name in names)
    assert comparison["low"] < comparison["difference"] == pytest.approx(first_rmse - second_rmse)
    assert comparison["params"]["method.source"] == ["similarity", "none"]
    first_calls = built_study.run_json("audit", names[0])["calls"]
    assert len(comparison["calls"]["only_first"]) == len(first_calls)
    assert "similarity  |  none" in built_study("cogledger", "compare", *names)
    output = built_study("cogledger", "compare", names[0], "baseline/tfidf", expect_failure=True)
    assert "cannot be paired" in output
    verdict = runs["baseline/tfidf"]["against_control"]
    against_control = built_study.run_json("compare", "baseline/tfidf", verdict["control"])
    assert against_control["difference"] == pytest.approx(verdict["difference"])
    assert against_control["p"] == pytest.approx(verdict["p_uncorrected"])
    assert verdict["p"] >= verdict["p_uncorrected"] and verdict["beats"] == (verdict["p"] < 0.05)


def test_verify_names_each_altered_file(study):
    assert study.run_json("verify") == {"faults": []}
    study.edit_file("models/baseline/tfidf/run.json", '"auc": 0.', '"auc": 0.9')
    study.edit_file("data/llm/rewrite/calls.jsonl", '"well ', '"sell ')
    (study.directory / "models/augmentation/none/predictions.csv").unlink()
    assert "differs from dvc.lock" in study("cogledger", "export", "paper", expect_failure=True)
    output = study("cogledger", "verify", expect_failure=True)
    assert re.search(r"baseline/tfidf \(\w+\): auc is stored as", output)
    assert re.search(r"line 1 of .*calls.jsonl was altered", output)
    assert "models/augmentation/none/predictions.csv is missing" in output


def test_predict_returns_probabilities_or_a_score_and_rejects_another_language(study, tmp_path):
    (english := tmp_path / "new person.txt").write_text("The boy is up on a stool. Water spills.")
    (label_result,) = study.run_json("predict", "baseline/tfidf", english)
    assert sum(label_result["probabilities"].values()) == pytest.approx(1)
    (score_result,) = study.run_json("predict", "baseline/char-ngram-score", english)
    # A 95% interval needs 19 speakers.
    assert 10 < score_result["prediction"] < 35 and score_result["interval"] is None
    (portuguese := tmp_path / "portuguese.txt").write_text("O menino subiu num banco e caiu.")
    output = study("cogledger", "predict", "baseline/tfidf", portuguese, expect_failure=True)
    assert "cannot score" in output
