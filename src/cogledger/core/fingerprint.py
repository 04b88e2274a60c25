"""Fingerprints of code, since DVC cannot detect changes in an installed package.

grimp starts threads, which rule out forking. The pipeline therefore computes fingerprints in the
plan stage and passes them to the stages that need them.
"""

import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypedDict

from cogledger.core.errors import UserError
from cogledger.core.hashing import hash_values

if TYPE_CHECKING:
    from grimp import ImportGraph

PACKAGE = "cogledger"
PACKAGE_DIRECTORY = Path(__file__).parents[1]
DISTRIBUTION_NAMES = {
    "sklearn": ["scikit-learn"],
    "ruamel": ["ruamel.yaml"],
    "xgboost": ["xgboost-cpu", "xgboost"],
}
# These modules move values without changing them, or declare values that the plans record.
# Editing one makes no result stale. Each entry also covers its submodules.
EXCLUDED_MODULES = (
    "cogledger.catalog",
    "cogledger.core.errors",
    "cogledger.core.executor",
    "cogledger.core.git",
    "cogledger.core.hub",
    "cogledger.core.progress",
    "cogledger.core.store",
    "cogledger.pipeline.plans",
    "cogledger.study.dvc",
    "cogledger.study.settings",
    "cogledger.study.study",
)


class CodeFingerprint(TypedDict):
    """A hash of cogledger's source files, and the version of each library that they import."""

    source: str
    libraries: dict[str, str]


def compute_fingerprint(*modules: str, include: str | None = None) -> CodeFingerprint:
    """Return the fingerprint of `modules` and of all that they import, directly or not.

    `include` names an entry of EXCLUDED_MODULES that counts in this fingerprint.
    """
    graph = _build_package_graph()
    reached, pending = set[str](), list(modules)
    while pending:
        if (module := pending.pop()) not in reached and not _is_excluded(module, include):
            reached.add(module)
            pending += graph.find_modules_directly_imported_by(module)
    return _combine_modules(reached)


def compute_package_fingerprint() -> CodeFingerprint:
    """Return the fingerprint of every module of cogledger, with none excluded."""
    return _combine_modules(_build_package_graph().modules)


def compute_external_fingerprint(import_path: str, study_root: Path) -> dict[str, str]:
    """Return a version or a hash for each top-level module that `import_path` depends on.

    An installed library gives its version. The user's own module or package gives a hash of its
    source files, and its imports are followed.

    Raises:
        UserError: The module does not exist, or one of the user's files has a syntax error.
    """
    first = re.split("[.:]", import_path)[0]
    if _find_module(first, study_root) is None:
        raise UserError(
            f"params.yaml: custom names {import_path}, but there is no module {first}. "
            "Install it, or put it in the study's root."
        )
    versions: dict[str, str] = {}
    visited, pending = set(sys.stdlib_module_names), [first]
    while pending:
        name = pending.pop()
        # A module that is not found is an optional import.
        if name in visited or (spec := _find_module(name, study_root)) is None:
            continue
        visited.add(name)
        paths = [Path(path) for path in spec.submodule_search_locations or [str(spec.origin)]]
        if name == PACKAGE:
            versions[name] = hash_values(compute_package_fingerprint())[:16]
        elif {"site-packages", "dist-packages"} & set(paths[0].parts):
            versions |= _get_library_versions([name])
        else:
            files = sorted(
                f for path in paths for f in (path.rglob("*.py") if path.is_dir() else [path])
            )
            versions[name] = hash_values(*(file.read_bytes() for file in files))[:16]
            pending += _find_imported_packages([file for file in files if file.suffix == ".py"])
    return dict(sorted(versions.items()))


@cache
def _build_package_graph() -> ImportGraph:
    return _build_graph(PACKAGE)


def _build_graph(package: str) -> ImportGraph:
    import grimp

    return grimp.build_graph(
        package, include_external_packages=True, exclude_type_checking_imports=True, cache_dir=None
    )


def _is_excluded(module: str, include: str | None) -> bool:
    return any(f"{module}.".startswith(f"{name}.") for name in EXCLUDED_MODULES if name != include)


def _combine_modules(modules: set[str]) -> CodeFingerprint:
    internal = {module for module in modules if module.partition(".")[0] == PACKAGE}
    return {
        "source": hash_values({module: _hash_module(module) for module in internal})[:16],
        "libraries": _get_library_versions(modules - internal - sys.stdlib_module_names),
    }


@cache
def _hash_module(module: str) -> str:
    """Hash the module's source, with the HTML template of the same name if there is one."""
    path = PACKAGE_DIRECTORY.joinpath(*module.split(".")[1:])
    stem = path / "__init__" if path.is_dir() else path
    files = [stem.with_suffix(".py"), *stem.parent.glob(f"{stem.name}.html")]
    return hash_values([file.read_text("utf-8") for file in files])


def _find_module(name: str, study_root: Path) -> ModuleSpec | None:
    return PathFinder.find_spec(name, [*sys.path, str(study_root)]) or find_spec(name)


def _find_imported_packages(files: list[Path]) -> set[str]:
    """Return the top-level names that `files` import. grimp scans packages, so one is staged."""
    from grimp.exceptions import SourceSyntaxError

    with TemporaryDirectory() as directory:
        (package := Path(directory, "cogledger_staged_package")).mkdir()
        (package / "__init__.py").touch()
        copies = {
            str(file.copy(package / f"m{index}.py")): file for index, file in enumerate(files)
        }
        sys.path.insert(0, directory)
        try:
            modules = _build_graph(package.name).modules
        except SourceSyntaxError as error:
            file = copies.get(error.filename, error.filename)
            raise UserError(f"{file}, line {error.lineno}: invalid Python syntax.") from None
        except UnicodeError as error:
            file = next(file for copy, file in copies.items() if copy in str(error))
            raise UserError(f"{file} is not valid UTF-8. Save it as UTF-8.") from None
        finally:
            sys.path.remove(directory)
    return {module.partition(".")[0] for module in modules} - {package.name}


def _get_library_versions(packages: Iterable[str]) -> dict[str, str]:
    names = sorted({name for package in packages for name in _find_distributions(package)})
    return {name: _get_version(name) for name in names}


@cache
def _find_distributions(package: str) -> list[str]:
    """Try the likely names first, since scanning every installed distribution is slow."""
    for name in DISTRIBUTION_NAMES.get(package, [package]):
        with suppress(PackageNotFoundError):
            _get_version(name)
            return [name]
    return packages_distributions().get(package, [])


@cache
def _get_version(distribution: str) -> str:
    # The CPU and CUDA builds of one release must give the same fingerprint.
    return version(distribution).partition("+")[0]
