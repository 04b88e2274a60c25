"""The console for text that comes from the user's files."""

from collections.abc import Iterator
from typing import Any

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.text import Text

from cogledger.core.control_characters import replace_control_characters


class LiteralConsole(Console):
    """A console on standard output that interprets no text as markup or as control codes."""

    def __init__(self) -> None:
        super().__init__(markup=False, emoji=False, highlight=False)

    def render_str(self, text: str, **options: Any) -> Text:
        # Column widths are measured on this result.
        return super().render_str(replace_control_characters(text), **options)

    def render(
        self, renderable: RenderableType, options: ConsoleOptions | None = None
    ) -> Iterator[Segment]:
        # A `Text` object bypasses `render_str`.
        for segment in super().render(renderable, options):
            yield segment._replace(text=replace_control_characters(segment.text))
