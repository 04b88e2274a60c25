"""The runs of every family, their audits, and what a change invalidates."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.studies import parse_executed_stages

import cogledger
from cogledger.catalog.params import read_params
from cogledger.catalog.selection import select_variants


def count_annotation_calls(llm_server):
    return sum("response_format" in request for request in llm_server.requests)


def test_every_run_has_a_result_and_a_test_against_the_controls(built_study):
    runs = {run["name"]: run for run in built_study.run_json("runs")}
    variants = select_variants(read_params(built_study.directory))
    assert set(runs) == {variant.name for variant in variants}
    for name, run in runs.items():
        assert bool(run["against_control"]) == (not re.match("control/(?!.*plus-speech)", name))
    assert runs["fusion/features-significant"]["selected"]
    assert {"curves.json", "explanations.json"} <= set(runs["fusion/lstm"]["files"])
    client, mlflow_runs = built_study.open_mlflow()
    (lstm_run,) = [run for run in mlflow_runs if run.info.run_name == "fusion/lstm"]
    curve_name = next(name for name in lstm_run.data.metrics if name.startswith("curve_"))
    assert len(client.get_metric_history(lstm_run.info.run_id, curve_name)) > 1
    assert built_study.run_json("verify") == {"faults": []}


def test_a_run_scores_each_external_corpus_that_has_its_inputs(built_study):
    runs = {run["name"]: run for run in cogledger.runs(built_study.directory)}
    corpora = {"complete", "transcripts-only", "audio-only"}
    for name, run in runs.items():
        assert "complete" in run["external"], name
        assert set(run.get("unscored", {})) == corpora - set(run["external"]), name
    for name, expected in {
        "baseline/tfidf": {"audio-only"},
        "augmentation/similarity-k1": {"audio-only"},
        "baseline/whisper": {"transcripts-only"},
        "control/non-speech": {"transcripts-only"},
        "fusion/lstm": {"audio-only", "transcripts-only"},
        "control/all": set(),
    }.items():
        assert set(runs[name].get("unscored", {})) == expected, name
    assert "background" in runs["control/all"]["params"]["inputs"]
    verdict = runs["baseline/tfidf"]["against_control"]
    assert "control/all" in verdict["external"]["transcripts-only"]["controls"]
    assert runs["baseline/tfidf"]["params"]["corpus.transcripts"] == "manual"
    rewrites = pd.read_parquet(built_study.directory / "data/synthetic/rewrites.parquet")
    assert not rewrites["speaker"].str.contains("/").any()


def test_audit_lists_each_annotation_call_and_its_sentences(built_study):
    predictions = pd.read_csv(built_study.directory / "models/fusion/lstm/predictions.csv")
    all_calls = built_study.run_json("audit", "fusion/lstm")["calls"]
    calls = [call for call in all_calls if "/" not in call["speaker"]]
    external_uses = [(c["speaker"], c["trained_in_folds"]) for c in all_calls if c not in calls]
    assert external_uses == [("complete/d14", [])] * 2
    assert sorted(call["speaker"] for call in calls) == sorted(predictions["speaker"])
    folds = dict(zip(predictions["speaker"], predictions["fold"], strict=True))
    assert all(call["trained_in_folds"] == [[0, 1 - folds[call["speaker"]]]] for call in calls)
    assert built_study.run_json("audit", "fusion/acoustic-only")["calls"] == []

    audit = built_study.run_json("audit", "fusion/lstm", "--speaker", "d01")
    (call,), (features,) = audit["calls"], audit["features"]
    assert features["num_sentences"] == len(audit["sentences"])
    assert all(s["call"] == call["id"] and s["text"] in call["prompt"] for s in audit["sentences"])
    assert "num_sentences" in built_study("cogledger", "audit", "fusion/lstm", "--speaker", "d01")


def test_a_label_edit_reruns_no_model_and_a_new_recording_is_processed_alone(study, llm_server):
    analysis_count = len(study.list_store_keys("heard"))
    call_count = count_annotation_calls(llm_server)
    study.edit_file("data/raw/labels.csv", ",Control,", ",AD,")
    assert parse_executed_stages(study("dvc", "repro", "annotate")) == {"corpus"}
    (study.directory / "data/raw/exclude.csv").unlink()
    study("dvc", "repro", "annotate")
    assert len(study.list_store_keys("heard")) == analysis_count + 1
    assert count_annotation_calls(llm_server) == call_count + 1


@pytest.mark.slow
def test_a_new_replicate_repeats_every_annotation_call(study, llm_server):
    old_id = study.get_run_ids()["baseline/discourse"]
    call_count = count_annotation_calls(llm_server)
    recordings = pd.read_parquet(study.directory / "data/corpus/recordings.parquet")
    study.set_params("llm.replicate=1", "runs=[baseline/discourse]")
    study("dvc", "repro")
    assert count_annotation_calls(llm_server) - call_count == recordings["transcript"].count()
    comparison = study.run_json("compare", old_id, "baseline/discourse")
    assert comparison["calls"]["shared"] == 0
    assert comparison["params"] == {"annotate.replicate": [0, 1]}


def test_an_edit_changes_only_the_plans_that_depend_on_it(study, tmp_path):
    package = shutil.copytree(Path(cogledger.__file__).parent, tmp_path / "code/cogledger")
    taxonomy = package / "annotation/taxonomies/cookie-theft.yaml"
    shutil.copyfile(taxonomy, study.directory / "taxonomy.yaml")
    study.set_params("task=taxonomy.yaml")

    def create_plans():
        study("cogledger", "stage", "plan", PYTHONPATH=str(package.parent))
        return {file.stem: file.read_bytes() for file in study.directory.glob("data/plan/*")}

    old_plans, ensemble_stages = create_plans(), {"ensemble", "control"}
    annotation_stages = {"annotate", "baseline", "fusion", *ensemble_stages}
    revisions = json.loads((study.directory / "revisions.json").read_text())
    for file, old_text, new_text, expected in [
        ("prompts/annotate.yaml", "\n  $sentences", "\n  Here: $sentences", annotation_stages),
        ("prompts/rewrite.yaml", "\n  $text", "\n  Here: $text", {"rewrite", "augmentation"}),
        ("prompts/rewrite.yaml", "styles:", "# A comment\nstyles:", set()),
        ("taxonomy.yaml", "stool", "ladder", annotation_stages),
        (
            "revisions.json",
            revisions["distilbert/distilgpt2"],
            "0" * 40,
            {"embed", *ensemble_stages},
        ),
        (package / "methods/pls.py", "1e-20", "1e-21", {"augmentation"}),
        (package / "audio/greedy.py", "= 48", "= 49", {"listen"}),
        (package / "annotation/discourse.py", "\n\n", "\n\n\n", {"annotate"}),
        (package / "methods/fusion/curated.py", "\n\n", "\n\n\n", {"fusion"}),
        (package / "report/page.html", "<html", "<html ", {"report"}),
    ]:
        study.edit_file(file, old_text, new_text)
        new_plans = create_plans()
        assert {name for name in new_plans if new_plans[name] != old_plans[name]} == expected, file
        old_plans = new_plans
