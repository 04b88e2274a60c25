"""Locating a study and its parts."""

import sys
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cogledger.core.errors import UserError
from cogledger.core.files import write_directory_atomically
from cogledger.core.git import run_git
from cogledger.core.store import Store
from cogledger.study.dvc import DvcWorkspace


@dataclass(frozen=True)
class Study:
    """`root` is the working copy. `home` differs from it in DVC's temporary workspaces."""

    root: Path
    home: Path

    @cached_property
    def store(self) -> Store:
        git_directory = self.home / run_git(self.home, "rev-parse", "--git-common-dir")
        return Store(git_directory / "cogledger")

    @cached_property
    def dvc(self) -> DvcWorkspace:
        return DvcWorkspace(self.root)

    @property
    def unfinished_marker(self) -> Path:
        """A file that exists from the start of the first stage to the end of the last."""
        return self.root / ".dvc/tmp/cogledger-unfinished"

    def add_import_path(self) -> None:
        """Make the modules in `root` importable, since a custom estimator may be among them."""
        if str(self.root) not in sys.path:
            sys.path.append(str(self.root))

    def open_output(self, output: str) -> AbstractContextManager[Path]:
        """Return a context with a directory that replaces `output` if the block succeeds."""
        return write_directory_atomically(self.root / output, replace=True)


def find_study(start: Path | str = ".", home: str | None = None) -> Study:
    """Return the study that contains `start`. Raises UserError if there is none."""
    start = Path(start).resolve()
    for directory in (start, *start.parents):
        if (directory / ".dvc").is_dir() and (directory / "dvc.yaml").is_file():
            return Study(directory, Path(home).resolve() if home else directory)
    raise UserError(
        f"{start} is not inside a study. Change to one, or create one with `cogledger init`."
    )
