"""Applying a built-in layout's rules to a label table that replaces its labels."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import copy
from dataclasses import replace

from cogledger.corpus.files import (
    CorpusFileError,
    get_file_kind,
    get_recording_key,
    has_matching_directories,
)
from cogledger.corpus.source import CorpusSource, Manifest

IMPLIED_COLUMNS = ("speaker", "visit", "split")


def apply_layout(
    source: CorpusSource,
    manifest: Manifest,
    name: str,
    read_manifest: Callable[[CorpusSource], Manifest],
) -> Manifest:
    """Return the table's `manifest` with the layout's task, segments and implied columns.

    Args:
        source: Its `files` lose those that the layout consumes or excludes.
        manifest: The manifest of the label table, which takes precedence.
        name: The layout's name.
        read_manifest: The layout's reader.
    """
    trial = copy(source)
    trial.label_table, trial.problems, trial.excluded, trial.encodings = None, [], [], {}
    built_in = read_manifest(trial)
    absent_columns = [c for c in IMPLIED_COLUMNS if c not in manifest.rows[0].cells]
    listed_cells = {get_recording_key(row.cells["file"]): row.cells for row in built_in.rows}

    def parse_path(path: str) -> dict[str, str]:
        cells = built_in.parse_path(path) | listed_cells.get(get_recording_key(path), {})
        return {c: cells[c] for c in absent_columns if cells.get(c)} | manifest.parse_path(path)

    files, is_other_task = _select_files(source, manifest, built_in.files)
    reasons = {exclusion.file: exclusion.reason for exclusion in trial.excluded}
    if is_other_task:
        reasons |= dict.fromkeys(built_in.files, "not the task that the label table lists")
    for file in set(manifest.files) - files:
        if file in reasons:
            source.record_exclusions([file], reasons[file])
    remaining = files | set(trial.files) - {*built_in.files, *built_in.segment_tables.values()}
    source.files = [file for file in source.files if file in remaining]

    implied = {column for file in files for column in parse_path(file)}
    if "split" in absent_columns and "split" not in implied:
        source.problems += trial.problems  # The table that has the split may be unreadable.
    if implied:
        source.report_problem(
            "note",
            source.label_table or "",
            f"The {name} layout supplies what the table lacks: "
            f"{', '.join(column for column in IMPLIED_COLUMNS if column in implied)}.",
            "To replace one, add a column of that name.",
        )
    is_same_task = files <= set(built_in.files) or not (files & reasons.keys())
    return replace(
        manifest,
        files=[file for file in manifest.files if file in files],
        task=manifest.task or (built_in.task if is_same_task else None),
        parse_path=parse_path,
        segment_tables=built_in.segment_tables | manifest.segment_tables,
    )


def _select_files(
    source: CorpusSource, manifest: Manifest, default_files: list[str]
) -> tuple[set[str], bool]:
    """Return the files to read, and whether the table lists only files that the layout omits."""
    defaults = _index_files(default_files)
    omitted = _index_files(set(manifest.files) - set(default_files))
    requested, lists_default = set(), False
    for row in manifest.rows:
        if _resolve_reference(row.cells["file"], defaults):
            lists_default = True
        else:
            requested |= _resolve_reference(row.cells["file"], omitted)
    is_other_task = bool(requested) and not lists_default
    files = requested if is_other_task else requested | set(default_files)
    # A file that an exclusion table names must stay until that is applied.
    for reference in _list_exclusions(source):
        if not _resolve_reference(reference, defaults):
            files |= _resolve_reference(reference, omitted)
        elif is_other_task and not _resolve_reference(reference, omitted) & requested:
            files |= _resolve_reference(reference, defaults)
    return files, is_other_task


def _index_files(files: Iterable[str]) -> dict[str, list[str]]:
    files_by_key = defaultdict(list)
    for file in files:
        files_by_key[get_recording_key(file)].append(file)
    return files_by_key


def _resolve_reference(reference: str, files_by_key: dict[str, list[str]]) -> set[str]:
    """Return the files that a `file` cell names, and their partners in a parallel tree."""
    files = files_by_key.get(get_recording_key(reference), [])
    named = {file for file in files if has_matching_directories(reference, file)}
    kinds, parents = set(map(get_file_kind, named)), [file.split("/")[-2:-1] for file in named]
    return named | {
        file
        for file in files
        if get_file_kind(file) not in kinds and file.split("/")[-2:-1] in parents
    }


def _list_exclusions(source: CorpusSource) -> list[str]:
    references = []
    for table in source.exclusion_tables:
        with suppress(CorpusFileError):  # The pairing reports it.
            references += [r.cells["file"] for r in source.read_table(table, {"file": "file"}).rows]
    return references
