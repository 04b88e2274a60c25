"""Charts of the best runs' predictions: ROC, calibration, confusion and scores."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cogledger.evaluation.weights import compute_speaker_weights
from cogledger.report.blocks import Chart
from cogledger.report.plots import (
    COLORS,
    REFERENCE_LINE,
    LineStyle,
    add_legend_below,
    compute_grid_size,
    create_panels,
    draw_identity_line,
    draw_roc,
    draw_scores,
    get_run_style,
    list_positive_classes,
    rotate_x_labels,
)
from cogledger.report.privacy import MIN_GROUP_SIZE
from cogledger.report.scope import Scope

PredictionsByRun = dict[str, pd.DataFrame]
FEATURED_RUNS_NOTE = (
    "Each family of methods is shown by its best run in cross-validation, and the control is the "
    "strongest on these data."
)
TARGET_BIN_COUNT = 10
# With fewer speakers in a bin, its observed frequency is mostly sampling noise.
TARGET_CALIBRATION_BIN_SIZE = 20
LEGEND_COLUMN_COUNT = 3
MAX_HORIZONTAL_LABEL_CHARACTERS = 16


def build_prediction_charts(scope: Scope) -> Iterator[Chart]:
    """Yield the charts of the scope's featured runs, unless a class is absent or withheld."""
    if scope.estimates and not scope.is_withheld:
        yield from (_build_label_charts if scope.target.classes else _build_score_chart)(scope)


def _build_label_charts(scope: Scope) -> Iterator[Chart]:
    if scope.has_withheld_class:
        return
    runs, classes = scope.featured_runs, list(scope.target.classes)
    predictions = {run.name: scope.get_predictions(run) for run in runs}
    panel_count = len(list_positive_classes(classes))
    legend_height = 0.2 * ceil(len(runs) / LEGEND_COLUMN_COUNT)
    size = (6.2, 3.6) if panel_count == 1 else compute_grid_size(panel_count, 2.3, legend_height)
    caption = (
        "Each curve is the mean over any repeats, for one class against the rest. Closer to the "
        "top "
        f"left is better, and the diagonal is chance level. {FEATURED_RUNS_NOTE}"
    )
    draw = partial(_draw_curves, draw_roc, predictions, classes)
    yield scope.create_chart("roc", "ROC curves", caption, draw, size)

    caption = (
        "Predictions are sorted into bins of similar size. On the diagonal, the predicted "
        "probability equals the observed frequency."
    )
    draw = partial(_draw_curves, _draw_calibration, predictions, classes)
    yield scope.create_chart("calibration", "Calibration", caption, draw, size)

    caption = (
        "Each row is a true class, and each cell is the share of it with that prediction, over "
        "any repeats. The diagonal is each class's recall."
    )
    draw = partial(_draw_confusion_matrices, predictions, classes)
    size = compute_grid_size(len(runs), 1.4 + 0.3 * len(classes))
    yield scope.create_chart("confusion", "Confusion", caption, draw, size)


def _build_score_chart(scope: Scope) -> Iterator[Chart]:
    """An export shows bins of speakers instead of visits."""
    data, runs = scope.data, scope.featured_runs
    predictions = {run.name: scope.get_predictions(run) for run in runs}
    if data.public:
        caption = (
            f"Each point is the mean of a bin of {MIN_GROUP_SIZE} or more speakers, with the "
            "standard deviation of their predictions."
        )
    else:
        caption = "Each point is one prediction of a visit."
    caption += (
        " Perfect predictions lie on the dotted line. A lower slope means that the predictions "
        f"shrink toward the mean. {FEATURED_RUNS_NOTE}"
    )
    draw_points = _draw_binned_scores if data.public else draw_scores
    draw = partial(_draw_score_panels, draw_points, predictions)
    size = compute_grid_size(len(runs), 2.4)
    yield scope.create_chart(
        "true-against-predicted", "True against predicted", caption, draw, size
    )


def split_into_bins(rows: pd.DataFrame, column: str, min_speakers: int) -> list[pd.DataFrame]:
    """Return `rows`, sorted by `column`, in bins of at least `min_speakers` distinct speakers.

    Equal values share a bin. The list is empty if `rows` has fewer speakers than one bin needs.
    """
    rows = rows.sort_values(column, kind="stable")
    values, boundaries, bin_speakers = rows[column].to_numpy(), [0], set()
    # With repeats, a few rows can already have `min_speakers` distinct speakers.
    min_share = max(1 / TARGET_BIN_COUNT, min_speakers / rows["speaker"].nunique())
    min_row_count = int(len(rows) * min_share)
    for end, speaker in enumerate(rows["speaker"].tolist(), 1):
        bin_speakers.add(speaker)
        is_full = len(bin_speakers) >= min_speakers and end - boundaries[-1] >= min_row_count
        if is_full and (end == len(rows) or values[end] != values[end - 1]):
            boundaries.append(end)
            bin_speakers = set()
    # The last bin takes the remaining rows.
    boundaries[-1] = len(rows)
    return [rows.iloc[start:end] for start, end in pairwise(boundaries)]


