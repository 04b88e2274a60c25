"""The prompt for spoken-style rewrites of a speaker's anchor, and the validator of its replies."""

import re
from string import Template
from typing import Self

from pydantic import Field, model_validator

from cogledger.features.words import split_words
from cogledger.llm.calls import Message, Reply
from cogledger.llm.prompt import Prompt, check_placeholders

MESSAGE_PLACEHOLDERS = {"text", "style", "language", "words", "score_note"}
SCORE_PLACEHOLDERS = {"score", "scale"}
# The pattern is narrow because a valid rewrite may begin "I'm sorry, I can't remember".
REFUSAL_PATTERN = re.compile(
    r"\W*(I(['’]m| am) sorry|Sorry)?\W*(but )?I(['’]m| am)? (can['’]?t|cannot|won['’]t|unable to) "
    r"(help with|assist|comply|fulfil+|provide|rewrite)\b",
    re.IGNORECASE,
)


class RewritePrompt(Prompt):
    """`score` is the template of $score_note. `styles` has the text of $style by style name."""

    score: str
    styles: dict[str, str] = Field(min_length=1)

    @model_validator(mode="after")
    def _validate_placeholders(self) -> Self:
        check_placeholders(f"{self.system}\n{self.user}", MESSAGE_PLACEHOLDERS, {"text"})
        check_placeholders(self.score, SCORE_PLACEHOLDERS)
        return self

    def build_messages(
        self, text: str, style: str, language: str | None, score: float | None, scale: str
    ) -> list[Message]:
        """Return the chat messages that request one rewrite.

        Args:
            text: The anchor's text.
            style: A key of `styles`.
            language: The text's ISO 639 code, if it is known.
            score: The speaker's score. None leaves $score_note empty.
            scale: The name of the score's scale, such as "mmse", or "score" if it has none.
        """
        score_note = ""
        if score is not None:
            scale_name = "cognitive test" if scale == "score" else scale.upper()
            score_note = Template(self.score).safe_substitute(score=f"{score:g}", scale=scale_name)
        return self.render_messages(
            {
                "text": text,
                "style": self.styles[style],
                "language": _get_language_name(language),
                "words": len(split_words(text)),
                "score_note": score_note,
            }
        )


def validate_rewrite(reply: Reply) -> str | None:
    """Return the rejection reason of a refusal or of a reply without words, or else None."""
    if REFUSAL_PATTERN.match(reply.text):
        return "refused"
    return None if split_words(reply.text) else "without words"


def _get_language_name(code: str | None) -> str:
    import pycountry

    language = pycountry.languages.get(**{f"alpha_{len(code)}": code}) if code else None
    return language.name.partition(" (")[0] if language else "the language of the text"
