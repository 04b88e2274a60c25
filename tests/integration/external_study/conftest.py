"""One study with two contrasts, two sites, an official test set and three external corpora."""

import pytest
from support.invented_corpora import write_corpus
from support.studies import Shell

SETTINGS = [
    "runs=[baseline/tfidf]",
    "target.contrasts={ad: [Control, AD], mci: [Control, MCI]}",
    "evaluation={folds: 2, repeats: 1, test_runs: [baseline/tfidf@ad]}",
    "external={clinic: {labels: {Dementia: AD}}}",
]


@pytest.fixture(scope="session")
def built_study(tmp_path_factory):
    """Committed and pushed. `init` got `clinic` and `other task`, and `later` was added after it.

    Each class has 20 training speakers and 10 test speakers.
    """
    parent = Shell(tmp_path_factory.mktemp("external_study"))
    write_corpus(
        parent.directory / "corpus",
        ["Control", "MCI", "AD"] * 30,
        site=["north", "south"] * 45,
        split=["train"] * 60 + ["test"] * 30,
    )
    table = write_corpus(parent.directory / "clinic", ["HC", "AD"] * 15 + ["FTD"])
    table.replace("AD", "Dementia").to_csv(parent.directory / "clinic/labels.csv", index=False)
    write_corpus(parent.directory / "other task", ["Control", "MCI", "AD"] * 8, is_other_task=True)
    corpora = "--corpus", "corpus", "--external", "clinic", "--external", "other task"
    study = parent.init_study("study", *corpora, settings=SETTINGS)
    write_corpus(study.directory / "data/external/later", ["MCI"] * 3)
    study("dvc", "repro")
    study("dvc", "remote", "add", "--default", "storage", parent.directory / "storage")
    study.commit_all()
    study("dvc", "push")
    return study


@pytest.fixture(scope="session")
def runs(built_study):
    """The output of `runs --json`, by run name."""
    return {run["name"]: run for run in built_study.run_json("runs")}
