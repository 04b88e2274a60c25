"""Removing the characters that a terminal, an SVG file or LaTeX would interpret or reject."""

import re
import unicodedata

# Colours and cursor movement, strings such as window titles and hyperlinks, and character sets
ESCAPE_SEQUENCE = re.compile(
    r"(?:\x1b\[|\x9b)[0-9:;?]*[A-Za-z]"
    r"|(?:\x1b[\]PX^_]|\x9d)[^\n\x07\x1b\x9c\x9d]*(?:\x07|\x1b\\|\x9c)|\x1b[()][0AB]"
)
# Controls, bidirectional and zero-width marks, and characters that XML forbids. The joiners
# U+200C and U+200D stay, because they are part of Persian and Indic spelling.
CONTROL_CHARACTER = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    r"\ud800-\udfff\ufeff\ufff9-\ufffb\ufffe\uffff]"
)


def clean_text(text: str) -> str:
    """Return `text` in NFC and stripped, with no control character but tabs and line feeds."""
    if not text.isprintable():
        text = "\n".join(ESCAPE_SEQUENCE.sub("", text).splitlines())
        text = CONTROL_CHARACTER.sub("", text)
    return unicodedata.normalize("NFC", text).strip()


def clean_line(text: str) -> str:
    """Return `clean_text(text)` with one space for each run of whitespace."""
    return " ".join(clean_text(text).split())


def escape_controls(text: str) -> str:
    """Return `text` with its control characters as escapes, so that a file name is recognizable."""
    return CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)
