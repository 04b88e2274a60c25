"""Selecting one task of a CHAT file by its gem headers: @G, or @Bg and @Eg."""

import re
from typing import NamedTuple

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.source import EXCLUSION_TABLE

GEM_HEADER = re.compile(r"@(G|Bg|Eg)\b\s*:?(.*)", re.I)
# The value of `corpus.gem` that selects the whole file, unless a gem has this name.
WHOLE_FILE = "all"
MAX_OPEN_GEMS = 20
MAX_LISTED_GEMS = 30


class GemTracker:
    """The gems that are open at the current line of a file.

    A gem is identified by its key, which ignores letter case and spacing. An unnamed gem has the
    key "".
    """

    def __init__(self) -> None:
        self.names: dict[str, str] = {}  # by key, as first written
        self.has_speech = False  # whether any named gem has an utterance
        self.unclosed_keys: list[str] = []  # of each @Bg that has had no @Eg
        self._lazy_key = ""  # of the last @G, which ends at the next
        self._open_keys: frozenset[str] = frozenset()

    def add_utterance(self) -> frozenset[str]:
        """Record an utterance at the current line, and return the keys of its named gems."""
        self.has_speech |= bool(self._open_keys)
        return self._open_keys

    def apply_header(self, line: str) -> None:
        """Open or close a gem if `line` is a gem header."""
        if not (header := GEM_HEADER.match(line)):
            return
        kind, key = header[1].lower(), _get_key(header[2])
        self.names.setdefault(key, header[2].strip())
        if kind == "g":
            self._lazy_key = key
        elif kind == "bg":
            self.unclosed_keys.append(key)
        elif key in self.unclosed_keys:
            self.unclosed_keys.remove(key)
        elif not key and self.unclosed_keys:
            self.unclosed_keys.pop()
        elif key in ("", self._lazy_key):
            self._lazy_key = ""
        if len(self.unclosed_keys) > MAX_OPEN_GEMS:
            raise CorpusFileError(
                f"More than {MAX_OPEN_GEMS} gems are open at once.", "End each @Bg with an @Eg."
            )
        self._open_keys = frozenset([*self.unclosed_keys, self._lazy_key]) - {""}


class GemSelection(NamedTuple):
    """The key of the gem to read, or None for the whole file, and (message, remedy) notes."""

    key: str | None
    notes: tuple[tuple[str, str], ...] = ()


def select_gem(
    tracker: GemTracker, participant_gems: list[frozenset[str]], gem: str | None
) -> GemSelection:
    """Return the part of the file to read.

    Args:
        tracker: The state after the file's last line.
        participant_gems: The keys of the open gems at each of the participant's utterances.
        gem: `corpus.gem`.

    Raises:
        CorpusFileError: The task is ambiguous, or `gem` is absent or has no end.
    """
    names = {key: name for key, name in tracker.names.items() if key}
    listing = format_truncated_list(names.values(), MAX_LISTED_GEMS)
    key = _get_key(gem or "")
    if key in names:
        if key in tracker.unclosed_keys:
            raise CorpusFileError(
                f"@Bg: {names[key]} has no @Eg of the same name.", "Add one where the task ends."
            )
        return GemSelection(key)
    if key == WHOLE_FILE:
        return GemSelection(None)
    if key and names:
        raise CorpusFileError(
            f"The file has no gem {gem}. Its gems are {listing}.",
            f"Correct corpus.gem or the gem header, or list the file in {EXCLUSION_TABLE}.",
        )
    if key:
        # A file for `predict` often holds only the task.
        message = f"The file has no gems, so all of it is read as {gem}."
        return GemSelection(None, ((message, "If it has other tasks, mark each one with @G."),))
    if len(names) > 1:
        message = f"The file has several gems: {listing}."
    elif tracker.has_speech and not all(participant_gems):
        message = f"The participant speaks outside the file's only gem, {listing}."
    else:
        return GemSelection(None)
    remedy = f"Set corpus.gem to the task to read, or to {WHOLE_FILE} for the whole file."
    raise CorpusFileError(message, remedy)


def _get_key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())
