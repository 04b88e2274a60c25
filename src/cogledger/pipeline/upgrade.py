"""Keeping a study's dvc.yaml, ignore files and MLflow models in step with the package."""

import os
import shutil
from io import BytesIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from cogledger.catalog.params import Params
from cogledger.core.errors import UserError, format_truncated_list
from cogledger.core.files import write_atomically
from cogledger.core.yaml_files import read_yaml
from cogledger.pipeline.templates import TEMPLATE_DIRECTORY, iterate_study_files, render_pipeline
from cogledger.study.schemas.corpus import EXTERNAL_DIRECTORY
from cogledger.study.study import Study

STAGE_COMMAND = "cogledger stage "


def require_current_pipeline(study: Study) -> None:
    """Raise UserError if dvc.yaml is outdated: a missing dependency would keep a stale result."""
    path = study.root / "dvc.yaml"
    if path.read_bytes() != render_pipeline().encode() and (stages := _find_outdated_stages(path)):
        raise UserError(
            "dvc.yaml differs from what this cogledger needs, in "
            f"{format_truncated_list(stages)}. Run `cogledger upgrade`."
        )


def restore_unused_external_directory(study: Study) -> None:
    """Recreate a deleted data/external that had only its README. DVC stops if it is missing."""
    directory, pointer = study.root / EXTERNAL_DIRECTORY, study.root / f"{EXTERNAL_DIRECTORY}.dvc"
    if directory.exists() or not pointer.exists():
        return
    # A corpus must come back from DVC's cache. Otherwise `dvc repro` would version its removal.
    if read_yaml(pointer)["outs"][0].get("nfiles") == 1:
        shutil.copytree(TEMPLATE_DIRECTORY / EXTERNAL_DIRECTORY, directory)


def upgrade_study(study: Study) -> list[str]:
    """Update the study, and return the files that changed.

    Settings, prompts and the user's own stages are kept. MLflow's models are migrated in place.
    """
    from cogledger.pipeline.registration import register_at_tracking_uri, register_locally
    from cogledger.tracking.sync import get_mlflow_directory

    changed, external_pointer = [], study.root / f"{EXTERNAL_DIRECTORY}.dvc"
    for name, content in iterate_study_files(Params()):
        path = study.root / name
        # DVC versions that directory, so a clone lacks it until `dvc pull`.
        if name.startswith(EXTERNAL_DIRECTORY) and external_pointer.exists():
            continue
        existing = path.read_bytes() if path.exists() else None
        if existing is not None:
            is_pipeline = name == "dvc.yaml"
            content = (
                _update_pipeline(path) if is_pipeline else _merge_file(name, existing, content)
            )
        if content != existing:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
            changed.append(name)
    if not external_pointer.exists():
        study.dvc.add_data([EXTERNAL_DIRECTORY])
        changed.append(f"{EXTERNAL_DIRECTORY}.dvc")
    if (get_mlflow_directory(study) / "mlflow.db").exists():
        register_locally(study)
    if os.environ.get("MLFLOW_TRACKING_URI"):
        register_at_tracking_uri(study)
    return changed


def _find_outdated_stages(path: Path) -> list[str]:
    actual = read_yaml(path).get("stages") or {}
    expected = YAML(typ="safe").load(render_pipeline())["stages"]
    differing = [
        name
        for name, stage in expected.items()
        if not all(
            _covers_value(actual.get(name, {}).get(key), value)
            for key, value in stage.items()
            if key != "desc"
        )
    ]
    obsolete = [n for n in actual if n not in expected and _is_cogledger_stage(actual[n])]
    return differing + obsolete


def _covers_value(actual: Any, expected: object) -> bool:
    """A user may add dependencies, or a wrapper such as `nice` before a command."""
    if isinstance(expected, list):
        return all(item in (actual or []) for item in expected)
    return str(actual).endswith(str(expected))


def _is_cogledger_stage(stage: Any) -> bool:
    return STAGE_COMMAND in str(stage.get("cmd"))


def _update_pipeline(path: Path) -> bytes:
    if not (outdated := _find_outdated_stages(path)):
        return path.read_bytes()
    yaml = YAML()
    yaml.indent(sequence=4, offset=2)
    yaml.width = 1000
    pipeline, expected = yaml.load(path), yaml.load(render_pipeline())["stages"]
    stages = pipeline.setdefault("stages", {})
    for name in outdated:
        if name not in expected:
            del stages[name]
        elif name not in stages or _is_cogledger_stage(stages[name]):
            stages[name] = expected[name]
        else:
            raise UserError(f"dvc.yaml: cogledger needs the name {name}. Rename your own stage.")
    yaml.dump(pipeline, buffer := BytesIO())
    return buffer.getvalue()


def _merge_file(name: str, existing: bytes, template: bytes) -> bytes:
    """Add the template's missing rules to an ignore file. Any other file is the user's to edit."""
    rules = [line for line in template.splitlines() if line and not line.startswith(b"#")]
    if not name.endswith("ignore") or set(rules) <= set(existing.splitlines()):
        return existing
    # The template comes first and complete, since a later rule overrides an earlier one.
    user_lines = [line for line in existing.splitlines() if line not in template.splitlines()]
    return template + b"".join(line + b"\n" for line in user_lines)
