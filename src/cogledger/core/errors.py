"""The exception that users see, and helpers for its messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """An error that the user can correct. The message names the file or setting, and the remedy."""


def format_suggestion(name: str, valid_names: Iterable[str]) -> str:
    """Return "Did you mean X?" for the closest of `valid_names`, or "" if there are none."""
    closest = get_close_matches(name, list(valid_names), n=1, cutoff=0)
    return f"Did you mean {closest[0]}?" if closest else ""


def format_truncated_list(items: Iterable[object], limit: int = 8) -> str:
    """Return the first `limit` items, separated by commas, and a count of the rest."""
    names = [str(item) for item in items]
    remainder = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + remainder
