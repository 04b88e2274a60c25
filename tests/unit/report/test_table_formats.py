import csv

from cogledger.report.blocks import Estimate, Table
from cogledger.report.table_formats import format_csv, format_latex

FORMULAS = ["=1+1", "+x", "-2+3", "@a", "\t=1"]
OTHER_TEXTS = ["-3.5", r"[a] & 5% $b_{c}$ \input ~^#"]
ROWS = [{"=name": text, "d": Estimate(-1, -2, None)} for text in FORMULAS + OTHER_TEXTS]
TABLE = Table("name", "Title", "Caption", ROWS)


def test_csv_escapes_formulas_and_has_columns_for_interval_bounds():
    header, *rows = csv.reader(format_csv(TABLE).splitlines())
    assert header == ["'=name", "d", "d low", "d high"]
    assert [row[0] for row in rows] == [f"'{text}" for text in FORMULAS] + OTHER_TEXTS
    assert rows[0][1:] == ["-1", "-2", ""]


def test_latex_escapes_special_characters():
    assert (
        r"{[}a{]} \& 5\% \$b\_\{c\}\$ \textbackslash{}input \textasciitilde{}\textasciicircum{}\# "
        r"& $-$1.00 \\"
    ) in format_latex(TABLE)
