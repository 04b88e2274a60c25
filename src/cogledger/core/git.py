"""Running git."""

import subprocess
from pathlib import Path

from cogledger.core.errors import UserError


def run_git(directory: Path, *arguments: str) -> str:
    """Run git in `directory` and return its output. Raises UserError on a non-zero exit status."""
    process = subprocess.run(["git", *arguments], cwd=directory, capture_output=True, text=True)
    if process.returncode:
        raise UserError(f"git failed in {directory}: {process.stderr.strip()}")
    return process.stdout.strip()
