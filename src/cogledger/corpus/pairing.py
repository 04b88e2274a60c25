"""Grouping files and table rows by recording, and applying the user's exclusion tables."""

from collections import defaultdict

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.file_group import FileGroup
from cogledger.corpus.files import (
    CorpusFileError,
    get_file_kind,
    get_recording_key,
    get_stem,
    get_suffix,
    has_matching_directories,
    is_primary_file,
    normalize_path,
)
from cogledger.corpus.selection import find_rejection, select_files
from cogledger.corpus.source import EXCLUSION_TABLE, CorpusSource, Manifest
from cogledger.corpus.tables import Row


def pair_files_and_rows(source: CorpusSource, manifest: Manifest) -> list[FileGroup]:
    """Return the groups with at most one file of each kind. Report the others."""
    groups: dict[str, FileGroup] = defaultdict(FileGroup)
    for file in _list_candidate_files(source, manifest):
        groups[get_recording_key(file)].files.append(file)
    excluded_groups = _apply_exclusions(source, manifest, groups)

    for row in manifest.rows:
        reference = row.cells["file"]
        key = get_recording_key(reference)
        group, excluded = groups.get(key, FileGroup()), excluded_groups.get(key)
        if group.resolve_reference(reference):
            group.rows.append(row)
        elif not reference:
            message = f"Line {row.line} has an empty `file` cell."
            source.report_problem("error", row.table, message, "Enter the file name.")
        elif excluded is None or (group.files and not excluded.resolve_reference(reference)):
            hint = f" (same stem: {format_truncated_list(group.files)})" if group.files else ""
            source.report_problem(
                "error",
                row.table,
                f"Line {row.line} names {reference}, which is not in the corpus{hint}.",
                f"Add the file, correct the name, or list it in {EXCLUSION_TABLE}.",
            )
            group.rows.append(row)  # Prevents a second problem about the group's missing row.
    _remove_unread_files(source, list(groups.values()))
    return [group for group in groups.values() if group.files and _check_unique_stem(source, group)]


def _list_candidate_files(source: CorpusSource, manifest: Manifest) -> list[str]:
    """Return the files that may belong to a recording. A built-in layout defines its formats."""
    references = {
        (get_recording_key(r.cells["file"]), get_suffix(r.cells["file"])) for r in manifest.rows
    }
    keys = {key for key, _ in references}

    def is_candidate(file: str) -> bool:
        is_defined = is_primary_file(file) or get_file_kind(file) == "turns"
        if is_defined or (get_recording_key(file), get_suffix(file)) in references:
            return True
        if manifest.layout != "table" or get_suffix(file) == ".csv":
            return False
        return get_suffix(file) != ".tsv" or get_recording_key(file) in keys

    source.ignored_files += [file for file in manifest.files if not is_candidate(file)]
    tables = [file for file in source.files if get_suffix(file) in (".csv", ".tsv")]
    return list(filter(is_candidate, [*manifest.files, *tables]))


def _remove_unread_files(source: CorpusSource, groups: list[FileGroup]) -> None:
    """Keep each recording's transcript, audio and RTTM file, and note the other files."""
    unlisted = []
    for group in groups:
        if not (group.rows or any(map(is_primary_file, group.files))):
            unlisted.append(group)
        elif (
            not all(map(is_primary_file, group.files)) or len(group.select_files("transcript")) > 1
        ):
            select_files(source, group)
    # A file without a row is a recording only if the table lists others in the same format.
    suffixes = {get_suffix(row.cells["file"]) for group in groups for row in group.rows}
    suffixes |= {get_suffix(g.files[0]) for g in groups if g.rows and len(g.files) == 1}
    for group in unlisted:
        files = [file for file in group.files if get_suffix(file) in suffixes - {".rttm"}]
        is_recording = files and (
            get_file_kind(files[0]) == "audio"
            or not find_rejection(source, files[0], source.settings.participant)
        )
        if not is_recording:
            source.ignored_files += group.files
        group.files = files[:1] if is_recording else []
    source.report_ignored_files()


def _check_unique_stem(source: CorpusSource, group: FileGroup) -> bool:
    """Return whether `group` has at most one file of each kind. Report an error if not."""
    for files in map(group.select_files, ("transcript", "audio", "turns")):
        if len(files) > 1:
            duplicates = format_truncated_list(files[1:])
            source.report_problem(
                "error",
                files[0],
                f"The stem {get_stem(files[0])} is also used by {duplicates}.",
                f"Rename one file, or list its path in {EXCLUSION_TABLE}.",
            )
            return False
    return True


def _read_exclusion_rows(source: CorpusSource) -> list[Row]:
    rows: list[Row] = []
    for table in source.exclusion_tables:
        try:
            if (source.directory / table).lstat().st_size:
                rows += source.read_table(table, {"file": "file", "reason": "reason"}).rows
        except CorpusFileError as error:
            source.report_file_error(table, error)
    return sorted(rows, key=lambda row: sorted(row.cells.items()))


def _apply_exclusions(
    source: CorpusSource, manifest: Manifest, groups: dict[str, FileGroup]
) -> dict[str, FileGroup]:
    """Remove the files in the exclusion tables from `groups`, and return them by recording key."""
    excluded_groups: dict[str, FileGroup] = defaultdict(FileGroup)
    rows = _read_exclusion_rows(source)
    if not rows:
        return excluded_groups
    row_keys = {get_recording_key(row.cells["file"]) for row in manifest.rows}
    answer_files = {
        normalize_path(file): file
        for row in manifest.rows
        if (file := row.cells.get("written_file"))
    }
    existing_paths = {normalize_path(file) for file in source.all_files}
    for row in rows:
        reference, reason = row.cells["file"], row.cells.get("reason") or f"listed in {row.table}"
        if answer_file := answer_files.get(normalize_path(reference)):
            source.exclude_files([answer_file], reason)
            continue
        key = get_recording_key(reference)
        group = groups.get(key, FileGroup())
        files = _resolve_exclusion(group, reference)
        if not files and key not in excluded_groups:
            if normalize_path(reference) in existing_paths and key not in row_keys:
                continue  # The file exists, but is not a recording.
            if group.files or not reference or key not in row_keys:
                # A misspelled name would retain a recording that the user intends to exclude.
                source.report_problem(
                    "bias",
                    row.table,
                    f"Line {row.line} names {reference}, which is not in the corpus."
                    if reference
                    else f"Line {row.line} has an empty `file` cell.",
                    "Correct or remove the line.",
                )
                continue
            files = [reference]  # The file has a row in the label table, but does not exist.
        excluded_groups[key].files += files
        group.files = [file for file in group.files if file not in files]
        source.record_exclusions(files, reason)
    return excluded_groups


def _resolve_exclusion(group: FileGroup, reference: str) -> list[str]:
    """Return the whole group, unless `reference` selects among several files of one kind."""
    candidates = [file for file in group.files if has_matching_directories(reference, file)]
    matches = [file for file in candidates if normalize_path(file) == normalize_path(reference)]
    matches = matches or [file for file in candidates if get_suffix(file) == get_suffix(reference)]
    if is_primary_file(reference):
        kind = get_file_kind(reference)
        rivals = [f for f in group.files if is_primary_file(f) and get_file_kind(f) == kind]
    else:  # Another format of the same recording must not replace the excluded file.
        rivals = [file for file in group.files if get_suffix(file) == get_suffix(reference)]
    if matches and len(matches) < len(rivals):
        return matches
    return group.files if candidates else []
