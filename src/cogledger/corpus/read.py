"""Reading a corpus of any layout, and copying it into a study."""

import re
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import get_args

from cogledger.core.errors import UserError, format_truncated_list
from cogledger.corpus.cells import normalize_label
from cogledger.corpus.checks import check_recordings, check_transcript_coverage, group_recordings
from cogledger.corpus.duplicates import find_duplicate_audio, find_duplicate_texts
from cogledger.corpus.files import TABLE_SUFFIXES
from cogledger.corpus.layouts.detection import read_layout
from cogledger.corpus.missing_codes import find_missing_value_codes
from cogledger.corpus.model import Corpus, Recording, Severity
from cogledger.corpus.pairing import pair_files_and_rows
from cogledger.corpus.participants import check_participant_names
from cogledger.corpus.recordings import read_recording
from cogledger.corpus.repeat_visits import check_missing_speakers
from cogledger.corpus.sex_codes import resolve_sex_codes
from cogledger.corpus.source import CorpusSource
from cogledger.corpus.time_marks import check_time_marks
from cogledger.corpus.transcripts.chat_gems import WHOLE_FILE
from cogledger.study.settings.corpus import CorpusParams

DEFAULT_SETTINGS = CorpusParams()
SEVERITY_ORDER = get_args(Severity)


def read_corpus(
    directory: Path,
    labels: Path | None = None,
    settings: CorpusParams = DEFAULT_SETTINGS,
    is_external: bool = False,
    reads_audio: bool = True,
) -> Corpus:
    """Return the valid recordings, sorted by speaker and visit, and all problems. Writes nothing.

    Args:
        directory: The root directory of the corpus.
        labels: A label table that replaces the one in `directory`.
        settings: The `corpus` section of params.yaml.
        is_external: Whether the label table may lack the columns that `settings` names.
        reads_audio: Whether incomplete time marks would bias a run.

    Raises:
        UserError: `directory` or the label table is unreadable, or the layout is not recognized.
            Errors in individual files and rows are returned in `Corpus.problems`.
    """
    source = CorpusSource(directory, labels, settings, is_external)
    manifest = read_layout(source)
    if settings.confounders and manifest.layout != "table" and not is_external:
        raise UserError(
            f"corpus.confounders names columns, but the {manifest.layout} layout has no table of "
            "them. Add a labels.csv with a `file` column, or empty the setting."
        )
    manifest.rows = resolve_sex_codes(source, manifest.rows)
    groups = pair_files_and_rows(source, manifest)
    rows = [row for group in groups for row in group.rows]
    source.problems += find_missing_value_codes(rows, manifest.scale)
    recordings = [r for group in groups if (r := read_recording(source, manifest, group))]
    check_participant_names(source)
    _check_implicit_gems(source)
    recordings.sort(key=lambda r: [*map(_get_natural_sort_key, (r.speaker, r.visit, r.recording))])
    recordings = _unify_label_spellings(source, recordings)
    source.problems += check_recordings(recordings, first_visit_only=settings.visits == "first")
    is_participant_used = any(x.is_cell and x.is_match for x in source.participant_lookups)
    source.problems += check_missing_speakers(recordings, manifest, is_participant_used)
    recordings = _propagate_visit_targets(recordings)
    if settings.visits == "first":
        recordings = _keep_first_visits(source, recordings)
    source.problems += check_transcript_coverage(recordings, settings.transcripts)
    source.problems += check_time_marks(recordings, reads_audio)
    source.problems += find_duplicate_texts(recordings)
    source.problems += find_duplicate_audio(directory, recordings)
    if not recordings and not any(problem.severity == "error" for problem in source.problems):
        reasons = format_truncated_list(sorted({exclusion.reason for exclusion in source.excluded}))
        message = f"Every recording is excluded ({reasons})."
        source.report_problem("error", "", message, "Add recordings.")
    return Corpus(
        layout=manifest.layout,
        recordings=recordings,
        excluded=sorted(source.excluded, key=lambda exclusion: exclusion.file),
        problems=sorted(
            set(source.problems),
            key=lambda p: (
                SEVERITY_ORDER.index(p.severity),
                p.file,
                _get_natural_sort_key(p.message),
            ),
        ),
        scale=manifest.scale,
        task=manifest.task,
        classes=_filter_classes(manifest.classes or [], {r.label for r in recordings}),
        synthetic=source.synthetic,
        encodings=dict(sorted(source.encodings.items())),
    )


