"""The paragraphs, tables and charts of a report, independent of the output format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from cogledger.results.types import Metrics

METRIC_LABELS = {
    "auc": "AUC",
    "f1_macro": "Macro F1",
    "balanced_accuracy": "Bal. accuracy",
    "brier": "Brier",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "calibration_slope": "Slope",
    "calibration_intercept": "Intercept",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "mae_minority": "MAE, minority",
    "mae_majority": "MAE, majority",
}


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. A `signed` one is formatted as a difference."""

    value: float
    low: float | None
    high: float | None
    signed: bool = False


class PValue(float):
    """A number that is formatted as a p-value."""


class MeanCount(float):
    """A count that is averaged over repeats or visits, and so may have a fraction."""


Cell = str | int | float | Estimate | None
Row = dict[str, Cell]


@dataclass(frozen=True)
class Table:
    """`name` is the stem of its files. Rows whose first cell is in `shaded_rows` are shaded."""

    name: str
    title: str
    caption: str
    rows: Sequence[Mapping[str, Cell]]
    shaded_rows: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        """The columns with at least one value, in order of first appearance."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        return [name for name in names if any(row.get(name) is not None for row in self.rows)]

    @property
    def numeric_columns(self) -> list[str]:
        return [name for name in self.columns if self.has_cell_type(name, int, float, Estimate)]

    def has_cell_type(self, column: str, *cell_types: type) -> bool:
        """Return whether any cell of `column` is an instance of one of `cell_types`."""
        return any(isinstance(row.get(column), cell_types) for row in self.rows)


@dataclass(frozen=True)
class Chart:
    """`name` is the stem of its files, and `size` is its width and height in inches.

    `source` names the data, as in "cross-validation". It is printed in the image and its caption.
    """

    name: str
    title: str
    caption: str
    draw: Callable[[Figure], None]
    size: tuple[float, float]
    source: str = ""


# A string is a paragraph.
Block = str | Table | Chart
Sections = dict[str, list[Block]]


def get_estimate(metrics: Metrics, name: str) -> Estimate | None:
    """Return the metric `name` with its interval, or None if it has no value."""
    value, low, high = (metrics.get(name + suffix) for suffix in ("", "_low", "_high"))
    return None if value is None else Estimate(value, low, high)


def format_cell(cell: Cell) -> str:
    """Return the rounded text of `cell`, as HTML and LaTeX tables show it."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, Estimate):
        # Differences are small, and their sign matters.
        spec = "+z.3f" if cell.signed else "z.2f"
        value = _format_number(cell.value, spec)
        if cell.low is None or cell.high is None:
            return value
        return f"{value} [{_format_number(cell.low, spec)}, {_format_number(cell.high, spec)}]"
    if isinstance(cell, MeanCount):
        return f"{cell:,.1f}".removesuffix(".0")
    if isinstance(cell, PValue):
        return "<0.001" if cell < 0.001 else f"{cell:.3f}"
    return _format_number(cell, "z.2f") if isinstance(cell, float) else f"{cell:,}"


def _format_number(value: float, spec: str) -> str:
    return format(value, spec).replace("-", "−")
