"""The cells of a table file before its header is known, and the limits on their number."""

from cogledger.corpus.files import CorpusFileError

Grid = list[tuple[int, list[str]]]  # (line number, cells) of each non-empty line
MAX_ROWS = 100_000
MAX_COLUMNS = 10_000
MAX_CELLS = 2_000_000


class UnreadableCell(str):
    """A cell whose value is unknown, which is an error only in a column that is read."""

    error: CorpusFileError

    @classmethod
    def create(cls, message: str, remedy: str) -> UnreadableCell:
        cell = cls("?")
        cell.error = CorpusFileError(message, remedy)
        return cell


def check_table_size(subject: str, row_count: int, column_count: int, cell_count: int) -> None:
    """Raise `CorpusFileError` if a count exceeds its limit. `subject` begins the message."""
    for count, limit, unit in (
        (row_count, MAX_ROWS, "rows"),
        (column_count, MAX_COLUMNS, "columns"),
        (cell_count, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise CorpusFileError(
                f"{subject} is too large: {count:,} {unit}, limit {limit:,}.",
                "Delete the rows and columns that are not needed, or save the table as CSV.",
            )
