"""Archives a small study as this version stores it: `python -m compatibility.create_archive NAME`.

Run it from tests/, once for each release that changes a format. Never recreate an archive.
"""

import json
import os
import shutil
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import conftest  # noqa: F401
import mlflow
import pandas as pd
from support.stub_annotator import answer_structured_request
from support.stub_server import StubServer
from support.studies import SMALL_MODELS, Shell, get_server_settings

import cogledger
from cogledger.demo.corpus import write_demo_corpus

# One run of each method that reads no audio, which would make the archive large.
RUNS = [
    *("baseline/tfidf", "baseline/discourse-score", "control/chance", "fusion/linguistic-only"),
    *("control/demographics-plus-speech", "control/demographics-plus-speech-score"),
    *("recurrence/siamese-xgboost", "recurrence/rqa", "augmentation/similarity-k1"),
    *("ensemble/label", "ensemble/score", "custom/svm"),
]
SETTINGS = [
    *SMALL_MODELS,
    f"runs={RUNS}",
    "evaluation={folds: 2, repeats: 1}",
    "recurrence={size: 16, epochs: 5, trees: 5, depths: 2}",
    "custom.svm={estimator: sklearn.svm.SVC, features: measures}",
]
FILES = ["data/raw/d01-1.cha"]
CACHES = [".dvc/tmp", ".git/hooks", ".git/cogledger/fits", ".git/cogledger/embeddings"]


def build_study(directory, server):
    write_demo_corpus(directory / "corpus", speakers=12, audio=False)
    settings = [*get_server_settings(server), *SETTINGS]
    study = Shell(directory).init_study("study", "--corpus", "corpus", settings=settings)
    study("cogledger", "taxonomy", "dog-story", "--description", "A boy finds a dog.")
    study.set_params("task=taxonomies/dog-story.yaml")
    study("dvc", "repro")
    study.commit_all()
    return study


def register_model(study):
    client, runs = study.open_mlflow()
    mlflow.set_tracking_uri(client.tracking_uri)
    (run_id,) = [run.info.run_id for run in runs if run.info.run_name == RUNS[0]]
    version = mlflow.register_model(f"runs:/{run_id}/model", "words").version
    client.set_registered_model_alias("words", "best", version)
    return mlflow.pyfunc.load_model("models:/words@best")


def collect_results(model):
    return {
        "runs": cogledger.runs(superseded=True),
        "files": FILES,
        "calls": {name: cogledger.audit(name)["calls"] for name in RUNS},
        "predictions": {
            name: None if "demographics" in name else cogledger.predict(name, FILES)
            for name in RUNS
        },
        "models": {"words": model.predict(pd.DataFrame({"file": FILES})).to_dict("records")},
    }


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    archive_path = Path(__file__).resolve().parent / "archives" / f"{sys.argv[1]}.tar.xz"
    with TemporaryDirectory() as temporary_path, StubServer() as server:
        server.responder = answer_structured_request
        study = build_study(Path(temporary_path), server)
        os.chdir(study.directory)
        Path("expected.json").write_text(json.dumps(collect_results(register_model(study))))
        for cache in CACHES:
            shutil.rmtree(cache)
        with tarfile.open(archive_path, "x:xz") as archive:
            archive.add(study.directory, "study")
