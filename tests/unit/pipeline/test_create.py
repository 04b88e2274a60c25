"""`cogledger init`."""

import shutil

import pytest
from support.studies import Shell

import cogledger
from cogledger.catalog.params import parse_params
from cogledger.core.yaml_files import read_yaml
from cogledger.corpus.model import Corpus, Recording
from cogledger.demo.corpus import write_demo_corpus
from cogledger.pipeline.create import build_params, find_fold_errors


@pytest.fixture
def corpus(tmp_path):
    write_demo_corpus(tmp_path / "corpus", speakers=12, audio=False)
    return tmp_path / "corpus"


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_a_new_study_is_committed_with_a_copy_of_the_corpus(corpus, tmp_path):
    original_files = read_files(corpus)
    (study := tmp_path / "study").mkdir()
    Shell(study)("cogledger", "init", ".", "--corpus", corpus, "--set", "evaluation.folds=3")
    assert read_files(corpus) == original_files
    assert (
        cogledger.inspect(study / "data/raw")["recordings"]
        == cogledger.inspect(corpus)["recordings"]
    )
    assert read_yaml(study / "params.yaml")["evaluation"]["folds"] == 3
    assert Shell(study)("git", "status", "--porcelain") == ""
    assert "data/raw/" not in Shell(study)("git", "ls-files")
    assert "Run `dvc repro`" in Shell(study)("cogledger", "runs")


def test_user_settings_override_the_preset(corpus, tmp_path):
    settings = {"whisper.model": "openai/whisper-tiny", "llm.model": "mine"}
    study = cogledger.init(tmp_path / "a/b", corpus, settings=settings, preset="paper")
    params = parse_params(read_yaml(study / "params.yaml"))
    assert (params.whisper.model, params.rewrite.model) == ("openai/whisper-tiny", None)
    assert (params.fusion.learning_rate, params.evaluation.folds) == (2e-5, "loo")


def write_non_numeric_score(corpus):
    table = corpus / "labels.csv"
    table.write_text(table.read_text().replace(",30,", ",thirty,", 1))


@pytest.mark.parametrize(
    ("edit_corpus", "setting", "message"),
    [
        (shutil.rmtree, "runs=null", "does not exist"),
        (lambda corpus: min(corpus.glob("*.cha")).unlink(), "runs=null", "d01"),
        (write_non_numeric_score, "runs=null", "thirty"),
        (None, "target.classes=[Control, Dementia]", "target.classes names Dementia"),
        (None, "evaluaton.folds=3", "Did you mean evaluation?"),
        (None, "task=cookie", "cookie-theft"),
    ],
    ids=["no corpus", "no file", "score", "label", "setting", "task"],
)
def test_invalid_input_creates_no_file(corpus, tmp_path, edit_corpus, setting, message):
    if edit_corpus:
        edit_corpus(corpus)
    command = "cogledger", "init", "new/study", "--corpus", corpus, "--set", setting
    assert message in Shell(tmp_path)(*command, expect_failure=True)
    assert set(tmp_path.iterdir()) <= {corpus}


def test_the_corpus_directory_is_rejected_as_a_destination(corpus):
    original_files = read_files(corpus)
    for study in (corpus, corpus / "study"):
        with pytest.raises(cogledger.UserError, match=r"not empty|inside the corpus"):
            cogledger.init(study, corpus)
    assert read_files(corpus) == original_files


@pytest.mark.parametrize(("folds", "expected"), [(5, ["4 in class AD"]), (4, [])])
def test_class_that_is_too_small_for_the_folds_is_reported(folds, expected):
    labels = ["Control"] * 5 + ["AD"] * 4
    recordings = [
        Recording(f"{index}-{visit}", str(index), visit, label)
        for index, label in enumerate(labels)
        for visit in "12"
    ]
    params = build_params([f"evaluation.folds={folds}"])
    messages = find_fold_errors(Corpus("table", recordings), params)
    for message, text in zip(messages, expected, strict=True):
        assert text in message and "lower evaluation.folds to 4" in message
