"""Fillers by language."""

import pytest

from cogledger.features.fillers import ALL_LANGUAGES, count_fillers


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("um er uh hmm a boy", "en", 4),
        ("era um baile ahn hum", "pt", 2),
        ("er geht um äh ähm acht", "de", 2),
        ("hun er øh hmm her", "da", 1),
        ("um er the boy", None, 2),
        ("era um baile ahn", None, 1),
        # What models stored without a language's filler list were trained on.
        ("era um baile ahn", ALL_LANGUAGES, 2),
    ],
)
def test_words_of_the_language_are_not_fillers(text, language, expected):
    assert count_fillers(text.split(), language) == expected
