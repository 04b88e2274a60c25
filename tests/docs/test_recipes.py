"""The development recipes work when they are applied, in order, to a copy of the repository."""

import json
import shutil
import sys

import pytest
from support.studies import SMALL_ENCODER, Shell

from cogledger.demo.corpus import write_demo_corpus
from tests.docs.manual import RECIPES_PAGE, ROOT, read_code_blocks

NEW_RUNS = [
    *("baseline/pronouns", "baseline/pronouns-score", "baseline/mpnet"),
    *("centroid/words", "centroid/characters"),
]


def apply_diff(root, diff):
    """Apply a `--- PATH` line and hunks separated by `@@`. Each hunk must match exactly once."""
    header, _, body = diff.partition("\n")
    path = root / header.removeprefix("--- ")
    text = path.read_text("utf-8")
    for hunk in body.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        assert text.count(f"\n{old}") == 1, f"{path.name} does not have exactly one:\n{old}"
        text = text.replace(f"\n{old}", f"\n{new}")
    path.write_text(text, "utf-8")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A copy with every recipe applied. Subprocesses import cogledger from it."""
    shell = Shell(root := tmp_path_factory.mktemp("repository"))
    for name in ("src", "docs", "prompts", "tests/support", "tests/unit/methods"):
        shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "tests/conftest.py"):
        shutil.copyfile(ROOT / name, root / name)
    for name in (".dvc", "data", "models", "reports"):
        (root / name).mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(root / "src"))
        for block in read_code_blocks(RECIPES_PAGE):
            if block.language == "python":
                (root / block.file_path).write_text(block.text.partition("\n")[2], "utf-8")
            elif block.language == "diff":
                apply_diff(root, block.text)
            for command in block.commands:
                # make would first install a new environment into the copy.
                shell("sh", "-c", command.replace("make generate", "python -m docs.generate"))
        yield shell


@pytest.fixture(scope="module")
def study(repository, tmp_path_factory):
    """A finished study of the new runs, on a corpus in the new layout."""
    corpus = (home := tmp_path_factory.mktemp("recipes")) / "corpus"
    write_demo_corpus(corpus, speakers=12, audio=False)
    table = (corpus / "labels.csv").read_text()
    table = table.replace("file,speaker,visit,label,mmse", "Recording,Patient,-,Diagnosis,MMSE")
    # The layout has no visit column, so it has only the first visits.
    rows = [row for row in table.splitlines() if "-2.cha" not in row]
    (corpus / "clinic-visits.csv").write_text("\n".join(rows))
    for path in [corpus / "labels.csv", *corpus.glob("*-2.cha")]:
        path.unlink()
    settings = [f"runs={[*NEW_RUNS, 'baseline/tfidf']}", f"mpnet.model={SMALL_ENCODER}"]
    settings += ["centroid.temperature=0.5", "evaluation={folds: 2, repeats: 1}"]
    study = Shell(home).init_study("study", "--corpus", "corpus", settings=settings)
    study("dvc", "repro", "report")
    return study


def test_recipes_pass_the_linters(repository):
    new_files = [block.file_path for block in read_code_blocks(RECIPES_PAGE) if block.file_path]
    paths = [*new_files, "src/cogledger/catalog"]
    repository(sys.executable, "-m", "ruff", "check", *paths)
    repository(sys.executable, "-m", "ruff", "format", "--check", *paths)
    repository("lint-imports", "--no-cache")


def test_generated_files_include_the_additions(repository):
    for path, expected in [
        ("dvc.yaml", "cogledger stage train centroid"),
        ("params.yaml", "temperature: 0.1"),
        ("docs/reference/runs.md", "`baseline/pronouns-score`"),
        ("docs/reference/settings.md", "`centroid.temperature`"),
    ]:
        assert expected in (repository.directory / path).read_text("utf-8")


def test_new_runs_record_their_settings(study):
    params = {run["name"]: run["params"] for run in study.run_json("runs")}
    assert {n for n in params if not n.startswith("control/")} == {*NEW_RUNS, "baseline/tfidf"}
    assert params["centroid/words"]["method.temperature"] == 0.5
    assert params["centroid/words"]["method.unit_centroids"] is True
    assert params["baseline/mpnet"]["mpnet.model"] == SMALL_ENCODER


def test_report_has_the_new_section_and_methods_text(study):
    report = (study.directory / "reports/index.html").read_text("utf-8")
    assert ">Nearest centroid</h" in report
    assert "Nearest-centroid classifiers compared" in report
    assert "rates of pronouns and vague words" in report


@pytest.mark.parametrize("run", ["baseline/pronouns", "centroid/words"])
def test_new_run_predicts(study, run):
    (prediction,) = study.run_json("predict", run, "data/raw/d01-1.cha")
    assert sum(prediction["probabilities"].values()) == pytest.approx(1)


def test_new_layout_is_detected(study):
    summary = json.loads(study("cogledger", "inspect", "data/raw", "--json"))
    assert (summary["layout"], len(summary["recordings"])) == ("Clinic", 12)
