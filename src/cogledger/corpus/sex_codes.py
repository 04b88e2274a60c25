"""Reading a sex column as a whole, because M is male beside F, but female (mujer) beside H."""

import re
from collections.abc import Iterable
from dataclasses import replace

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.context import ReadContext
from cogledger.corpus.missing_values import fold_word
from cogledger.corpus.tables import Row

FEMALE_WORDS = (
    "female fem woman women girl feminino feminina femenino femenina mujer mulher hembra femme "
    "feminin femmina femminile donna dona femeie weiblich frau vrouw vrouwelijk kvinna kvinne "
    "kvinde nainen naine kobieta žena ženski nő kadın moteris perempuan wanita nữ женский жен "
    "женщина ж жіноча жінка γυναίκα θήλυ θ γ נקבה أنثى زن महिला หญิง 女 女性 여 여자 여성"
)
MALE_WORDS = (
    "male masc man men boy masculino masculina hombre homem varón homme masculin maschio maschile "
    "uomo home bărbat männlich maennlich mann mannelijk mand mies mees mężczyzna muž muški férfi "
    "erkek vyras laki-laki pria nam мужской муж мужчина м чоловіча чоловік ч άνδρας άντρας άρρεν "
    "α זכר ذكر مرد पुरुष ชาย 男 男性 남 남자 남성"
)
SEX_BY_WORD = {
    spelling: sex
    for sex, words in (("female", FEMALE_WORDS), ("male", MALE_WORDS))
    for word in words.split()
    for spelling in (word, fold_word(word))
    if spelling != "no"  # Hungarian nő needs its accent.
}
# (male letter, female letter, letter for neither) -> the languages that can select the convention
CONVENTIONS = {
    ("m", "f", ""): "",
    ("m", "f", "n"): "en",  # not known
    ("m", "w", ""): "",
    ("m", "k", ""): "",
    ("m", "z", ""): "",
    ("m", "n", ""): "fi et",
    ("m", "v", ""): "nl af",
    ("h", "m", ""): "es pt gl",
    ("h", "f", ""): "",
    ("h", "d", ""): "",
    ("v", "m", ""): "es lt",
    ("v", "h", ""): "",
    ("v", "s", ""): "",
    ("u", "d", ""): "",
    ("e", "k", ""): "",
    ("l", "p", ""): "",
    ("p", "w", ""): "",
    ("f", "n", ""): "hu",
}
# Beside these, M may be mujer, mulher or moteris.
INITIALS_BY_WORD = {"hombre": "h", "homem": "h", "varon": "v", "vyras": "v"}


def resolve_sex_codes(context: ReadContext, rows: list[Row]) -> list[Row]:
    """Return the rows with `female` or `male` for each code. Report an ambiguous letter."""
    cells_by_table: dict[str, set[str]] = {}
    for row in rows:
        cells_by_table.setdefault(row.table, set()).add(row.cells.get("sex", ""))
    replacements = {}
    for table, cells in cells_by_table.items():
        meanings = _infer_meanings(map(fold_word, cells), context.settings.language)
        letters = {cell: meanings[word] for cell in cells if (word := fold_word(cell)) in meanings}
        if ambiguous := sorted(cell for cell in letters if len(letters[cell]) > 1):
            context.report_problem(
                "error",
                table,
                f"The sex column has the values {format_truncated_list(sorted(cells - {''}))}, "
                f"in which the meaning of {' and '.join(ambiguous)} depends on the language.",
                "Write female and male instead.",
            )
        for cell in cells:
            sex = SEX_BY_WORD.get(cell.casefold()) or SEX_BY_WORD.get(fold_word(cell))
            replacements[table, cell] = sex or max(letters.get(cell, [""]))
    return [
        replace(row, cells=row.cells | {"sex": sex})
        if (sex := replacements.get((row.table, row.cells.get("sex", ""))))
        else row
        for row in rows
    ]


def _infer_meanings(words: Iterable[str], language: str | None) -> dict[str, set[str]]:
    """Return each letter's meanings in the conventions that cover the most letters."""
    letters = {INITIALS_BY_WORD.get(word, word) for word in words} - SEX_BY_WORD.keys()
    # U, X and O mean unknown or other. Any other letter is the other sex in some language.
    has_partner = any(re.fullmatch("[a-z]", letter) for letter in letters - set("mfwuxo"))
    letters &= {letter for convention in CONVENTIONS for letter in convention if letter}
    if "m" in letters and letters & {"f", "w"}:
        letters &= {"m", "f", "w", "h", "v"}  # Others mean diverse, unknown or not stated.
    coverage = {convention: len(letters.intersection(convention)) for convention in CONVENTIONS}
    best = max(coverage.values())
    candidates = [convention for convention in CONVENTIONS if coverage[convention] == best]
    if best == 1:
        is_ambiguous = has_partner or ("m" in letters and language in ("es", "gl", "lt"))
        return {
            letter: {"female", "male"} if is_ambiguous else {"male" if letter == "m" else "female"}
            for letter in letters & {"m", "f", "w"}
        }
    if best == len(letters):
        candidates = [c for c in candidates if language in CONVENTIONS[c].split()] or candidates
    meanings: dict[str, set[str]] = {}
    for convention in candidates:
        for letter, sex in zip(convention, ("male", "female", ""), strict=True):
            if letter in letters:
                meanings.setdefault(letter, set()).add(sex)
    return meanings
