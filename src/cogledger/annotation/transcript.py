"""The input of an annotation back end."""

from collections.abc import Sequence
from dataclasses import dataclass

from cogledger.study.settings.section import TextView


@dataclass(frozen=True)
class Transcript:
    """One recording's utterances in both views.

    `recording` and `speaker` appear in error messages and the store, and never in a prompt.
    """

    recording: str
    speaker: str | None
    verbatim: Sequence[str]
    clean: Sequence[str]

    def get_texts(self, view: TextView) -> dict[int, str]:
        """Return the non-blank texts by index. An utterance of only fillers has no clean text."""
        return {index: text for index, text in enumerate(getattr(self, view)) if text.strip()}
