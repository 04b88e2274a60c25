"""Figure style, shared drawing functions and rendering, for the pages, DVC and MLflow."""

import warnings
from collections.abc import Sequence
from functools import partial
from io import BytesIO
from math import ceil
from pathlib import Path
from typing import Literal, NotRequired, TypedDict, cast

import numpy as np
import pandas as pd
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from cogledger.core.control_characters import replace_control_characters
from cogledger.evaluation.metrics import compute_roc_curve
from cogledger.evaluation.weights import compute_speaker_weights
from cogledger.report.blocks import Chart
from cogledger.results.record import RunRecord
from cogledger.results.sets import CROSS_VALIDATION

ImageFormat = Literal["png", "svg"]


class LineStyle(TypedDict):
    """Keyword arguments of `Axes.plot`."""

    color: str
    marker: NotRequired[str]
    linestyle: NotRequired[str]
    linewidth: NotRequired[float]
    zorder: NotRequired[int]
    label: NotRequired[str]


# Okabe and Ito's palette, which is distinguishable with a color vision deficiency.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^vP*"
GRAY = "#777777"
REFERENCE_LINE: LineStyle = {"color": GRAY, "linewidth": 0.8, "linestyle": ":", "zorder": 0}
MAX_FIGURE_WIDTH = 7.2  # Inches.
MAX_VECTOR_POINTS = 1000
RC_PARAMS = {
    # Class names are the user's text, and must not be parsed as mathtext.
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.markersize": 4,
    "savefig.dpi": 150,
    # Text is not converted to paths, so that any script displays and the font can be changed.
    "svg.fonttype": "none",
    "svg.hashsalt": "cogledger",
}
# Without dates and versions, the same chart gives the same bytes.
REPRODUCIBLE_METADATA = {"png": {"Software": None}, "svg": {"Date": None, "Creator": None}}


