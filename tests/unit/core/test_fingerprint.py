import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import cogledger
from cogledger.core.errors import UserError
from cogledger.core.fingerprint import EXCLUDED_MODULES, compute_external_fingerprint

PACKAGE_DIRECTORY = Path(cogledger.__file__).parent


@pytest.mark.parametrize(
    ("edited_file", "expected"),
    [
        ("methods/pls.py", {"methods.augmentation"}),
        ("llm/local.py", {"pipeline.stages.rewrite"}),
        ("study/schemas/synthetic.py", {"pipeline.stages.rewrite", "pipeline.stages.report"}),
        ("report/page.html", {"pipeline.stages.report"}),
        ("core/progress.py", set()),
        ("catalog/families/fusion.py", set()),
    ],
)
def test_edit_changes_only_the_fingerprints_of_its_importers(edited_file, expected, tmp_path):
    package = shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "cogledger")
    modules = [
        "methods.augmentation",
        "methods.linear",
        "pipeline.stages.rewrite",
        "pipeline.stages.report",
    ]
    script = f"""from cogledger.core.fingerprint import compute_fingerprint
for module in {modules}: print(module, compute_fingerprint("cogledger." + module)["source"])"""

    def compute_fingerprints():
        output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
        return set(output.splitlines())

    before = compute_fingerprints()
    with (package / edited_file).open("a") as file:
        file.write("EDITED = True\n")
    assert {line.split()[0] for line in compute_fingerprints() - before} == expected


@pytest.mark.parametrize("module", EXCLUDED_MODULES)
def test_excluded_module_exists(module):
    path = PACKAGE_DIRECTORY.parent.joinpath(*module.split("."))
    assert path.is_dir() or path.with_suffix(".py").is_file()


@pytest.fixture
def study_root(tmp_path):
    files = {
        "estimator.py": "import os, helper\ntry:\n    import absent\nexcept ImportError:\n    pass",
        "helper.py": "import estimator\ndef fit():\n    from toolbox.deep import kernel",
        "toolbox/__init__.py": "from . import deep",
        "toolbox/deep/kernel.py": "from .. import deep\nimport scipy.stats",
        "unrelated.py": "import torch",
    }
    for name, source in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(source + "\n")
    return tmp_path


def test_custom_model_fingerprint_has_the_versions_of_indirectly_imported_libraries(study_root):
    versions = compute_external_fingerprint("estimator.Model", study_root)
    assert list(versions) == ["estimator", "helper", "scipy", "toolbox"]
    assert versions["scipy"] == version("scipy")
    expected = {"scikit-learn": version("scikit-learn")}
    assert compute_external_fingerprint("sklearn.svm.SVC", study_root) == expected


@pytest.mark.parametrize(
    ("edited_file", "expected"),
    [("helper.py", True), ("toolbox/deep/kernel.py", True), ("unrelated.py", False)],
)
def test_custom_model_fingerprint_follows_imports(study_root, edited_file, expected):
    before = compute_external_fingerprint("estimator.Model", study_root)
    with (study_root / edited_file).open("a") as file:
        file.write("EDITED = True\n")
    assert (compute_external_fingerprint("estimator.Model", study_root) != before) == expected


@pytest.mark.parametrize(
    ("source", "message"),
    [(b"\ndef (", r"helper\.py, line 2: invalid"), (b"# \xe9", r"helper\.py is not valid UTF-8")],
)
def test_invalid_source_file_is_named(study_root, source, message):
    (study_root / "helper.py").write_bytes(source)
    with pytest.raises(UserError, match=message):
        compute_external_fingerprint("estimator.Model", study_root)
