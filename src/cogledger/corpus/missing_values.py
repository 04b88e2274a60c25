"""The text that programs and people write in place of a missing value."""

import re
import unicodedata
from functools import lru_cache

# Matches a case-folded cell without accents, spaces or punctuation. Abbreviations that also name
# a class, such as ND (no dementia), are in missing_codes.py.
MISSING_WORD = re.compile(
    # Programs, and the null flavors of REDCap and HL7
    r"nan?|nat|null|na(character|real|integer)|sysmis|undefined|blank|empty"
    r"|unkn?|ukn|unkown|nask|asku|navu?|msk|nk|dk|tb[acd]"
    r"|unknown|missing(data|value)?|pending|refused|declined|dontknow|prefernotto(say|answer)"
    r"|un(available|specified|determined|recorded|assessed)"
    r"|no(data|information|info|answer|response|value)"
    r"|not(yet)?(known|available|applicable|assessed|recorded|reported|stated|specified|done|tested"
    r"|determined|collected|evaluated|asked|given|administered|provided)"
    # German, Dutch and the Nordic languages
    r"|unbekannt|fehlt|fehlend|leer|ka|keine(angaben?|daten)|nicht(bekannt|erhoben|verfugbar)"
    r"|onbekend|ontbreekt|leeg|nvt|okand|saknas|uke?ndt|ukjent|mangler|tuntematon|puuttuu|eitiedossa"
    # Romance languages
    r"|inconnue?|manquante?|vide|nsp|non(renseignee?|disponib(le|ile)|evaluee?|not[oa]|pervenuto)"
    r"|descon(oc|hec)id[oa]|ignorad[oa]|ign|faltante|perdido|pendi?ente|vacio|vazio|embranco|nsnc"
    r"|nsnr|s(in|em)(datos?|dados?|informacion|informacao)|noconsta|nosabe|sconosciut[oa]|mancante"
    r"|n(o|ao)(disponible|disponivel|(informad|evaluad|avaliad)[oa]|(se)?aplica)|necunoscut|lipsa"
    # Other languages
    r"|brak(danych)?|nieznan[aey]|neznam[aoy]|chybi|nepoznato|ismeretlen|nincsadat|bilinmiyor"
    r"|tidakdiketahui|khongro|неизвестн[оа]|нетданных|нд|невідомо|αγνωστ[οη]|לאידוע|غيرمعروف"
    r"|نامشخص|अजञत|ไมทราบ|不明|不詳|不详|未知|欠損値?|欠測値?|缺失值?|未実施|未測定|未回答|未記入|未評価"
    r"|空白|미상|모름|결측값?|알수없음"
)
PLACEHOLDER = re.compile(r"[-–—―−ー.?/*_ ]+|\.[a-z]|\\N")  # .a to .z are Stata's and SAS's
# Excel and Google Sheets translate error values, as in #N/D, #WERT! and #¡REF!.
SPREADSHEET_ERROR = re.compile(
    r"#[¡¿]?[^\W\d](?:[^\W\d]|[/. ])*(?:/?0)? ?[!?]?|#{3,}"
    r"|(?i:err(?:or|eur|ore|o)?|fehler|fout|fel|fejl|feil|virhe|błąd|chyba|hiba|hata|ошибка"
    r"|エラー|错误|錯誤|오류) ?: ?5\d\d"
)


def is_spreadsheet_error(cell: str) -> bool:
    """Return whether `cell` is the error value of a formula, in any language."""
    return bool(SPREADSHEET_ERROR.fullmatch(unicodedata.normalize("NFKC", cell)))


@lru_cache(maxsize=4096)
def is_missing(cell: str) -> bool:
    """Return whether `cell` is empty, or is a symbol, word or error value that means missing."""
    if cell.isdigit():
        return False
    return (
        not cell
        or bool(PLACEHOLDER.fullmatch(unicodedata.normalize("NFKC", cell)))
        or bool(MISSING_WORD.fullmatch(fold_word(cell)))
        or is_spreadsheet_error(cell)
    )


def fold_word(text: str) -> str:
    """Return the letters and digits of `text`, case-folded and without accents."""
    letters = re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", letters)
