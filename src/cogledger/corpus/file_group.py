"""The files and table rows of one recording."""

from dataclasses import dataclass, field

from cogledger.corpus.cells import MISSING_VALUES
from cogledger.corpus.files import (
    TABLE_SUFFIXES,
    get_file_kind,
    get_suffix,
    has_matching_directories,
)
from cogledger.corpus.tables import Row
from cogledger.corpus.transcripts.roles import normalize_name


@dataclass
class FileGroup:
    """The files and table rows that have one recording key."""

    files: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)

    def select_files(self, kind: str) -> list[str]:
        """Return the files of `kind`. A document or a table counts as a "transcript"."""
        kinds = (kind, "document", None) if kind == "transcript" else (kind,)
        return [file for file in self.files if get_file_kind(file) in kinds]

    def get_file(self, kind: str) -> str | None:
        """Return the first file of `kind`, or None."""
        return next(iter(self.select_files(kind)), None)

    def get_main_file(self) -> str:
        """Return the file that identifies the recording in messages."""
        return self.get_file("transcript") or self.get_file("audio") or self.files[0]

    def get_participant(self) -> str | None:
        """Return the first `participant` cell that has a value, or None."""
        return next(iter(self.list_participants()), None)

    def list_participants(self) -> list[str]:
        """Return the distinct names in the rows' `participant` cells."""
        cells = (row.cells.get("participant", "") for row in self.rows)
        names = {normalize_name(c): c for c in cells if c.casefold() not in MISSING_VALUES}
        return list(names.values())

    def resolve_reference(self, reference: str) -> list[str]:
        """Return the files that match the kind and directories, if any, of a `file` cell."""
        kind, suffix = get_file_kind(reference), get_suffix(reference)

        def matches_kind(file: str) -> bool:
            file_kind = get_file_kind(file)
            if kind == "document" or (suffix in TABLE_SUFFIXES and file_kind is None):
                return get_suffix(file) == suffix
            return file_kind != "turns" and kind in (None, file_kind)

        return [f for f in self.files if matches_kind(f) and has_matching_directories(reference, f)]
