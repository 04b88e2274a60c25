"""Atomic writes, and JSON files."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import Any

from cogledger.core.errors import UserError

type JsonValue = bool | int | float | str | Sequence[JsonValue] | Mapping[str, JsonValue] | None

# A study's .gitignore covers hidden names with this suffix.
TEMPORARY_SUFFIX = ".draft"


def write_atomically(path: Path, content: bytes, sync: bool = False) -> None:
    """Write `content` to `path` completely or not at all. With `sync`, flush it to the disk."""
    temporary_path = path.with_name(f".{token_hex(8)}{TEMPORARY_SUFFIX}")
    try:
        with temporary_path.open("wb") as file:
            file.write(content)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def write_directory_atomically(target: Path, replace: bool = False) -> Iterator[Path]:
    """Yield an empty directory, whose contents move to `target` if the block raises no error.

    With `replace`, an existing `target` is deleted first. Otherwise it is kept and receives the
    new entries, since it may be a shell's working directory or a mount point.
    """
    target = target.absolute()
    if replace:
        # With a fixed name, the next attempt removes what a killed process left behind.
        scratch = target.with_name(f".{target.name}{TEMPORARY_SUFFIX}")
        shutil.rmtree(scratch, ignore_errors=True)
    else:
        nearest = next(path for path in (target, *target.parents) if path.is_dir())
        scratch = nearest / f".{token_hex(8)}{TEMPORARY_SUFFIX}"
    scratch.mkdir(mode=0o700, parents=True)
    try:
        (contents := scratch / "contents").mkdir()
        yield contents
        if replace:
            shutil.rmtree(target, ignore_errors=True)
        if target.is_dir() and not replace:
            for entry in list(contents.iterdir()):
                entry.replace(target / entry.name)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            contents.rename(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def read_json(path: Path) -> Any:
    """Parse a JSON file that a stage wrote. Raises UserError if it is missing or invalid."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        raise UserError(f"{path} is missing. Run `dvc repro`, or `dvc pull` in a clone.") from None
    except ValueError:
        raise UserError(f"{path} is damaged. Restore it with `dvc checkout --force`.") from None


def encode_json(value: object, indent: int | None = 1) -> bytes:
    """Return `value` as UTF-8 JSON with a final newline. Raises ValueError for NaN."""
    return (json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False) + "\n").encode()
