"""Keeping control characters in labels, file names and replies out of all output."""

import re

# All but tab and line feed; bidirectional overrides; and code points that XML forbids.
CONTROL_CHARACTERS = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def replace_control_characters(text: str) -> str:
    """Return `text` with U+FFFD for each control character."""
    return CONTROL_CHARACTERS.sub("\ufffd", text)
