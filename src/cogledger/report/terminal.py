"""Terminal output. Speech and replies are never interpreted as markup or as control codes."""

from collections.abc import Iterable

from rich.table import Column, Table

from cogledger.core.console import LiteralConsole
from cogledger.core.control_characters import replace_control_characters

SYNTHETIC_WARNING = "Synthetic corpus: these results do not apply to real speakers."
REDIRECTED_WIDTH = 120


class Terminal(LiteralConsole):
    """The console of the commands that print results."""

    def __init__(self) -> None:
        super().__init__()
        if not self.is_terminal:
            self.width = REDIRECTED_WIDTH

    def print_heading(self, text: str) -> None:
        self.print(text, style="bold")

    def print_warning(self, text: str) -> None:
        self.print(text, style="bold yellow")

    def print_truncated_lines(self, lines: Iterable[str]) -> None:
        """Truncate each line to the width. Rich would take seconds to lay out thousands."""
        width = self.width
        print(replace_control_characters("\n".join(line[:width] for line in lines)))

    def print_section(self, title: str, fields: Iterable[tuple[str, object]]) -> None:
        """Print names and values in two columns. None values and empty sections are omitted."""
        grid = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
        for name, value in fields:
            if value is not None:
                grid.add_row(f"  {name}", format_value(value))
        if grid.row_count:
            self.print_heading(f"\n{title}")
            self.print(grid)


def format_value(value: object) -> str:
    """Return `value` as text, with commas between the items of a list."""
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
