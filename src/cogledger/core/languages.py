"""Language codes."""

from functools import cache

# ISO 639-1 has codes only for the macrolanguages of these ISO 639-3 languages.
MACROLANGUAGES = {"cmn": "zh", "yue": "zh", "nan": "zh", "arb": "ar", "pes": "fa"}
# A macrolanguage's code denotes these in practice.
STANDARD_VARIETIES = {"cmn", "arb", "pes"}


@cache
def normalize_language(code: str) -> str | None:
    """Return the two-letter code, else the ISO 639-3 code, or None if `code` names no language."""
    code = code.lower()
    if len(code) == 2:
        return code
    if code in STANDARD_VARIETIES:
        return MACROLANGUAGES[code]
    from pycountry import languages

    language = languages.get(alpha_3=code) or languages.get(bibliographic=code)
    # Type S has the codes for undetermined, multiple and no languages.
    if language is None or language.type == "S":
        return None
    return str(getattr(language, "alpha_2", language.alpha_3))


def get_macrolanguage(code: str) -> str:
    """Return `zh` for `yue`, for resources that lack the variety. Other codes are unchanged."""
    return MACROLANGUAGES.get(code, code)
