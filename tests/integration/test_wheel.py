"""The built wheel, used in place of the checkout."""

import os
import sys
from pathlib import Path

import pytest
from support.studies import Shell

from cogledger.demo.corpus import write_demo_corpus

PROJECT_ROOT = Path(__file__).parents[2]


def list_package_files(package):
    files = (path.relative_to(package) for path in package.rglob("[!.]*") if path.is_file())
    return {path for path in files if "__pycache__" not in path.parts}


def test_the_installed_wheel_creates_and_runs_a_study(tmp_path, monkeypatch):
    shell, target = Shell(tmp_path), tmp_path / "installed"
    shell("uv", "build", "--wheel", "--python", sys.executable, "--out-dir", "dist", PROJECT_ROOT)
    (wheel,) = tmp_path.glob("dist/*.whl")
    shell(
        "uv", "pip", "install", "--python", sys.executable, "--no-deps", "--target", target, wheel
    )
    package = target / "cogledger"
    assert list_package_files(package) == list_package_files(PROJECT_ROOT / "src/cogledger")

    # The dependencies come from this environment. PYTHONPATH precedes its editable install.
    monkeypatch.setenv("PYTHONPATH", str(target))
    monkeypatch.setenv("PATH", str(target / "bin"), prepend=os.pathsep)
    for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"):
        monkeypatch.delenv(name, raising=False)
    assert not any(package.rglob("*.pyc"))

    write_demo_corpus(tmp_path / "corpus", speakers=12, audio=False)
    settings = ["runs=[baseline/tfidf]", "task=cookie-theft"]
    settings += ["evaluation.folds=2", "evaluation.repeats=1"]
    study = shell.init_study("study", "--corpus", "corpus", settings=settings)
    study("dvc", "repro")
    (result,) = study.run_json("predict", "baseline/tfidf", tmp_path / "corpus/d01-1.cha")
    assert sum(result["probabilities"].values()) == pytest.approx(1)
    assert "baseline/tfidf" in (study.directory / "reports/index.html").read_text()
    # Bytecode in the installed copy shows that each command imported its modules from there.
    compiled = {path.name.partition(".")[0] for path in (package / "pipeline").rglob("*.pyc")}
    assert {"create", "plan", "train", "report", "register", "prediction"} <= compiled
