"""The report's lists of runs: a leaderboard for each set of speakers, and runs without a result."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from cogledger.catalog.families.control import PLUS_SPEECH
from cogledger.catalog.selection import is_reference_control
from cogledger.catalog.specs import strip_contrast
from cogledger.report.blocks import METRIC_LABELS, Block, Chart, Estimate, PValue, Row, Table
from cogledger.report.data import ReportData
from cogledger.report.plots import COLORS, GRAY, MAX_FIGURE_WIDTH, REFERENCE_LINE
from cogledger.report.privacy import WITHHELD
from cogledger.report.scope import Scope
from cogledger.results.record import RunRecord
from cogledger.results.repository import list_skipped
from cogledger.results.sets import CROSS_VALIDATION

SECONDARY_METRICS = {"label": ("f1_macro",), "score": ("mae", "r2")}
AXIS_LABELS = {"label": "AUC (higher is better)", "score": "RMSE (lower is better)"}
SET_DESCRIPTIONS = {
    "cv": "Best first, with 95% intervals.",
    "test": "Each model was fitted on all training speakers.",
    "site": (
        "Each site was predicted by models fitted on the other sites, and the predictions pooled."
    ),
    "external": "Each model was fitted on all of the study's own training speakers.",
}


def build_ranking_blocks(scope: Scope) -> Iterator[Block]:
    """Yield a chart and a table of every run's headline metric and verdict."""
    if not scope.is_withheld and scope.estimates:
        yield _build_interval_chart(scope)
    yield _build_leaderboard_table(scope)


def build_skipped_runs_table(data: ReportData) -> Iterator[Table]:
    """Yield a table of the skipped and failed runs, and those that an external corpus lacks."""
    outcomes: list[tuple[str, str, str]] = [
        (run["status"], run["reason"], run["name"]) for run in list_skipped(data.study)
    ]
    outcomes += [
        (f"not scored on {corpus}", reason, run.name)
        for run in data.runs.values()
        for corpus, reason in run.unscored.items()
    ]
    names_by_outcome = defaultdict(list)
    for status, reason, name in outcomes:
        # A reason may name a speaker or a file.
        names_by_outcome[status, "" if data.public else reason].append(name)
    rows: list[Row] = [
        {"Status": status, "Reason": reason or None, "Runs": ", ".join(names)}
        for (status, reason), names in sorted(names_by_outcome.items())
    ]
    if rows:
        caption = "A skipped run lacks a required input. A failed run could not be fitted."
        yield Table("without-result", "Runs without a result", caption, rows)


def _build_interval_chart(scope: Scope) -> Chart:
    runs = [run for run in scope.runs if run.name in scope.estimates]
    caption = "Each marker is a run's result, and its line is the 95% interval."
    if scope.strongest_control:
        caption += (
            " Gray squares are controls, whose inputs should not reveal cognition, and the dotted "
            "line is the strongest. A result near that line is weak evidence for a method."
        )
    if any(PLUS_SPEECH in run.name for run in runs):
        caption += " A green diamond is a control with speech added."
    size = (MAX_FIGURE_WIDTH, 1.1 + 0.17 * len(runs))
    title = f"{METRIC_LABELS[scope.metric]} of every run"
    return scope.create_chart(
        scope.metric, title, caption, partial(_draw_intervals, scope, runs), size
    )


def _build_leaderboard_table(scope: Scope) -> Table:
    rows = []
    for run in scope.runs:
        row, metrics = scope.build_metric_cells(run, scope.metric), scope.get_metrics(run)
        for name in SECONDARY_METRICS[scope.target.name]:
            row[METRIC_LABELS[name]] = WITHHELD if scope.is_withheld else metrics.get(name)
        if (verdict := scope.get_verdict(run)) and not scope.is_withheld:
            row |= {
                "Against": strip_contrast(verdict["control"])
                .partition("/")[2]
                .removesuffix("-score"),
                "Difference": Estimate(
                    verdict["difference"], verdict["low"], verdict["high"], True
                ),
                "p, corrected": PValue(verdict["p"]),
                "Beats": "yes" if verdict["beats"] else "no",
            }
        if (permutation_p := metrics.get("permutation_p")) is not None:
            row["p, permuted"] = PValue(permutation_p)
        rows.append(row)
    caption = SET_DESCRIPTIONS[scope.set.kind]
    if scope.set != CROSS_VALIDATION:
        caption += " Runs are in the order of their cross-validated result, with 95% intervals."
    if any("Beats" in row for row in rows):
        caption += (
            " A run beats the controls (shaded) only if it beats each one. The difference is its "
            f"{METRIC_LABELS[scope.metric]} minus that of the control that is hardest for it to "
            "beat. p is one-sided, so it is near 1 for a run that is worse. It is corrected for "
            "all the runs tested on these data, and the intervals are not."
        )
    if any(PLUS_SPEECH in run.name for run in scope.runs):
        caption += " A control plus speech must beat only that control and control/all."
    name = "leaderboard" if scope.set == CROSS_VALIDATION else scope.set.key
    title = f"Runs on the {scope.target_title}, {scope.set.location}"
    return Table(f"{name}-{scope.target.key}", title, caption, rows, scope.control_names)


def _draw_intervals(scope: Scope, runs: list[RunRecord], figure: Figure) -> None:
    names = [run.name for run in runs]
    values, lows, highs = (
        np.array([scope.get_metrics(run)[scope.metric + suffix] for run in runs], float)
        for suffix in ("", "_low", "_high")
    )
    axes, positions = figure.subplots(), np.arange(len(runs))
    is_control = np.array(list(map(is_reference_control, names)))
    is_plus_speech = np.array([PLUS_SPEECH in name for name in names])
    for mask, color, marker in (
        (~is_control & ~is_plus_speech, COLORS[0], "o"),
        (is_control, GRAY, "s"),
        (is_plus_speech, COLORS[2], "D"),
    ):
        axes.hlines(positions[mask], lows[mask], highs[mask], color, linewidth=1.2)
        axes.plot(values[mask], positions[mask], marker, color=color)
    if control := scope.strongest_control:
        axes.axvline(values[names.index(control.name)], **REFERENCE_LINE)
    axes.set_yticks(positions, names, size=8)
    axes.tick_params("y", length=0)
    axes.set(xlabel=AXIS_LABELS[scope.target.name], ylim=(len(runs) - 0.4, -0.6))
