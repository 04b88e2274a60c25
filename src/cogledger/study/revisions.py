"""revisions.json, which pins each pretrained model so that a clone uses the same weights."""

from pathlib import Path

from cogledger.core.files import encode_json, read_json, write_atomically
from cogledger.core.hashing import hash_file, hash_values
from cogledger.core.hub import MODEL_FILE_PATTERNS, fetch_model, find_cached_revision
from cogledger.study.study import Study


def resolve_revision(study: Study, model: str) -> str:
    """Return the revision of `model`, a hub name or a directory, and pin it in revisions.json."""
    path = study.root / "revisions.json"
    pinned = read_json(path) if path.exists() else {}
    if (directory := Path(model).expanduser()).is_dir():
        revision = _hash_model_directory(study, directory)
    else:
        revision = pinned.get(model) or find_cached_revision(model) or fetch_model(model).name
    if pinned.get(model) != revision:
        write_atomically(path, encode_json(pinned | {model: revision}))
    return revision


def _hash_model_directory(study: Study, directory: Path) -> str:
    """The files are large, so they are hashed again only when their metadata changes."""
    files = sorted({file for pattern in MODEL_FILE_PATTERNS for file in directory.rglob(pattern)})
    stats = [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, files)]
    key = hash_values([str(file.absolute()) for file in files], stats)
    if cached := study.store.get("revisions", key):
        return cached.decode()
    hashes = {file.relative_to(directory).as_posix(): hash_file(file) for file in files}
    revision = hash_values(hashes)[:40]
    study.store.put("revisions", key, revision.encode(), speakers=())
    return revision
