"""Parsing a CHAT main tier into the verbatim and the clean text view."""

import re
from functools import lru_cache
from typing import NamedTuple

from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.model import Utterance
from cogledger.corpus.transcripts.turns import convert_to_ms

MAX_GROUP_DEPTH = 20
# The patterns below take quadratic time in the length of a number.
MAX_DIGIT_COUNT = 18
MAX_REPEATED_LENGTH = 10_000  # characters that [x N] may add to one utterance

BULLET = re.compile(r"\x15[^\x15]*\x15")
BULLET_TIMES = re.compile(r"(\d+)_(\d+)-?\x15")
# Text editors delete a time bullet's control character, or substitute a symbol.
BULLET_DELIMITER = r"(?:[\x15•·∙●§␕\ufffd]|\^U)"
MALFORMED_BULLET = re.compile(
    rf"""{BULLET_DELIMITER}(?:%\w+:"[^"]*"_)?(\d+_\d+)-?{BULLET_DELIMITER}?"""
    rf"|(?<![\w-])(\d+_(?:\d{{3,}}|\d+(?={BULLET_DELIMITER}|\s*$)))(?!\w)-?{BULLET_DELIMITER}?"
)
PAUSE = r"\((?:\.{1,3}|(?:\d+:)?\d+\.\d*)\)"
LONG_NUMBER = re.compile(rf"\d{{{MAX_DIGIT_COUNT + 1}}}")
CODE = r"""\+[<^,+"/.!?≈≋]+|&[={}*][^\s<>\[‹›“”]*"""  # linkers and terminators; events
WORD = r"(?:[^\s<>\[\].?!,;„‡‹›“”〔〕&]+|&(?!=)|\.(?=\w))+"
TOKEN = re.compile(rf"\[[^\[\]]*\]|{PAUSE}|{CODE}|[<>.?!]|{WORD}")
REPEAT = re.compile(r"\[x ?(\d+) ?\]")
TO_ASCII_PUNCTUATION = str.maketrans("。？！，、؟،", ".?!,,?,")
RETRACES = {"[/]", "[//]", "[///]", "[/-]", "[/?]"}
UNINTELLIGIBLE = {"xxx", "yyy", "www", "xx", "yy"}
# Indexed overlap markers and underlining; then voice quality markers, which are Greek letters.
PROSODY = re.compile(r"[⌈⌉⌊⌋]\d?|[\x01-\x08].?")
VOICE_QUALITY = re.compile(r"(?<![Ͱ-Ͽἀ-ῼ])[ΫξἩ](?![Ͱ-Ͽἀ-ῼ])")
NON_ORTHOGRAPHIC = re.compile(
    r"[\x00-\x1f!-&*,./:-@\[-^`{-~°\u2016-\u2018\u201a-\u206f\u2190-\u2bff]"
)


class Scope(NamedTuple):
    """The words of a token or a <group> in both views: the scope of the next [annotation]."""

    verbatim: list[str]
    clean: list[str]


def format_pause(seconds: float) -> str:
    """Return the CHAT symbol for a short, medium or long pause."""
    return "(.)" if seconds < 1 else "(..)" if seconds < 2 else "(...)"


def parse_tier(tier: str) -> Utterance | None:
    """Return the utterance in a main tier, or None if it has no spoken word.

    Raises:
        CorpusFileError: The tier exceeds a limit on numbers, times, nesting or repetition.
    """
    if LONG_NUMBER.search(tier):
        raise CorpusFileError(
            f"A number has more than {MAX_DIGIT_COUNT} digits.", "Correct it, or write it in words."
        )
    if "_" in tier and tier.count("\x15") < 2:
        tier = MALFORMED_BULLET.sub(" \x15\\1\\2\x15 ", tier)
    words, terminator = _parse_tokens(BULLET.sub(" ", tier).translate(TO_ASCII_PUNCTUATION))
    if all(word.startswith("(") for word in words.verbatim):
        return None
    timestamps = BULLET_TIMES.findall(tier)
    return Utterance(
        verbatim=" ".join([*words.verbatim, terminator]),
        clean=" ".join([*words.clean, terminator]) if words.clean else "",
        start_ms=convert_to_ms(int(timestamps[0][0]), 1) if timestamps else None,
        end_ms=convert_to_ms(int(timestamps[-1][1]), 1) if timestamps else None,
    )


