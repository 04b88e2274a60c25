"""Status messages and progress bars."""

import sys
from collections.abc import Iterable, Iterator

from cogledger.core.control_characters import replace_control_characters


def log_status(message: str) -> None:
    """Print `message` on standard error, which keeps standard output free for JSON."""
    print(replace_control_characters(message), file=sys.stderr, flush=True)


def track_progress[T](items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield `items`, with a progress bar if standard error is a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    # No estimate of the time remaining: results arrive in bursts, after a model has loaded.
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        auto_refresh=False,  # A refresh thread would rule out forking workers.
        redirect_stdout=False,
        redirect_stderr=False,
        transient=True,
        disable=not sys.stderr.isatty(),
    ) as progress:
        yield from progress.track(items, total, description=replace_control_characters(description))
