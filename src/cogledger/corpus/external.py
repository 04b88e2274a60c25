"""External corpora: each is read like the study's own, under ids that no other corpus has."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from cogledger.core.errors import UserError, format_suggestion
from cogledger.corpus.duplicates import find_duplicate_audio, find_duplicate_texts
from cogledger.corpus.model import Corpus, Problem, Recording
from cogledger.corpus.read import read_corpus
from cogledger.corpus.source import DOCUMENTATION_PATH
from cogledger.corpus.tables import normalize_heading
from cogledger.study.schemas.corpus import EXTERNAL_DIRECTORY, format_external_id
from cogledger.study.settings.corpus import CorpusParams, ExternalParams
from cogledger.study.settings.section import NAME_PATTERN

SHARED_REMEDY = (
    "An external corpus must have other speakers: list that speaker's files in its exclude.csv."
)


def list_external_directories(study_root: Path) -> dict[str, Path]:
    """Return the study's external corpora by name. Raises UserError for a stray file."""
    directories = {}
    for path in sorted((study_root / EXTERNAL_DIRECTORY).glob("[!.]*")):
        if path.is_dir():
            directories[path.name] = path
        elif not DOCUMENTATION_PATH.fullmatch(path.name) and path.name != "Thumbs.db":
            raise UserError(
                f"{EXTERNAL_DIRECTORY}/{path.name} belongs to no external corpus. "
                f"Give each corpus its own directory, {EXTERNAL_DIRECTORY}/NAME."
            )
    return directories


def read_external_corpora(
    directories: Mapping[str, Path],
    own_directory: Path,
    settings: CorpusParams,
    overrides: Mapping[str, ExternalParams],
) -> dict[str, Corpus]:
    """Return each corpus by name. Its recordings' paths are relative to `own_directory`.

    Args:
        directories: Each corpus's directory, by name.
        own_directory: The directory of the study's own corpus.
        settings: The `corpus` section of params.yaml.
        overrides: The `external` section of params.yaml.

    Raises:
        UserError: A name is invalid, `overrides` names no corpus, or a corpus cannot be read.
    """
    for name in overrides.keys() - directories.keys():
        raise UserError(
            f"params.yaml: external names {name}, but there is no such external corpus. "
            + (format_suggestion(name, directories) or "Add it, or remove the setting.")
        )
    corpora = {}
    for name, directory in directories.items():
        if not re.fullmatch(NAME_PATTERN, name):
            raise UserError(
                f"The external corpus {name!r} has an invalid name. Rename its directory, with "
                "letters, digits, `-` and `_` only."
            )
        override = overrides.get(name, ExternalParams())
        own_values = override.model_dump(exclude={"labels"}, exclude_none=True)
        own_values.setdefault("columns", _select_shared_columns(settings.columns))
        try:
            corpus = read_corpus(
                directory,
                settings=CorpusParams(**settings.model_dump() | own_values),
                is_external=True,
            )
        except UserError as error:
            raise UserError(f"The external corpus {name}: {error}") from None
        prefix = Path(os.path.relpath(directory.resolve(), own_directory.resolve())).as_posix()
        corpora[name] = replace(
            corpus,
            recordings=[_rename_recording(r, name, prefix) for r in corpus.recordings],
            problems=[
                replace(
                    problem,
                    file=f"{name}/{problem.file}".rstrip("/"),
                    remedy=problem.remedy.replace("corpus.columns", f"external.{name}.columns"),
                )
                for problem in corpus.problems
            ],
        )
    return corpora


def find_shared_speakers(
    own: Corpus, external: Iterable[Corpus], own_directory: Path
) -> list[Problem]:
    """Return a problem for each recording that is in two corpora, and for each id that is."""
    corpora, problems = [own, *external], []
    own_ids = {value for r in own.recordings for value in (r.speaker, r.recording)}
    for corpus in corpora[1:]:
        for recording in corpus.recordings:
            if shared_ids := own_ids & {recording.speaker, recording.recording}:
                message = f"The study's own corpus has the ID {min(shared_ids)} too."
                problems.append(Problem("error", recording.file, message, "Rename this corpus."))
    if len(corpora) > 1:
        recordings = [r for corpus in corpora for r in corpus.recordings]
        indices = {r.speaker: i for i, corpus in enumerate(corpora) for r in corpus.recordings}

        def is_shared(first: Recording, second: Recording) -> bool:
            return indices[first.speaker] != indices[second.speaker]

        duplicates = [
            *find_duplicate_texts(recordings, is_shared),
            *find_duplicate_audio(own_directory, recordings, is_shared),
        ]
        problems += [
            replace(p, remedy=SHARED_REMEDY) if p.severity == "bias" else p for p in duplicates
        ]
    return problems


def _select_shared_columns(columns: dict[str, str]) -> dict[str, str]:
    """Omit the statement that each file is one speaker, which holds only for the study's corpus."""
    file_headings = {"file", "filename", normalize_heading(columns.get("file", "file"))}
    return {
        name: heading
        for name, heading in columns.items()
        if name != "speaker" or normalize_heading(heading) not in file_headings
    }


def _rename_recording(recording: Recording, corpus_name: str, path_prefix: str) -> Recording:
    return replace(
        recording,
        speaker=format_external_id(corpus_name, recording.speaker),
        recording=format_external_id(corpus_name, recording.recording),
        transcript=recording.transcript and f"{path_prefix}/{recording.transcript}",
        audio=recording.audio and f"{path_prefix}/{recording.audio}",
    )
