"""Non-lexical fillers, by language. One language's filler is often a word of another."""

import re
from functools import cache

# ISO 639's code for several languages at once. It selects every spelling.
ALL_LANGUAGES = "mul"
FILLER_PATTERN = re.compile(
    r"[aeuäãé]+h+[mn]*|[ue]+m{2,}|u+m|e+r+m*|h+[uã]?[mn]+|m+h?m+"
    r"|[あえうん]ー+[とん]?|え[えっ]と|あのー*|[嗯呃어음]+"
)
# The matches of FILLER_PATTERN that are ordinary words in some language.
WORDS_BY_LANGUAGE = {
    "pt": {"um"},
    "de": {"um", "er", "eh"},
    "lb": {"um", "er"},
    "is": {"um", "er"},
    "fo": {"um", "er"},
    **{code: {"er", "hun"} for code in ("da", "nb", "nl", "nn", "no")},
    **{code: {"er"} for code in ("cy", "sv")},
}
AMBIGUOUS_WORDS = {"um", "er", "hun"}
ENGLISH_WORDS = {"the", "and"}


def count_fillers(words: list[str], language: str | None) -> int:
    """Return the number of fillers among the lowercase `words`.

    If `language` is None, a spelling that is a word elsewhere counts only in an English text.
    """
    if language:
        excluded = WORDS_BY_LANGUAGE.get(language, set())
    else:
        excluded = AMBIGUOUS_WORDS if ENGLISH_WORDS.isdisjoint(words) else set()
    return sum(word not in excluded and _matches_filler(word) for word in words)


@cache
def _matches_filler(word: str) -> bool:
    return bool(FILLER_PATTERN.fullmatch(word))
