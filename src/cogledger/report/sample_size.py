"""How many more speakers: the ensemble's learning curve, and the cost of a narrower interval."""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from cogledger.evaluation.intervals import CROSS_VALIDATION_INFLATION
from cogledger.evaluation.sample_size import count_speakers_for_auc, count_speakers_for_rmse
from cogledger.report.blocks import METRIC_LABELS, Block, Chart, Row, Table
from cogledger.report.plots import COLORS
from cogledger.report.scope import Scope
from cogledger.results.repository import read_run_file
from cogledger.results.tables import LEARNING_CURVE_FILE
from cogledger.results.types import LearningCurvePoint

AUC_WIDTHS = (0.3, 0.2, 0.15, 0.1, 0.05)
# As shares of the RMSE.
RMSE_WIDTHS = (0.5, 0.4, 0.3, 0.2, 0.1)


def build_sample_size_blocks(scope: Scope) -> Iterator[Block]:
    """Yield the learning curve and the table of speakers needed, from cross-validation."""
    yield from _build_learning_curve(scope)
    yield from _build_speakers_table(scope)


def _build_learning_curve(scope: Scope) -> Iterator[Chart]:
    if not (run := scope.primary_run) or LEARNING_CURVE_FILE not in run.files:
        return
    points = json.loads(read_run_file(scope.data.study, run, LEARNING_CURVE_FILE))
    if len(points) > 1:
        caption = (
            f"{run.name} in the first repeat, refitted on subsamples of each fold's training "
            "speakers, with 95% intervals. If the curve still improves at its right end, more "
            "speakers should give a better model."
        )
        draw = partial(_draw_learning_curve, points, METRIC_LABELS[scope.metric])
        yield scope.create_chart(
            f"learning-curve-{scope.target.name}", "Learning curve", caption, draw, (4.8, 3.2)
        )


def _build_speakers_table(scope: Scope) -> Iterator[Table]:
    run, label = scope.lead_run, METRIC_LABELS[scope.metric]
    estimate, speaker_count = scope.estimates[run.name], run.cohort["speakers"]
    low, high = (run.metrics[f"{scope.metric}_{bound}"] for bound in ("low", "high"))
    if low is None or high is None or low == high:
        return
    if scope.target.classes:
        counts = {
            width: count_speakers_for_auc(
                estimate.value, estimate.class_sizes, width, CROSS_VALIDATION_INFLATION
            )
            for width in AUC_WIDTHS
        }
    else:
        widths = [share * estimate.value for share in RMSE_WIDTHS]
        counts = {
            w: count_speakers_for_rmse(estimate.value, high, speaker_count, w) for w in widths
        }
    rows: list[Row] = [
        {
            "Width of the interval": width,
            "Speakers": count,
            "More than now": max(0, count - speaker_count),
        }
        for width, count in counts.items()
    ]
    caption = (
        f"The 95% interval of the {label} of {run.name} is {high - low:.2f} wide with "
        f"{speaker_count:,} speakers. The counts assume that the {label} stays "
        f"{estimate.value:.2f}, "
        "and that new speakers are like the present ones. A worse model needs more."
    )
    yield scope.create_table(
        f"speakers-needed-{scope.target.name}", "Speakers needed", caption, rows
    )


def _draw_learning_curve(points: list[LearningCurvePoint], label: str, figure: Figure) -> None:
    rows = [(p["speakers"], p["value"], p["low"], p["high"]) for p in points]
    counts, values, lows, highs = np.array(rows, float).T
    axes = figure.subplots()
    axes.fill_between(counts, lows, highs, color=COLORS[0], alpha=0.15, linewidth=0)
    axes.plot(counts, values, marker="o", color=COLORS[0])
    axes.set(xlabel="Training speakers per fold", ylabel=label, xlim=(0, None))
