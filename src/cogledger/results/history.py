"""Restoring the runs and replies of every commit and DVC experiment into the store."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from ruamel.yaml import YAML

from cogledger.core.git import run_git
from cogledger.llm.ledger import Ledger
from cogledger.results.repository import archive_run, read_run_record
from cogledger.results.types import WorkspaceVersions
from cogledger.results.versions import record_versions
from cogledger.study.dvc import parse_lock_hashes
from cogledger.study.study import Study


def restore_history(study: Study) -> int:
    """Restore what DVC's cache has, and return the number of outputs that it lacks."""
    ledger, visited_hashes, missing_count = Ledger(study.store), set(), 0
    for versions in _iterate_lock_versions(study):
        hashes = versions["dvc"]
        # Replies sort before runs, so that a run is never restored without them.
        outputs = [path for path in sorted(hashes) if path.startswith(("data/llm/", "models/"))]
        listings = {path: study.dvc.list_cached_files(hashes[path]) for path in outputs}
        cached = {path: files for path, files in listings.items() if files is not None}
        new_outputs = {path for path in outputs if hashes[path] not in visited_hashes}
        missing_count += len(new_outputs - cached.keys())
        has_replies = all(path in cached for path in outputs if path.startswith("data/llm/"))
        for files in (files for path, files in cached.items() if path in new_outputs):
            ledger.import_calls(file for name, file in files.items() if name.endswith(".jsonl"))
            if has_replies:
                _restore_runs(study, files, versions)
        visited_hashes |= {hashes[path] for path in outputs if has_replies or path not in cached}
    return missing_count


def _restore_runs(study: Study, cached_files: dict[str, Path], versions: WorkspaceVersions) -> None:
    for name, path in cached_files.items():
        if name.endswith("/run.json"):
            run, directory = read_run_record(path), PurePosixPath(name).parent
            if study.store.get("runs", run.id) is None:
                files = {f: cached_files[f"{directory}/{f}"].read_bytes() for f in run.files}
                archive_run(study.store, run, files)
            record_versions(study, [run], versions)


def _iterate_lock_versions(study: Study) -> Iterator[WorkspaceVersions]:
    """Yield each version of dvc.lock, oldest first. `--all` includes DVC's experiments."""
    options = "--all", "--reverse", "--full-history", "--diff-filter=AM", "--format=%H %cI"
    for line in run_git(study.root, "log", *options, "--no-patch", "--", "dvc.lock").splitlines():
        commit, time = line.split()
        lock = YAML(typ="safe").load(run_git(study.root, "show", f"{commit}:./dvc.lock"))
        yield {"dvc": parse_lock_hashes(lock), "git_commit": commit, "time": time}
