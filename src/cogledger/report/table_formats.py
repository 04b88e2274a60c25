"""Formatting tables as CSV and LaTeX."""

from cogledger.core.control_characters import replace_control_characters
from cogledger.core.csv_files import format_csv_rows
from cogledger.report.blocks import Cell, Estimate, Table, format_cell

# A LaTeX column with a longer cell wraps its text.
MAX_UNWRAPPED_LENGTH = 60
# The share of the line that the wrapping columns divide.
WRAPPED_WIDTH = 0.7
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # At the start of a row, `[` and `*` would be parsed as part of the preceding line break.
    | {character: f"{{{character}}}" for character in "[]*"}
    | dict.fromkeys("\n\r\t", " ")
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "²": "$^2$",
    }
)


def format_csv(table: Table) -> str:
    """Return the table as CSV, with unrounded numbers and a column for each interval bound."""
    columns: dict[str, list[Cell]] = {}
    for name in table.columns:
        cells = [row.get(name) for row in table.rows]
        columns[name] = [cell.value if isinstance(cell, Estimate) else cell for cell in cells]
        if table.has_cell_type(name, Estimate):
            for bound in ("low", "high"):
                columns[f"{name} {bound}"] = [getattr(cell, bound, None) for cell in cells]
    return format_csv_rows([tuple(columns), *zip(*columns.values(), strict=True)])


def format_latex(table: Table) -> str:
    """Return the table as a `longtable` with `booktabs` rules, with rounded numbers."""
    columns = table.columns
    cells = [[format_cell(row.get(name)) for name in columns] for row in table.rows]
    column_specs = _format_column_specs(table)
    header, *body = (" & ".join(map(escape_latex, row)) + r" \\" for row in [columns, *cells])
    caption = escape_latex(f"{table.title}. {table.caption}")
    lines = [
        r"% Needs \usepackage{booktabs,longtable}",
        r"{\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{longtable}}{{{column_specs}}}",
        rf"\caption{{{caption}}}\label{{tab:{table.name}}} \\",
        *(r"\toprule", header, r"\midrule", r"\endfirsthead"),
        *(r"\toprule", header, r"\midrule", r"\endhead"),
        *body,
        *(r"\bottomrule", r"\end{longtable}}"),
    ]
    return "\n".join(lines) + "\n"


def escape_latex(text: str) -> str:
    """Return LaTeX source that typesets `text` literally."""
    return replace_control_characters(text.translate(LATEX_ESCAPES))


def _format_column_specs(table: Table) -> str:
    wrapped = [
        name
        for name in table.columns
        if max(len(format_cell(row.get(name))) for row in table.rows) > MAX_UNWRAPPED_LENGTH
    ]
    width = min(0.5, WRAPPED_WIDTH / max(1, len(wrapped)))
    specs = dict.fromkeys(wrapped, rf"p{{{width:.2g}\linewidth}}")
    specs |= dict.fromkeys(table.numeric_columns, "r")
    return "".join(specs.get(name, "l") for name in table.columns)
