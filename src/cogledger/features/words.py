"""Word segmentation for any script, and the pause marks between words."""

import re

from icu4py.breakers import WordBreaker

PAUSE_PATTERN = re.compile(r"\(\.{1,3}\)")


def split_words(text: str) -> list[str]:
    """Return the lowercased words. ICU's dictionaries segment Japanese, Chinese and Thai."""
    tokens = WordBreaker(text.lower(), "und")
    return [token for token in tokens if token.isalnum() or any(map(str.isalnum, token))]
