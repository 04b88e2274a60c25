"""The user's own estimators and feature tables."""

import pandas as pd
import pytest
from support.studies import parse_executed_stages

ESTIMATOR_MODULE = """from sklearn.svm import SVC
def create_estimator(): return SVC(C=1)"""
MODULE_WITH_HELPER = """from sklearn.svm import SVC
import helper
def create_estimator(): return SVC(C=helper.PENALTY)"""


def test_a_custom_estimator_and_table_are_evaluated_like_any_run(study):
    labels = pd.read_csv(study.directory / "data/raw/labels.csv")
    features = labels[["file"]].assign(Signal=(labels["label"] == "AD") + 0.5, gap="NA")
    features.to_csv(study.directory / "data/raw/features.csv", sep=";", decimal=",", index=False)
    (study.directory / "svm.py").write_text(ESTIMATOR_MODULE)
    study.set_params(
        "custom.svm={estimator: svm.create_estimator, features: [data/raw/features.csv]}",
        "runs=[custom, control/chance]",
        "evaluation.permutations=9",
    )
    study("dvc", "repro")
    run = study.run_json("runs")[0]
    assert (run["name"], run["metrics"]["auc"]) == ("custom/svm", 1)
    assert (run["against_control"]["beats"], run["metrics"]["permutation_p"]) == (True, 0.1)
    study.edit_file("svm.py", "C=1", "C=2")
    assert parse_executed_stages(study("dvc", "repro")) == {"custom", "report"}
    assert study.get_run_ids()["custom/svm"] != run["id"]


@pytest.mark.slow
def test_editing_an_imported_helper_refits_only_the_run_that_imports_it(study):
    (study.directory / "plain.py").write_text(ESTIMATOR_MODULE)
    (study.directory / "importer.py").write_text(MODULE_WITH_HELPER)
    (study.directory / "helper.py").write_text("PENALTY = 1")
    for name in ("plain", "importer"):
        study.set_params(
            f"custom.{name}={{estimator: {name}.create_estimator, features: [embedding]}}"
        )
    study.set_params("runs=[custom, baseline/sbert, control/chance]")
    initial_fit_count = len(study.list_store_keys("fits"))
    study("dvc", "repro")
    old_ids, fit_count = study.get_run_ids(), len(study.list_store_keys("fits"))
    fits_per_custom_run = (fit_count - initial_fit_count) / 2
    predictions_path = study.directory / "models/custom/importer/predictions.csv"
    old_predictions = predictions_path.read_text()

    study.edit_file("helper.py", "1", "0.01")
    assert parse_executed_stages(study("dvc", "repro")) == {"custom", "report"}
    new_ids = study.get_run_ids()
    assert {name for name in old_ids if new_ids[name] != old_ids[name]} == {"custom/importer"}
    assert predictions_path.read_text() != old_predictions
    assert len(study.list_store_keys("fits")) == fit_count + fits_per_custom_run
