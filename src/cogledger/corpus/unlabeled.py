"""Reading individual transcript and audio files, without a label table, for prediction."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cogledger.core.errors import UserError, format_truncated_list
from cogledger.corpus.context import ReadContext
from cogledger.corpus.file_group import FileGroup
from cogledger.corpus.files import (
    DOCUMENT_SUFFIXES,
    TRANSCRIPT_SUFFIXES,
    get_file_kind,
    get_recording_key,
    get_suffix,
)
from cogledger.corpus.model import Corpus
from cogledger.corpus.recordings import create_recording, read_media
from cogledger.corpus.selection import select_files
from cogledger.corpus.summary import format_problems
from cogledger.study.settings.corpus import CorpusParams


def read_files(files: Sequence[Path], settings: CorpusParams) -> Corpus:
    """Return a corpus with one recording for each stem in `files`, in order of first occurrence.

    A recording's `speaker` is its `get_recording_key`, its `visit` and `recording` are the stem,
    and its `transcript` and `audio` are the paths as given. `problems` contains only notes.

    Args:
        files: Transcripts, audio files and RTTM files. A repeated path is read once. An RTTM file
            beside an audio file applies without being listed.
        settings: Only `participant`, `gem`, `encoding` and `language` apply. `participant` applies
            to the files that have that name. `language` overrides the language in CHAT headers.

    Raises:
        UserError: A path is not a readable transcript or audio file, two files of one kind have
            the same stem, or a recording has no participant speech.
    """
    context = ReadContext(Path(), settings)
    recordings = []
    for key, group in _group_files(context, files).items():
        if recording := create_recording(context, group, read_media(context, group)):
            recordings.append(replace(recording, speaker=key))
    messages = [f"{exclusion.file}: {exclusion.reason}." for exclusion in context.excluded]
    if errors := [problem for problem in context.problems if problem.severity == "error"]:
        messages.append(format_problems(errors))
    if messages:
        raise UserError("\n".join(messages))
    return Corpus("files", recordings, problems=context.problems, encodings=context.encodings)


def _group_files(context: ReadContext, files: Sequence[Path]) -> dict[str, FileGroup]:
    """Return the files by recording key, with at most one of each kind."""
    groups: dict[str, FileGroup] = defaultdict(FileGroup)
    for path in dict.fromkeys(files):
        is_supported = get_file_kind(path.name) or get_suffix(path.name) in (".csv", ".tsv")
        if not (path.is_file() and is_supported):
            reason = "is neither audio nor a transcript" if path.is_file() else "is not a file"
            suffixes = ", ".join([*sorted(TRANSCRIPT_SUFFIXES), *DOCUMENT_SUFFIXES])
            raise UserError(f"{path} {reason}. Pass audio files, or transcripts ({suffixes}).")
        groups[get_recording_key(path.name)].files.append(str(path))
    for group in groups.values():
        if (audio := group.get_file("audio")) and not group.get_file("turns"):
            group.files += _find_rttm_files(Path(audio))
        if not (audio or group.get_file("transcript")):
            raise UserError(f"{group.files[0]} has only speaker turns. Pass its audio file too.")
        select_files(context, group)
        for kind, name in (("transcript", "transcript"), ("audio", "audio"), ("turns", "RTTM")):
            if len(duplicates := group.select_files(kind)) > 1:
                raise UserError(
                    f"Two {name} files have the same stem: {format_truncated_list(duplicates)}. "
                    "Rename one, or pass them in separate calls."
                )
    context.report_ignored_files()
    return groups


def _find_rttm_files(audio: Path) -> list[str]:
    """Return the RTTM files beside `audio` that have its stem."""
    key = get_recording_key(audio.name)
    paths = audio.parent.glob("*.rttm", case_sensitive=False)
    return sorted(str(path) for path in paths if get_recording_key(path.name) == key)
