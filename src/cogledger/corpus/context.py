"""The state that the corpus readers share."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.decoding import read_text
from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.model import Exclusion, Problem, Severity
from cogledger.study.settings.corpus import CorpusParams


class ParticipantLookup(NamedTuple):
    """The result of looking for the participant's name in one recording's files."""

    file: str
    name: str
    is_cell: bool  # whether the name is from the `participant` column, not `corpus.participant`
    is_match: bool
    speakers: tuple[str, ...]


class ReadContext:
    """Collects problems and exclusions, so that one pass reports all of them.

    File names are relative to `directory`.
    """

    def __init__(self, directory: Path, settings: CorpusParams) -> None:
        self.directory, self.settings = directory, settings
        self.problems: list[Problem] = []
        self.excluded: list[Exclusion] = []
        self.encodings: dict[str, str] = {}
        self.ignored_files: list[str] = []
        self.participant_lookups: list[ParticipantLookup] = []
        self.implicit_gems: dict[str, str] = {}  # the first file with each `implicit_gem`

    def read_text(self, file: str) -> str:
        """Return the decoded text of `file`, and record its encoding."""
        text, encoding = read_text(self.directory / file, self.settings.legacy_encoding)
        self.encodings[file] = encoding
        return text

    def report_problem(self, severity: Severity, file: str, message: str, remedy: str) -> None:
        self.problems.append(Problem(severity, file, message, remedy))

    def report_file_error(self, file: str, error: CorpusFileError) -> None:
        self.report_problem("error", file, error.message, error.remedy)

    def report_ignored_files(self) -> None:
        """Add one note that lists `ignored_files`, if there are any."""
        if self.ignored_files:
            files = format_truncated_list(sorted(self.ignored_files))
            self.report_problem(
                "note",
                "",
                f"These files are not used for any recording, and are ignored: {files}.",
                "To read one, name it in the `file` column of a label table. "
                "An RTTM file needs audio with the same stem.",
            )

    def record_exclusions(self, files: Iterable[str], reason: str) -> None:
        self.excluded += [Exclusion(file, reason) for file in files]
