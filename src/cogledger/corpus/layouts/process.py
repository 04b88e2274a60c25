"""PROCESS (2025): three tasks per speaker, of which CTD is Cookie Theft."""

from dataclasses import replace

from cogledger.corpus.files import get_recording_key, get_stem
from cogledger.corpus.layouts.challenge import CONTROL_ALIASES, read_label_rows
from cogledger.corpus.source import CorpusSource, Manifest
from cogledger.corpus.tables import Row

NAME = "PROCESS"


def matches_layout(source: CorpusSource) -> bool:
    """Return whether `source` contains a PROCESS Cookie Theft recording."""
    return source.has_path(r"process-rec-\d+__ctd\.\w+")


def read_manifest(source: CorpusSource) -> Manifest:
    """Return the Cookie Theft recordings. The dev split is read as the test split."""
    other_task_files = [
        file
        for file in source.list_media_files()
        if get_recording_key(file).endswith(("__pft", "__sft"))
    ]
    source.exclude_files(other_task_files, "not the Cookie Theft task")
    rows = read_label_rows(source, CONTROL_ALIASES | {"mci": "MCI", "dementia": "Dementia"})
    return Manifest(
        NAME,
        source.list_media_files(),
        [_normalize_row(row) for row in rows],
        task="cookie-theft",
        classes=["Control", "MCI", "Dementia"],
        parse_path=_parse_path,
    )


def _parse_path(path: str) -> dict[str, str]:
    speaker, separator, _ = get_stem(path).partition("__")
    return {"speaker": speaker} if separator else {}


def _normalize_row(row: Row) -> Row:
    cells = row.cells | {"file": row.cells["file"] and row.cells["file"] + "__CTD"}
    if cells.get("split", "").lower() == "dev":
        cells["split"] = "test"
    return replace(row, cells=cells)
