"""Listing, classifying and comparing the paths in a corpus directory."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from cogledger.core.errors import UserError

TRANSCRIPT_SUFFIXES = {".cha", ".txt"}
# These may be transcripts or something else. The formats with more information come first.
DOCUMENT_SUFFIXES = (".eaf", ".textgrid", ".json", ".vtt", ".srt", ".sbv", ".slt", ".docx")
VIDEO_SUFFIXES = {".mp4", ".mov", ".webm", ".mkv"}
AUDIO_SUFFIXES = {".wav", ".mp3", ".flac", ".m4a", ".ogg", ".opus", ".aac", ".aif", ".aiff"}
AUDIO_SUFFIXES |= {".wma", ".sph", *VIDEO_SUFFIXES}
PRIMARY_SUFFIXES = TRANSCRIPT_SUFFIXES | AUDIO_SUFFIXES
VIDEO_SUFFIXES |= {".avi", ".m4v", ".mpg", ".mpeg", ".mts", ".m2ts", ".ts", ".wmv", ".asf", ".flv"}
VIDEO_SUFFIXES |= {".ogv", ".3gp", ".3gpp", ".3g2", ".vob", ".mxf", ".qt", ".f4v", ".rm"}
AUDIO_SUFFIXES |= {".oga", ".spx", ".weba", ".mka", ".m4b", ".m4r", ".3ga", ".amr", ".awb", ".gsm"}
AUDIO_SUFFIXES |= {".caf", ".aifc", ".au", ".snd", ".wave", ".w64", ".rf64", ".bwf", ".nist", ".ra"}
AUDIO_SUFFIXES |= {".mp2", ".mpga", ".mpa", ".ac3", ".eac3", ".adts", ".wv", ".ape", ".tta", ".voc"}
AUDIO_SUFFIXES |= {".dss", ".qcp", ".shn", ".nsp", *VIDEO_SUFFIXES}
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".sav", ".zsav", ".dta")

# Hidden files include ._*, .DS_Store, .git and .dvc. ~$* is a Microsoft Office lock file.
IGNORED_NAME = re.compile(r"\..*|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini|Icon\r|.*\.dvc", re.I)
FILE_KINDS = {
    **dict.fromkeys(TRANSCRIPT_SUFFIXES, "transcript"),
    **dict.fromkeys(DOCUMENT_SUFFIXES, "document"),
    **dict.fromkeys(AUDIO_SUFFIXES, "audio"),
    ".rttm": "turns",
}


class CorpusFileError(UserError):
    """A file is invalid. `message` omits the file name, which the caller prepends."""

    def __init__(self, message: str, remedy: str) -> None:
        super().__init__(f"{message} {remedy}")
        self.message, self.remedy = message, remedy


def list_files(directory: Path) -> list[str]:
    """Return the sorted POSIX paths under `directory`, relative to it, except `IGNORED_NAME`.

    Raises:
        UserError: `directory` cannot be listed, or a file name cannot be decoded.
    """
    if not directory.is_dir():
        reason = "is a file" if directory.exists() else "does not exist"
        raise UserError(f"{directory} {reason}. Pass the directory of the extracted corpus.")
    try:
        return sorted(_walk_directory(directory.resolve(), "", frozenset()))
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}. Check its permissions.") from None


def _walk_directory(directory: Path, prefix: str, ancestors: frozenset[Path]) -> Iterator[str]:
    if directory in ancestors:  # a symlink cycle
        return
    for entry in list(os.scandir(directory)):
        if IGNORED_NAME.fullmatch(entry.name):
            continue
        path = prefix + entry.name
        if re.search("[\udc80-\udcff]", entry.name):
            raise UserError(
                f"The file name {path!a} is not valid in the file system encoding. "
                "Rename the file, or extract the archive again with its encoding specified."
            )
        if entry.is_dir():
            yield from _walk_directory(Path(entry).resolve(), f"{path}/", ancestors | {directory})
        else:
            yield path


def get_suffix(path: str) -> str:
    """Return the lowercase suffix with its dot, or "" if `path` has no dot."""
    return "." + path.rpartition(".")[2].lower() if "." in path else ""


def get_file_kind(path: str) -> str | None:
    """Return "transcript", "document", "audio", "turns" or None, according to the suffix."""
    return FILE_KINDS.get(get_suffix(path))


def is_primary_file(path: str) -> bool:
    """Return whether `path` is a recording by its suffix alone. Others may be stray files."""
    return get_suffix(path) in PRIMARY_SUFFIXES


def get_stem(path: str) -> str:
    """Return the file name without supported suffixes: `p.01` for `p.01.wav.txt`."""
    name = unicodedata.normalize("NFC", path).replace("\\", "/").rpartition("/")[2]
    if get_suffix(name) in TABLE_SUFFIXES:
        name = name.rpartition(".")[0]
    while get_file_kind(name):
        name = name.rpartition(".")[0]
    return name


def normalize_path(path: str) -> str:
    """Return `path` in NFC, case-folded, with forward slashes and no leading `./`."""
    return unicodedata.normalize("NFC", path).replace("\\", "/").removeprefix("./").casefold()


def get_recording_key(path: str) -> str:
    """Return the case-folded stem, which joins a transcript, its audio and their table rows."""
    return get_stem(path).casefold()


def has_matching_directories(reference: str, path: str) -> bool:
    """Return whether the parent directories of both paths are equal, as far as both have any.

    `reference` comes from a table cell, and may be an absolute path or a bare file name.
    """
    actual, expected = (normalize_path(value).split("/")[-2::-1] for value in (path, reference))
    return all(a == b for a, b in zip(actual, expected, strict=False))


def check_readable_file(path: Path, max_size_mb: int) -> None:
    """Raise `CorpusFileError` unless `path` is a readable regular file within `max_size_mb`."""
    if not path.is_file():
        raise CorpusFileError(
            "The path is a broken link or not a regular file.", "Replace it with a regular file."
        )
    if not os.access(path, os.R_OK):
        raise CorpusFileError("Read permission is denied.", "Check the file's permissions.")
    if (size_mb := path.stat().st_size / 1e6) > max_size_mb:
        raise CorpusFileError(
            f"The file is too large: size {size_mb:,.0f} MB, limit {max_size_mb:,} MB.",
            "Check that it is the intended file, or split it.",
        )