def render_chart(
    chart: Chart, synthetic: bool, image_formats: Sequence[ImageFormat]
) -> dict[ImageFormat, bytes]:
    """Return the chart's file contents by format. `synthetic` adds a label to the figure."""
    images = {}
    with style.context(["default", RC_PARAMS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(chart.size, layout="constrained")
        chart.draw(figure)
        labels = [chart.source and f"Data: {chart.source}", "Synthetic corpus" if synthetic else ""]
        if label := ". ".join(filter(None, labels)):
            color = COLORS[1] if synthetic else "#444444"
            figure.suptitle(label, x=0.99, ha="right", size=8, color=color)
        # With a layout engine, `savefig` would draw the figure twice for each format.
        engine = cast(ConstrainedLayoutEngine, figure.get_layout_engine())
        engine.set(w_pad=0.08, h_pad=0.06)
        engine.execute(figure)
        figure.set_layout_engine(None)
        for image_format in image_formats:
            buffer, metadata = BytesIO(), REPRODUCIBLE_METADATA[image_format]
            figure.savefig(buffer, format=image_format, metadata=metadata)
            images[image_format] = buffer.getvalue()
    if "svg" in images:
        images["svg"] = replace_control_characters(images["svg"].decode()).encode()
    return images


def render_run_plots(
    run: RunRecord, predictions: pd.DataFrame, output_directory: Path, private: bool
) -> None:
    """Write the run's roc.png or true-against-predicted.png into `output_directory`.

    The latter has a point for each visit, so it is written only if `private` is true.
    """
    if run.target == "label" or private:
        name = "roc" if run.target == "label" else "true-against-predicted"
        draw = partial(_draw_run, run, predictions[predictions["fold"] != "test"])
        images = render_chart(
            Chart(name, "", "", draw, (4.5, 4.5), CROSS_VALIDATION.title), run.synthetic, ["png"]
        )
        (output_directory / f"{name}.png").write_bytes(images["png"])


def get_series_style(index: int) -> LineStyle:
    """Return the color and marker of a figure's series number `index`."""
    return {"color": COLORS[index % len(COLORS)], "marker": MARKERS[index % len(MARKERS)]}


def get_run_style(index: int, run_name: str) -> LineStyle:
    """Return the labeled style of a figure's run number `index`. A control is gray and dashed."""
    line = get_series_style(index) | {"label": run_name}
    return line | {"color": GRAY, "linestyle": "--"} if run_name.startswith("control/") else line


def list_positive_classes(classes: list[str]) -> list[str]:
    """Return the classes that need a one-vs-rest curve: the second of two, or else all."""
    return classes if len(classes) > 2 else classes[1:]


def compute_grid_size(
    panel_count: int, panel_height: float, legend_height: float = 0
) -> tuple[float, float]:
    """Return the width and height, in inches, of a figure for `create_panels`."""
    row_count, column_count = _compute_grid_shape(panel_count)
    width = min(MAX_FIGURE_WIDTH, 1.2 + 2.6 * column_count)
    return width, 0.4 + row_count * panel_height + legend_height


def create_panels(
    figure: Figure, panel_count: int, sharex: bool = False, sharey: bool = False
) -> list[Axes]:
    """Return `panel_count` new axes, in a grid of up to three columns."""
    shape = _compute_grid_shape(panel_count)
    panels = list(figure.subplots(*shape, squeeze=False, sharex=sharex, sharey=sharey).flat)
    for unused in panels[panel_count:]:
        unused.remove()
    return panels[:panel_count]


def add_legend_below(figure: Figure, axes: Axes, column_count: int) -> None:
    """Add the legend of `axes` at the bottom of `figure`."""
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=column_count)


def rotate_x_labels(axes: Axes) -> None:
    """Rotate the x tick labels, so that long ones do not overlap."""
    for label in axes.get_xticklabels():
        label.set(rotation=30, horizontalalignment="right")


def draw_roc(axes: Axes, predictions: pd.DataFrame, positive_class: str, line: LineStyle) -> None:
    """Draw the mean over repeats of the ROC curve of `positive_class`, without markers."""
    false_positive_rates = np.linspace(0, 1, 201)
    curves = [
        np.interp(
            false_positive_rates,
            *compute_roc_curve(
                (repeat["truth"] == positive_class).to_numpy(),
                repeat[f"p_{positive_class}"].to_numpy(),
                compute_speaker_weights(repeat["speaker"].to_numpy()),
            ),
        )
        for _, repeat in predictions.groupby("repeat")
    ]
    line = line | {"marker": "none"}
    axes.plot([0, *false_positive_rates], [0, *np.mean(curves, axis=0)], **line)
    axes.set(xlabel="False positive rate", ylabel="True positive rate")


def draw_scores(axes: Axes, predictions: pd.DataFrame) -> None:
    """Draw a point for each true and predicted score, with the identity line."""
    draw_identity_line(axes, predictions["truth"].mean())
    draw_scatter(axes, predictions["truth"], predictions["prediction"], COLORS[0])


def draw_identity_line(axes: Axes, anchor: float) -> None:
    """Draw y = x, and set integer ticks. The axis limits grow to include `anchor`."""
    axes.axline((anchor, anchor), slope=1, **REFERENCE_LINE)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))


def draw_scatter(
    axes: Axes, x: ArrayLike, y: ArrayLike, color: str, marker: str = "o", label: str | None = None
) -> None:
    """Draw points. More than MAX_VECTOR_POINTS are rasterized, which keeps an SVG file small."""
    is_dense = np.size(x) > MAX_VECTOR_POINTS
    axes.plot(
        x,
        y,
        linestyle="none",
        color=color,
        marker=marker,
        markersize=2 if is_dense else 4,
        markeredgewidth=0,
        alpha=0.2 if is_dense else 0.55,
        rasterized=is_dense,
        label=label,
    )


def _draw_run(run: RunRecord, predictions: pd.DataFrame, figure: Figure) -> None:
    axes = figure.subplots()
    axes.set_title(f"{run.name}\n{run.headline}")
    if run.target == "score":
        draw_scores(axes, predictions)
        axes.set(xlabel="True score", ylabel="Predicted score, in each repeat")
        return
    for index, name in enumerate(list_positive_classes(run.classes)):
        line = get_series_style(index) | {"label": f"{name} against the rest"}
        draw_roc(axes, predictions, name, line)
    axes.plot([0, 1], [0, 1], **REFERENCE_LINE)
    axes.legend(loc="lower right")


def _compute_grid_shape(panel_count: int) -> tuple[int, int]:
    column_count = 2 if panel_count == 4 else min(panel_count, 3)
    return ceil(panel_count / column_count), column_count
