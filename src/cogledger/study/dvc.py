"""dvc.lock, DVC's cache, and the data that DVC versions."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from cogledger.core.files import read_json


@dataclass(frozen=True)
class DvcWorkspace:
    root: Path

    def add_data(self, paths: list[str]) -> None:
        """Have DVC version each of `paths`, which are relative to `root`."""
        from dvc.repo import Repo

        with Repo(str(self.root)) as repo:
            repo.scm_context.quiet = True
            repo.add([str(self.root / path) for path in paths])

    def read_lock_hashes(self) -> dict[str, str]:
        """Return DVC's hash of the corpus and of each output, by path."""
        from cogledger.core.yaml_files import read_yaml

        lock = self.root / "dvc.lock"
        return parse_lock_hashes(read_yaml(lock)) if lock.exists() else {}

    def find_previous_files(self, output: str, suffix: str) -> list[Path]:
        """Return the cached files that end in `suffix` from the last version of `output`.

        DVC deletes a stage's outputs before it runs the stage, so only its cache has them.
        """
        directory_hash = self.read_lock_hashes().get(output)
        files = self.list_cached_files(directory_hash) if directory_hash else None
        return [path for name, path in (files or {}).items() if name.endswith(suffix)]

    def list_cached_files(self, directory_hash: str) -> dict[str, Path] | None:
        """Return the cache path of each file of a directory, or None if any is not cached."""
        if not (listing := self.get_cache_path(directory_hash)).exists():
            return None
        files = {item["relpath"]: self.get_cache_path(item["md5"]) for item in read_json(listing)}
        return files if all(map(Path.exists, files.values())) else None

    def get_cache_path(self, content_hash: str) -> Path:
        return Path(self._cache.oid_to_path(content_hash))

    @cached_property
    def _cache(self) -> Any:
        from dvc.repo import Repo

        with Repo(str(self.root)) as repo:
            return repo.cache.local


def parse_lock_hashes(lock: Any) -> dict[str, str]:
    """Return the hash of the corpus and of each output, from the parsed contents of dvc.lock."""
    stages = (lock or {}).get("stages", {})
    entries = [*stages.get("corpus", {}).get("deps", [])]
    entries += [entry for stage in stages.values() for entry in stage.get("outs", [])]
    return {entry["path"]: entry["md5"] for entry in entries if "md5" in entry}
