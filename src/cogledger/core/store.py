"""The content-addressed store of calls, features, fits and runs.

It is in the study's git directory, which `git clean`, `dvc gc` and `dvc checkout` leave alone.
An entry is one file: a JSON header line with its format, checksum and speakers, then its payload.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cogledger.core.errors import UserError
from cogledger.core.files import write_atomically
from cogledger.core.hashing import hash_values
from cogledger.core.progress import log_status

# The format of store entries, calls, run.json and model files.
FORMAT = 1


def check_format(stored_format: int, subject: object, supported_format: int = FORMAT) -> None:
    """Raise UserError, naming `subject`, if `stored_format` is newer than `supported_format`."""
    if stored_format > supported_format:
        raise UserError(
            f"{subject} is in format {stored_format}, and this cogledger reads up to "
            f"{supported_format}. Upgrade cogledger."
        )


@dataclass(frozen=True)
class Store:
    """Entries by kind, such as "calls", and by alphanumeric key."""

    directory: Path

    def list_kinds(self) -> list[str]:
        return sorted({path.parent.name for path in self.directory.glob("*/[0-9a-f][0-9a-f]")})

    def list_keys(self, kind: str) -> list[str]:
        names = (name for *_, names in os.walk(self.directory / kind) for name in names)
        return sorted(filter(str.isalnum, names))

    def read_speakers(self, kind: str, key: str) -> list[str]:
        """Return the speakers that an entry derives from, or [] if its header is damaged."""
        path = self._get_path(kind, key)
        with path.open("rb") as file, suppress(ValueError, KeyError, TypeError):
            return json.loads(file.readline())["speakers"]
        return []

    def get(self, kind: str, key: str) -> bytes | None:
        """Return the entry's payload, or None if the entry is absent or damaged."""
        path = self._get_path(kind, key)
        try:
            header_line, _, payload = path.read_bytes().partition(b"\n")
            header = json.loads(header_line)
            check_format(header["format"], path)
            if header["checksum"] == hash_values(key, payload):
                return payload
        except FileNotFoundError:
            return None
        except ValueError, KeyError, TypeError:
            pass
        log_status(f"Ignoring {path}: it is damaged.")
        return None

    def put(
        self, kind: str, key: str, payload: bytes, speakers: Iterable[str], sync: bool = False
    ) -> None:
        """Write an entry that derives from `speakers`. With `sync`, flush it to the disk."""
        path = self._get_path(kind, key)
        path.parent.mkdir(parents=True, exist_ok=True)
        header = {
            "format": FORMAT,
            "checksum": hash_values(key, payload),
            "speakers": sorted(set(speakers)),
        }
        write_atomically(path, json.dumps(header).encode() + b"\n" + payload, sync)

    def _get_path(self, kind: str, key: str) -> Path:
        # Keys also come from pulled files, and must not traverse out of the store.
        if not key.isalnum():
            raise UserError(f"{key!r} is not an id. Restore the study's files with `dvc checkout`.")
        return self.directory.joinpath(kind, key[:2], key)
