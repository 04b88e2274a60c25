"""Every family on a small corpus with audio, with a stub LLM and the smallest real models."""

import os
from pathlib import Path

import pandas as pd
import pytest
import support
from support.stub_annotator import answer_structured_request
from support.stub_server import StubServer
from support.studies import SMALL_MODELS, Shell, get_server_settings

from cogledger.catalog.params import Params
from cogledger.core.hub import fetch_model
from cogledger.demo.corpus import write_demo_corpus


@pytest.fixture(scope="session")
def llm_server():
    with StubServer() as server:
        server.responder = answer_structured_request
        yield server


@pytest.fixture(scope="session")
def log_directory(tmp_path_factory):
    """`built_study` writes its `dvc repro`'s output.txt, forks.jsonl and network.txt here."""
    return tmp_path_factory.mktemp("spoken_study_logs")


def write_corpora(directory):
    """Write the study's corpus and three external ones, and return the options that name those."""
    write_demo_corpus(directory / "transcripts-only", seed=1, speakers=4, audio=False)
    write_demo_corpus(corpus := directory / "corpus", speakers=15)
    (corpus / "exclude.csv").write_text("file,reason\nd13-1.cha,added later\n")
    labels = pd.read_csv(corpus / "labels.csv")
    labels["smoker"] = labels["age"].mod(2).map({0: "no", 1: "yes"})
    for name, speaker, pattern in (("complete", "d14", "*"), ("audio-only", "d15", "*.flac")):
        (directory / name).mkdir()
        for file in list(corpus.glob(f"{speaker}-*")):
            if file.match(pattern):
                file.copy_into(directory / name)
            file.unlink()
        rows = labels[labels["speaker"] == speaker]
        rows = rows.assign(file=rows["file"].str.replace(".cha", ".flac"))
        rows.to_csv(directory / name / "labels.csv", index=False)
    labels[labels["speaker"] < "d14"].to_csv(corpus / "labels.csv", index=False)
    return [f"--external={name}" for name in ("complete", "transcripts-only", "audio-only")]


@pytest.fixture(scope="session")
def built_study(tmp_path_factory, llm_server, log_directory):
    """Speakers d01 to d12, with d13 excluded. A test that modifies the study must use `study`."""
    models = [setting.partition("=")[2] for setting in SMALL_MODELS]
    for model in (*models, Params().perplexity.model):
        fetch_model(model)
    parent = Shell(tmp_path_factory.mktemp("spoken_study"))
    external_options = write_corpora(parent.directory)
    settings = [
        *get_server_settings(llm_server),
        *SMALL_MODELS,
        "task=cookie-theft",
        "corpus.confounders=[smoker]",
        "workers=2",
        "evaluation.folds=2",
        "evaluation.repeats=1",
        "augmentation.k=[1]",
        "fusion.max_epochs=3",
        "recurrence.epochs=2",
    ]
    study = parent.init_study("study", "--corpus", "corpus", *external_options, settings=settings)
    for name in ("forks.jsonl", "network.txt"):
        (log_directory / name).touch()
    directories = [Path(support.__file__).with_name("fork_recorder"), os.environ.get("PYTHONPATH")]
    output = study(
        "dvc",
        "repro",
        PYTHONPATH=os.pathsep.join(map(str, filter(None, directories))),
        FORK_LOG=str(log_directory / "forks.jsonl"),
        NETWORK_GUARD_LOG=str(log_directory / "network.txt"),
        # If cogledger kept this value, the tokenizers library would start a thread pool.
        TOKENIZERS_PARALLELISM="true",
    )
    (log_directory / "output.txt").write_text(output)
    return study


@pytest.fixture
def study(built_study, tmp_path):
    return built_study.copy_study(tmp_path / "copy")
