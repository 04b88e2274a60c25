"""Content hashes that are the same on every machine."""

import hashlib
import json
from pathlib import Path


def hash_values(*values: object) -> str:
    """Return the hexadecimal SHA-256 of `values`, each either bytes or JSON-serializable."""
    sha256 = hashlib.sha256()
    for value in values:
        data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
        sha256.update(len(data).to_bytes(8))
        sha256.update(data)
    return sha256.hexdigest()


def hash_file(path: Path) -> str:
    """Return the hexadecimal SHA-256 of the file's contents."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def derive_seed(*values: object) -> int:
    """Return a 60-bit random seed that depends only on `values`."""
    return int(hash_values(*values)[:15], 16)
