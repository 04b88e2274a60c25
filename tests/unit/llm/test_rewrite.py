"""The rewrite prompt's placeholders, and the validator of its replies."""

import pytest
from pydantic import ValidationError

from cogledger.llm.calls import Reply
from cogledger.llm.rewrite import RewritePrompt, validate_rewrite


def test_word_finding_apology_is_not_a_refusal():
    assert validate_rewrite(Reply("I'm sorry, I can't remember the word.", "stop", "m")) is None


@pytest.mark.parametrize(
    ("user", "score", "pattern"),
    [
        ("$text $score", "", r"\$score is not one of"),
        ("$text", "$text", r"\$text is not one of \$scale, \$score"),
        ("$style", "", r"no message contains \$text"),
    ],
)
def test_invalid_placeholder_is_named(user, score, pattern):
    with pytest.raises(ValidationError, match=pattern):
        RewritePrompt(system="", user=user, score=score, styles={"plain": "Plain."})