def copy_corpus(directory: Path, labels: Path | None, output_directory: Path) -> None:
    """Copy the corpus as writable regular files. `labels` replaces the directory's label table.

    Raises:
        UserError: `directory` cannot be listed, or a file cannot be copied.
    """
    source = CorpusSource(directory, labels, DEFAULT_SETTINGS)
    paths = {file: directory / file for file in sorted(source.all_files)}
    if labels:
        paths = {file: path for file, path in paths.items() if file not in source.label_tables}
        suffix = labels.suffix.lower()
        paths["labels" + (suffix if suffix in TABLE_SUFFIXES else ".csv")] = labels
    for file, path in paths.items():
        # Broken links are skipped. read_corpus reports those that a recording needs.
        if path.is_file():
            try:
                (output_directory / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, output_directory / file)
            except OSError as error:
                raise UserError(f"{path} cannot be copied: {error.strerror or error}.") from None


def _check_implicit_gems(source: CorpusSource) -> None:
    """Report CHAT files that each hold one task, but not the same one."""
    if len(source.implicit_gems) > 1:
        gems = format_truncated_list(
            f"{gem} ({file})" for gem, file in source.implicit_gems.items()
        )
        source.report_problem(
            "error",
            "",
            f"The files hold different gems: {gems}.",
            "Set corpus.gem to the task to read and exclude the other files, or set it to "
            f"{WHOLE_FILE} to mix the tasks.",
        )


def _get_natural_sort_key(name: str) -> tuple[list[str], str]:
    """Return a key that compares digit sequences numerically: visit 2 precedes visit 10."""
    parts = re.split(r"(\d+)", name.casefold())
    return [part.zfill(20) if index % 2 else part for index, part in enumerate(parts)], name


def _unify_label_spellings(source: CorpusSource, recordings: list[Recording]) -> list[Recording]:
    """Replace variants such as `control` and `Control`, or `1` and `1.0`, by the most frequent."""
    counts = Counter(r.label for r in recordings if r.label)
    replacements: dict[str, str] = {}
    canonical_labels: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        replacements[label] = canonical_labels.setdefault(normalize_label(label), label)
        if replacements[label] != label:
            message = f"The label `{label}` is read as `{replacements[label]}`."
            source.report_problem("note", "", message, "If they are two classes, rename one.")
    changes = {old: new for old, new in replacements.items() if old != new}
    return [replace(r, label=changes[r.label]) if r.label in changes else r for r in recordings]


def _propagate_visit_targets(recordings: list[Recording]) -> list[Recording]:
    """Fill each missing label and score from another recording of the same visit."""
    filled = []
    for visit_recordings in group_recordings(recordings, lambda r: (r.speaker, r.visit)).values():
        label = next((r.label for r in visit_recordings if r.label is not None), None)
        score = next((r.score for r in visit_recordings if r.score is not None), None)
        filled += [
            r
            if (r.label, r.score) == (label, score)
            else replace(r, label=r.label or label, score=score if r.score is None else r.score)
            for r in visit_recordings
        ]
    return filled


def _keep_first_visits(source: CorpusSource, recordings: list[Recording]) -> list[Recording]:
    first_visits = {r.speaker: r.visit for r in reversed(recordings)}
    later_files = [
        file
        for r in recordings
        for file in (r.transcript, r.audio)
        if file and r.visit != first_visits[r.speaker]
    ]
    source.record_exclusions(later_files, "later visit (corpus.visits is first)")
    return [r for r in recordings if r.visit == first_visits[r.speaker]]


def _filter_classes(
    classes: list[str | list[str]], labels: set[str | None]
) -> list[str | list[str]] | None:
    """Return `classes` restricted to `labels`, or None if fewer than two classes remain."""
    groups = [[entry] if isinstance(entry, str) else entry for entry in classes]
    groups = [kept for group in groups if (kept := [label for label in group if label in labels])]
    return [group[0] if len(group) == 1 else group for group in groups] if len(groups) > 1 else None
