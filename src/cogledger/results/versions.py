"""The versions of the workspace in which each run was first registered.

They are not in run.json, since a run stays the same when data that it does not read changes.
"""

import json
from datetime import UTC, datetime

from cogledger.core.files import encode_json
from cogledger.core.git import run_git
from cogledger.results.record import RunRecord
from cogledger.results.types import WorkspaceVersions
from cogledger.study.study import Study

STORE_KIND = "sightings"  # The name in format 1.
# The DVC outputs that a run reports, by the key in its `data`.
REPORTED_OUTPUTS = {
    "folds": ["data/raw", "data/folds"],
    "external": ["data/external"],
    "rewrites": ["data/llm/rewrite", "data/synthetic"],
    "discourse": ["data/llm/annotate", "data/annotations"],
}


def record_versions(
    study: Study, runs: list[RunRecord], versions: WorkspaceVersions | None = None
) -> None:
    """Store `versions`, by default the workspace's, for each of `runs` that has none yet."""
    if new_runs := [run for run in runs if study.store.get(STORE_KIND, run.id) is None]:
        payload = encode_json(versions or _read_workspace_versions(study))
        for run in new_runs:
            study.store.put(STORE_KIND, run.id, payload, speakers=())


def read_versions(study: Study, run: RunRecord) -> WorkspaceVersions:
    """Return the run's versions, with only the DVC outputs that it read."""
    versions: WorkspaceVersions
    if stored := study.store.get(STORE_KIND, run.id):
        versions = json.loads(stored)
    elif run.status == "current":
        versions = {**_read_workspace_versions(study), "time": None}
    else:
        return {"dvc": {}, "git_commit": None, "time": None}
    outputs = [path for key in run.data for path in REPORTED_OUTPUTS.get(key, [])]
    hashes = versions["dvc"]
    return {**versions, "dvc": {path: hashes[path] for path in outputs if path in hashes}}


def _read_workspace_versions(study: Study) -> WorkspaceVersions:
    return {
        "dvc": study.dvc.read_lock_hashes(),
        "git_commit": run_git(study.root, "rev-list", "-1", "--ignore-missing", "HEAD") or None,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
    }
