"""A recording's discourse features beside those of the training visits, for `predict --explain`."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cogledger.report.blocks import Block, Chart, Row, Table
from cogledger.report.plots import (
    MAX_FIGURE_WIDTH,
    REFERENCE_LINE,
    add_legend_below,
    get_series_style,
)
from cogledger.results.record import RunRecord

MAX_Z_SCORE = 4


def build_feature_blocks(
    run: RunRecord, features: pd.Series | None, training_features: pd.DataFrame | None
) -> Iterator[Block]:
    """Yield a chart and a table of `features`. The chart needs `training_features` that vary."""
    if features is None or (features := features.dropna().astype(float)).empty:
        return
    groups = {} if training_features is None else _split_by_target(run, training_features)
    if groups:
        yield from _build_chart(features, groups)
    rows: list[Row] = []
    for name, value in features.items():
        row: Row = {"Feature": str(name), "This recording": value}
        for group_name, group in groups.items():
            if name in group and group[name].notna().any():
                row[f"Median, {group_name}"] = float(group[name].median())
        rows.append(row)
    yield Table("features", "Discourse features", "Values are not standardized.", rows)


def _split_by_target(run: RunRecord, training_features: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return the features of each class, or of the majority and the minority of scores."""
    targets, features = training_features["truth"], training_features.drop(columns="truth")
    if run.classes:
        masks = {name: targets == name for name in run.classes}
    else:
        threshold = run.minority_below
        masks = {
            f"score {threshold:g} or more": targets >= threshold,
            f"below {threshold:g}": targets < threshold,
        }
    return {name: features[mask] for name, mask in masks.items() if mask.any()}


def _build_chart(features: pd.Series, groups: dict[str, pd.DataFrame]) -> Iterator[Chart]:
    pooled = pd.concat(groups.values()).filter(features.index)
    varying = pooled.loc[:, pooled.nunique() > 1]
    if varying.empty:
        return
    caption = (
        "A black diamond is this recording. Each colored line is the interquartile range of a "
        "group of training speakers, with a marker at its median. Values are clipped at "
        f"{MAX_Z_SCORE} standard deviations."
    )
    size = (MAX_FIGURE_WIDTH, 1.1 + (0.1 + 0.05 * len(groups)) * varying.shape[1])
    draw = partial(_draw_features, features, groups, varying.mean(), varying.std())
    yield Chart("features", "Features against the cohort", caption, draw, size)


def _draw_features(
    features: pd.Series,
    groups: dict[str, pd.DataFrame],
    mean: pd.Series,
    std: pd.Series,
    figure: Figure,
) -> None:
    def compute_z_scores(values: pd.Series | pd.DataFrame) -> pd.Series | pd.DataFrame:
        return ((values[mean.index] - mean) / std).clip(-MAX_Z_SCORE, MAX_Z_SCORE)

    axes, positions = figure.subplots(), np.arange(len(mean))
    for index, (name, group) in enumerate(groups.items()):
        low, median, high = compute_z_scores(group).quantile([0.25, 0.5, 0.75]).to_numpy()
        y = positions + 0.6 * ((index + 0.5) / len(groups) - 0.5)
        # Matplotlib omits a label that begins with an underscore, as a class name may.
        line = get_series_style(index) | {"linestyle": "none", "label": f" {name}"}
        axes.hlines(y, low, high, line["color"], linewidth=1.5)
        axes.plot(median, y, markersize=3, **line)
    axes.plot(compute_z_scores(features), positions, "D", color="black", label="This recording")
    axes.axvline(0, **REFERENCE_LINE)
    axes.set_yticks(positions, mean.index, size=8)
    axes.set(xlabel="Standard deviations from the cohort's mean", ylim=(len(mean) - 0.4, -0.6))
    add_legend_below(figure, axes, 4)