def compute_confusion_matrix(predictions: pd.DataFrame, classes: list[str]) -> np.ndarray:
    """Return the speaker-weighted confusion matrix. Rows are true classes, and each sums to 1."""
    cells = _add_weights(predictions).groupby(["truth", "prediction"])["weight"].sum().unstack()
    weights = cells.reindex(index=classes, columns=classes).fillna(0).to_numpy()
    return weights / weights.sum(axis=1, keepdims=True)


def _add_weights(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(weight=compute_speaker_weights(rows["speaker"].to_numpy()))


def _average_by_weight(values: pd.Series, rows: pd.DataFrame) -> float:
    return float(np.average(values, weights=rows["weight"]))


def _draw_curves(
    draw_curve: Callable[[Axes, pd.DataFrame, str, LineStyle], None],
    predictions_by_run: PredictionsByRun,
    classes: list[str],
    figure: Figure,
) -> None:
    positive_classes = list_positive_classes(classes)
    panels = create_panels(figure, len(positive_classes))
    for axes, positive_class in zip(panels, positive_classes, strict=True):
        axes.plot([0, 1], [0, 1], **REFERENCE_LINE)
        for index, (name, predictions) in enumerate(predictions_by_run.items()):
            draw_curve(axes, predictions, positive_class, get_run_style(index, name))
        axes.set(title=positive_class, xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    if len(panels) == 1:
        panels[0].legend(loc="center left", bbox_to_anchor=(1.02, 0.5))
    else:
        add_legend_below(figure, panels[0], LEGEND_COLUMN_COUNT)


def _draw_calibration(
    axes: Axes, predictions: pd.DataFrame, positive_class: str, line: LineStyle
) -> None:
    speaker_count, column = predictions["speaker"].nunique(), f"p_{positive_class}"
    min_speakers = max(MIN_GROUP_SIZE, min(TARGET_CALIBRATION_BIN_SIZE, speaker_count // 3))
    bins = split_into_bins(_add_weights(predictions), column, min(min_speakers, speaker_count))
    predicted = [_average_by_weight(rows[column], rows) for rows in bins]
    observed = [_average_by_weight(rows["truth"] == positive_class, rows) for rows in bins]
    line = line | {"linewidth": 1}
    axes.plot(predicted, observed, **line)
    axes.set(xlabel="Predicted probability", ylabel="Observed share")


def _draw_confusion_matrices(
    predictions_by_run: PredictionsByRun, classes: list[str], figure: Figure
) -> None:
    positions, panels = range(len(classes)), create_panels(figure, len(predictions_by_run))
    for axes, (name, predictions) in zip(panels, predictions_by_run.items(), strict=True):
        shares = compute_confusion_matrix(predictions, classes)
        axes.pcolormesh(positions, positions, shares, cmap="Blues", vmin=0, vmax=1)
        for (y, x), share in np.ndenumerate(shares):
            color = "white" if share > 0.6 else "black"
            axes.text(x, y, f"{share:.0%}", ha="center", va="center", color=color)
        axes.set_xticks(positions, classes)
        if sum(map(len, classes)) > MAX_HORIZONTAL_LABEL_CHARACTERS:
            rotate_x_labels(axes)
        axes.set_yticks(positions, classes)
        axes.set(title=name.replace("/", "/\n"), xlabel="Predicted", ylabel="True")
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)


def _draw_score_panels(
    draw_points: Callable[[Axes, pd.DataFrame], None],
    predictions_by_run: PredictionsByRun,
    figure: Figure,
) -> None:
    panels = create_panels(figure, len(predictions_by_run), sharex=True, sharey=True)
    for axes, (name, predictions) in zip(panels, predictions_by_run.items(), strict=True):
        draw_points(axes, predictions)
        axes.set(title=name, xlabel="True score", ylabel="Predicted score")
        axes.tick_params(labelbottom=True, labelleft=True)
    # Both axes get the same range, so that the identity line is the diagonal.
    limits = [*panels[0].get_xlim(), *panels[0].get_ylim()]
    panels[0].set(xlim=(min(limits), max(limits)), ylim=(min(limits), max(limits)))


def _draw_binned_scores(axes: Axes, predictions: pd.DataFrame) -> None:
    draw_identity_line(axes, predictions["truth"].mean())
    for rows in split_into_bins(_add_weights(predictions), "truth", MIN_GROUP_SIZE):
        mean_target = _average_by_weight(rows["truth"], rows)
        mean_prediction = _average_by_weight(rows["prediction"], rows)
        std = _average_by_weight((rows["prediction"] - mean_prediction) ** 2, rows) ** 0.5
        axes.errorbar(mean_target, mean_prediction, std, fmt="o", color=COLORS[0], linewidth=1)
