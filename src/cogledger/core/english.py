"""English phrases for generated text."""

from collections.abc import Sequence


def format_count(count: int, noun: str) -> str:
    """Return a phrase such as "1 run" or "1,200 runs"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def join_words(words: Sequence[str], conjunction: str = "and") -> str:
    """Return a phrase such as "a, b and c"."""
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
