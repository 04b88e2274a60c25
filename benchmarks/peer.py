"""`baseline/whisper` alone, from audio files to a result, compared with nkululeko."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cogledger
from benchmarks.harness import (
    MissingPrerequisiteError,
    create_study,
    get_corpus_directory,
    print_speedup,
    run_pipeline,
    time_command,
)
from benchmarks.inputs import replicate_readers
from cogledger.core.executor.threads import SINGLE_THREAD_ENVIRONMENT

RUN_NAME = "baseline/whisper"
# nkululeko runs with its libraries' default threads, not with cogledger's settings.
UNSET_OPTIONS = [f"-u{name}" for name in (*SINGLE_THREAD_ENVIRONMENT, "OMP_WAIT_POLICY")]
NKULULEKO_CONFIG = """
[EXP]
root = .
name = peer
[DATA]
databases = ['readers']
readers = ./files.csv
readers.type = csv
readers.absolute_path = True
readers.split_strategy = speaker_split
target = group
labels = ['adult', 'child']
[FEATS]
type = ['whisper']
scale = standard
[MODEL]
type = svm
k_fold_cross = 5
"""
# nkululeko's tables are pickles, which only its own environment can read.
EXPORT_FEATURES = """import pandas
pandas.read_pickle("peer/store/readers_whisper_all.pkl").droplevel([1, 2]).to_csv("features.csv")"""


def compare_with_nkululeko(directory: Path) -> None:
    if not (python := os.environ.get("NKULULEKO_PYTHON")):
        raise MissingPrerequisiteError(
            "$NKULULEKO_PYTHON, the Python of an environment with nkululeko"
        )
    for name, source, target_speedup in (
        ("readers", get_corpus_directory("readers"), 1.5),
        ("5 × readers", replicate_readers(directory / "copies", 5), 2),
    ):
        settings = {"runs": [RUN_NAME], "whisper.model": "openai/whisper-base"}
        usage = run_pipeline(study := create_study(directory / "study", source, settings))
        table = pd.read_csv(source / "labels.csv").rename(columns={"label": "group"})
        table["file"] = [str((source / file).with_suffix(".flac")) for file in table["file"]]
        (peer_directory := directory / "nkululeko").mkdir()
        table[["file", "speaker", "group"]].to_csv(peer_directory / "files.csv", index=False)
        (peer_directory / "peer.ini").write_text(NKULULEKO_CONFIG)
        command = python, "-m", "nkululeko.nkululeko", "--config", "peer.ini"
        peer_seconds = time_command(peer_directory, "env", *UNSET_OPTIONS, *command)
        time_command(peer_directory, python, "-c", EXPORT_FEATURES)
        features = pd.read_csv(peer_directory / "features.csv", index_col=0).loc[table["file"]]
        (run,) = cogledger.runs(study)
        peer_auc = _compute_peer_auc(study, table, features)
        note = f"AUC {run['metrics']['auc']:.3f} against {peer_auc:.3f}. {usage}"
        print_speedup(f"{RUN_NAME} on {name}", usage.seconds, peer_seconds, target_speedup, note)
        shutil.rmtree(study)
        shutil.rmtree(peer_directory)


def _compute_peer_auc(study: Path, table: pd.DataFrame, features: pd.DataFrame) -> float:
    """nkululeko stores no probabilities, so its features are evaluated on the study's folds."""
    folds = pd.read_csv(study / "models" / RUN_NAME / "predictions.csv")
    x, y, aucs = features.to_numpy(), table["group"] == "child", []
    for _, rows in folds.drop_duplicates(["speaker", "repeat"]).groupby("repeat"):
        split = PredefinedSplit(table["speaker"].map(rows.set_index("speaker")["fold"]))
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        probabilities = cross_val_predict(model, x, y, cv=split, method="predict_proba")
        aucs.append(roc_auc_score(y, probabilities[:, 1]))
    return float(np.mean(aucs))
