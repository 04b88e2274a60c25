"""The input and the output of a layout reader."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cogledger.core.errors import UserError
from cogledger.corpus.context import ReadContext
from cogledger.corpus.files import TABLE_SUFFIXES, get_file_kind, list_files, normalize_path
from cogledger.corpus.model import SYNTHETIC_MARKER, Scale
from cogledger.corpus.tables import ColumnMap, Row, Table, read_table
from cogledger.study.settings.corpus import CorpusParams

LABEL_TABLE_NAMES = [f"labels{suffix}" for suffix in TABLE_SUFFIXES]
EXCLUSION_TABLE = "exclude.csv"
EXCLUSION_TABLE_NAMES = [f"exclude{suffix}" for suffix in TABLE_SUFFIXES]
EXCLUSION_LIST_PATH = re.compile(
    r"(.*/)?exclu(de|ded|sions?)(\.(csv|tsv|txt|xlsx?|ods|numbers|z?sav|dta))*", re.I
)
DOCUMENTATION_PATH = re.compile(r"(.*/)?0*(read_?me|licen[cs]e|copying)([-_. ][^/]*)?", re.I)


@dataclass
class Manifest:
    """The media files and metadata rows that a layout reader found. Each row has a `file` cell."""

    layout: str
    files: list[str]
    rows: list[Row]
    scale: Scale = "mmse"
    task: str | None = None
    classes: list[str | list[str]] | None = None
    # Returns the cells that a file's path implies. A file in the test split needs no other row.
    parse_path: Callable[[str], dict[str, str]] = lambda path: {}
    # Field of the participant's @ID header -> column. If set, CHAT files need no row.
    header_columns: dict[str, str] = field(default_factory=dict)
    segment_tables: dict[str, str] = field(default_factory=dict)  # recording key -> path
    # The label table, if it has no `speaker` column.
    speakerless_table: Table | None = None


class CorpusSource(ReadContext):
    """A corpus directory that is being read.

    Attributes:
        all_files: Every file in the directory.
        files: The files that are not excluded and not yet identified as metadata.
        label_table: The label table's name in messages, or None if there is none.
        label_tables: The label tables in the directory, whether or not they are read.
        is_external: Whether the settings are another corpus's, whose columns this one may lack.
    """

    def __init__(
        self,
        directory: Path,
        labels: Path | None,
        settings: CorpusParams,
        is_external: bool = False,
    ) -> None:
        super().__init__(directory, settings)
        self.is_external = is_external
        files = list_files(directory)
        self.synthetic = SYNTHETIC_MARKER in files
        top_level = {normalize_path(file): file for file in files if "/" not in file}
        self.exclusion_tables = [
            top_level[name] for name in EXCLUSION_TABLE_NAMES if name in top_level
        ]
        exclusion_lists = [file for file in files if EXCLUSION_LIST_PATH.fullmatch(file)]
        for file in set(exclusion_lists) - set(self.exclusion_tables):
            self.report_problem(
                "bias",
                file,
                "The file appears to be an exclusion list, but is not applied at this path.",
                f"Save it as {EXCLUSION_TABLE} at the top level of the corpus directory, "
                "or rename it.",
            )

        self.label_tables = [top_level[name] for name in LABEL_TABLE_NAMES if name in top_level]
        self.label_table = self.label_tables[0] if self.label_tables else None
        self.label_table_path = labels or directory / (self.label_table or "")
        if labels:
            if not labels.is_file():
                raise UserError(f"--labels {labels} is not a file. Pass the path of a table.")
            self.label_table = labels.name
            self.label_tables += [
                file
                for file in files
                if file.endswith(labels.name) and (directory / file).resolve() == labels.resolve()
            ]
        self.all_files = set(files)
        metadata_files = {*self.label_tables, *exclusion_lists, SYNTHETIC_MARKER}
        self.files = [
            file
            for file in files
            if file not in metadata_files and not DOCUMENTATION_PATH.fullmatch(file)
        ]

    def list_media_files(self) -> list[str]:
        """Return the transcripts and audio files among `files`."""
        return [file for file in self.files if get_file_kind(file)]

    def has_path(self, pattern: str) -> bool:
        """Return whether the regex `pattern` matches the last components of a path in `files`."""
        regex = re.compile(f"(?:^|/)(?:{pattern})$", re.I)
        return any(regex.search(file) for file in self.files)

    def read_table(
        self, file: str | None, columns: ColumnMap, required_column: str = "file"
    ) -> Table:
        """Return the table `file`, or the label table if `file` is None."""
        path = self.directory / file if file else self.label_table_path
        name = file or self.label_table or ""
        table = read_table(path, name, columns, required_column, self.settings)
        if table.encoding:
            self.encodings[name] = table.encoding
        return table

    def exclude_files(self, files: Iterable[str], reason: str) -> None:
        """Record the exclusions, and remove them from `self.files`."""
        excluded_files = set(files)
        self.record_exclusions(sorted(excluded_files), reason)
        self.files = [file for file in self.files if file not in excluded_files]