def _parse_tokens(text: str) -> tuple[Scope, str]:
    """Return the words of `text` and its terminator."""
    scopes: list[Scope] = []
    group_starts: list[int] = []
    terminator = "."
    repeated_length = 0
    for token in TOKEN.findall(text):
        if token[0] == "[":
            if scopes and (repeat := REPEAT.fullmatch(token)):
                verbatim, clean = scopes[-1]
                if (count := int(repeat[1])) > 1:
                    repeated_length += (count - 1) * len(" ".join([*verbatim, ""]))
                    _check_repeated_length(repeated_length)
                    scopes[-1] = Scope(verbatim * count, clean)
            elif scopes:
                scopes[-1] = _apply_annotation(scopes[-1], token)
        elif token == "<":
            group_starts.append(len(scopes))
            if len(group_starts) > MAX_GROUP_DEPTH:
                raise CorpusFileError(
                    f"Groups are nested more than {MAX_GROUP_DEPTH} deep.", "Close each < with a >."
                )
        elif token == ">":
            if group_starts:
                start = group_starts.pop()
                scopes[start:] = [_merge_scopes(scopes[start:])]
        elif token in ".?!":
            terminator = token
        elif scope := _parse_token(token):
            scopes.append(scope)
    return _merge_scopes(scopes), terminator


def _check_repeated_length(repeated_length: int) -> None:
    if repeated_length > MAX_REPEATED_LENGTH:
        raise CorpusFileError(
            f"Repetitions add more than {MAX_REPEATED_LENGTH:,} characters to the utterance.",
            "Correct its [x N] codes.",
        )


def _merge_scopes(scopes: list[Scope]) -> Scope:
    return Scope(
        [word for scope in scopes for word in scope.verbatim],
        [word for scope in scopes for word in scope.clean],
    )


def _apply_annotation(scope: Scope, annotation: str) -> Scope:
    if annotation in RETRACES:
        return Scope(scope.verbatim, [])
    if annotation.startswith("[:") and not annotation.startswith("[:="):
        return Scope(scope.verbatim, _parse_tokens(annotation.strip("[:]"))[0].clean)
    return scope


@lru_cache(maxsize=50_000)
def _parse_token(token: str) -> Scope | None:
    """Return the token's scope, or None for punctuation, which annotations do not apply to."""
    if re.fullmatch(PAUSE, token):
        return Scope([_normalize_pause(token)], [])
    if re.fullmatch(CODE, token):
        return Scope([], [])
    return _parse_word(token) if any(char.isalnum() for char in token) else None


def _normalize_pause(token: str) -> str:
    if token.startswith("(."):
        return token
    minutes, _, seconds = token.strip("()").rpartition(":")
    return format_pause(60 * float(minutes or 0) + float(seconds))


def _parse_word(token: str) -> Scope:
    token = VOICE_QUALITY.sub("", PROSODY.sub("", token))
    token = re.sub(r"^[^\w&(↫'’]+", "", token)  # as in °&-um°
    if token.startswith("0"):  # an omitted word
        return Scope([], [])
    # &uh and uh@fp are legacy syntax for &-uh.
    is_disfluent = token.startswith("&") or "@fp" in token
    form = re.split("[@$]", re.sub("^&[-+~]?", "", token))[0]
    stutters = re.findall("↫([^↫]*)↫", form)
    form = re.sub("↫[^↫]*↫", "", form)
    verbatim = _extract_words(
        " ".join([*stutters, re.sub(r"\([^()]*\)", "", form)])
    ) or _extract_words(form)
    return Scope(verbatim, [] if is_disfluent else _extract_words(form))


def _extract_words(form: str) -> list[str]:
    """Return the intelligible words in `form`, with compounds split and markup removed."""
    parts = re.split(r"[+_ ]", NON_ORTHOGRAPHIC.sub("", form).replace("(", "").replace(")", ""))
    return [
        part
        for part in parts
        if part.lower() not in UNINTELLIGIBLE and any(char.isalnum() for char in part)
    ]
