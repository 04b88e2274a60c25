"""Decoding text files."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

import chardet

from cogledger.corpus.files import CorpusFileError, check_readable_file

MAX_TEXT_MB = 20
# chardet classifies text with over 1% control bytes as binary, but CHAT uses them as delimiters.
# The escape sequences of ISO-2022-JP are exempt.
CONTROL_BYTES = re.compile(rb"(?!\x1b[$(])[\x01-\x08\x0e-\x1f\x7f]")
DOCUMENT_SIGNATURE = re.compile(
    r"\s*(?:(?P<RTF>\{\\rtf)|(?P<HTML><!doctype html|<html)|(?P<XML><\?xml)|(?P<PDF>%PDF-))", re.I
)
LEGACY_ENCODINGS = (
    *(f"cp{number}" for number in (874, 932, 949, *range(1250, 1259))),
    *("big5hkscs", "euc_jis_2004", "gb18030", "iso8859-2", "koi8-r", "koi8-u", "mac-roman"),
)
MAX_SAMPLE_BYTES = 200_000
# Below this confidence, chardet's guess is unreliable unless it is the most common encoding.
MIN_CONFIDENCE = 0.25
# The minimum ratio to the confidence of an encoding that gives another plausible text.
MIN_CONFIDENCE_RATIO = 1.05
IMPLAUSIBLE_TEXT = re.compile(
    r"[a-z][À-ÖØ-ÞŒŠŽŸ‡ˆ˜‰‹‚§•¶±]"  # a capital or a symbol within a word, as in cafŽ
    r"|[a-z][\u0370-\u0e7f]|[\u0370-\u0e7f][a-z]"  # two scripts in a word, as in cafй
    r"|â€|Ã[\xa0-\xbf]"  # UTF-8 in part of the file
    r"|[ƒðþ\x80-\x9f\ufffd]"  # ð and þ are more often misread Turkish or Baltic than Icelandic.
)
ENCODING_REMEDY = "Save it as UTF-8 text, or set corpus.encoding (for example, to windows-1252)."


class DecodedText(NamedTuple):
    """The text of a file, and the name of the Python codec that decoded it."""

    text: str
    encoding: str


def read_text(path: Path, legacy_encoding: str | None = None) -> DecodedText:
    """Return the text in NFC, with LF line endings and no byte order mark, and its encoding.

    Args:
        path: The file to read.
        legacy_encoding: `CorpusParams.legacy_encoding`, which applies unless the file is Unicode.

    Raises:
        CorpusFileError: The file is unreadable, too large, ambiguous or not plain text.
    """
    check_readable_file(path, MAX_TEXT_MB)
    content = path.read_bytes()
    detection = chardet.detect(
        CONTROL_BYTES.sub(b" ", content),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(content) + 1,  # The default examines only the first 200,000 bytes.
        prefer_superset=False,  # True would report ASCII as Windows-1252.
        compat_names=False,
        no_match_encoding=None,
    )
    encoding = "utf-8" if detection["encoding"] == "ascii" else detection["encoding"]
    if legacy_encoding and not _is_valid_unicode(content, encoding):
        encoding = legacy_encoding
    elif encoding and not is_unicode_encoding(encoding) and not content.isascii():
        encoding = _detect_legacy_encoding(content)
    if encoding is None:
        raise CorpusFileError(
            f"The file is not text in a detectable encoding (type {detection['mime_type']}).",
            ENCODING_REMEDY,
        )
    try:
        text = unicodedata.normalize("NFC", content.decode(encoding)).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        raise CorpusFileError(
            f"The file is not valid {encoding} text: {error.reason} at byte {error.start}.",
            ENCODING_REMEDY,
        ) from None
    except LookupError, UnicodeError:  # a codec such as base64 or idna
        raise CorpusFileError(f"{encoding} is not a text encoding.", ENCODING_REMEDY) from None
    if "\0" in text:
        raise CorpusFileError(
            f"The file is not {encoding} text: it contains NUL characters.", ENCODING_REMEDY
        )
    if signature := DOCUMENT_SIGNATURE.match(text):
        raise CorpusFileError(
            f"The content is {signature.lastgroup}, which is not supported.",
            "Save it as plain text (UTF-8).",
        )
    return DecodedText("\n".join(text.splitlines()), encoding)


def is_unicode_encoding(encoding: str) -> bool:
    """Return whether `encoding` is the codec name of a UTF-8, UTF-16 or UTF-32 variant."""
    return encoding.startswith("utf-")


def _detect_legacy_encoding(content: bytes) -> str:
    """Return the encoding of `content`. Raises CorpusFileError if another is about as likely."""
    # ASCII lines, such as CHAT headers, are no evidence, and would bring all confidences together.
    lines = [line for line in content.splitlines() if not line.isascii()]
    sample = CONTROL_BYTES.sub(b" ", b"\n".join(lines)[:MAX_SAMPLE_BYTES])
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, compat_names=False, include_encodings=LEGACY_ENCODINGS
    )
    encoding, confidence = guesses[0]["encoding"] or "cp1252", guesses[0]["confidence"]
    text = sample.decode(encoding, "replace")
    is_western = text == sample.decode("cp1252", "replace") and not IMPLAUSIBLE_TEXT.search(text)
    rival_texts = {
        sample.decode(guess["encoding"], "replace")
        for guess in guesses
        if guess["encoding"] and guess["confidence"] * MIN_CONFIDENCE_RATIO > confidence
        # Mac Roman reads ’ as í, which chardet scores almost as high in English.
        if not (is_western and guess["encoding"] == "mac-roman")
    }
    has_rival = any(not IMPLAUSIBLE_TEXT.search(rival) for rival in rival_texts - {text})
    if has_rival or not (is_western or confidence >= MIN_CONFIDENCE):
        raise CorpusFileError(
            f"The file is not UTF-8, and has too little text to confirm that it is {encoding}.",
            f"Save it as UTF-8 text, or set corpus.encoding (to {encoding}, if that is correct).",
        )
    return encoding


def _is_valid_unicode(content: bytes, encoding: str | None) -> bool:
    if not (encoding and is_unicode_encoding(encoding)):
        return False
    try:
        # chardet accepts a truncated last character, so "café" in Windows-1252 can pass as UTF-8.
        content.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True
