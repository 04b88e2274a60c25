"""The blocks that follow the ablation table in the augmentation section."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from cogledger.catalog.families.augmentation import AUGMENTATION, SAMPLE_SOURCES
from cogledger.report.blocks import METRIC_LABELS, Block, Chart, Row, Table
from cogledger.report.data import ReportData
from cogledger.report.embedding_chart import build_embedding_chart
from cogledger.report.paired_tests import build_paired_test_cells, describe_paired_tests
from cogledger.report.plots import (
    COLORS,
    GRAY,
    MAX_FIGURE_WIDTH,
    add_legend_below,
    create_panels,
    get_series_style,
    rotate_x_labels,
)
from cogledger.results.record import RunRecord
from cogledger.results.repository import read_run_file
from cogledger.results.sets import CROSS_VALIDATION

REWRITE_SOURCES = ("similarity", "random")
BALANCING_SOURCES = ("duplicate", "noise")
# A run with this suffix selects k on the inner folds, so it belongs to no sweep.
TUNED_K_SUFFIX = "-auto"
MAX_HORIZONTAL_LABELS = 7

# Runs by their source of samples, then by k.
Sweeps = dict[str, dict[int, RunRecord]]


def build_augmentation_blocks(data: ReportData) -> Iterator[Block]:
    """Yield the tests of rewrites against balancing, and the charts of the augmentation paper."""
    sweeps: Sweeps = defaultdict(dict)
    tuned_runs = []
    for run in data.list_family_runs(AUGMENTATION.name):
        if run.name.endswith(TUNED_K_SUFFIX):
            tuned_runs.append(run)
        else:
            settings = run.variant.settings
            sweeps[settings["source"]][settings["k"][0]] = run
    yield from _build_balancing_table(data, sweeps)
    if set(sweeps) - {"none"}:
        yield from _build_error_charts(data, sweeps)
    # The smallest k is the most selective: a large one uses nearly every style.
    runs = [sweep[min(sweep)] for source in REWRITE_SOURCES if (sweep := sweeps.get(source))]
    yield from _build_style_chart(data, runs + tuned_runs)
    yield from build_embedding_chart(data)


def _build_balancing_table(data: ReportData, sweeps: Sweeps) -> Iterator[Table]:
    pairs = [
        (run, reference)
        for source in REWRITE_SOURCES
        for k, run in sweeps.get(source, {}).items()
        for balancing_source in BALANCING_SOURCES
        if (reference := sweeps.get(balancing_source, {}).get(k))
    ]
    if not pairs:
        return
    pairs.sort(key=lambda pair: pair[0].name)
    rows: list[Row] = [
        {"Run": run.name, "Against": reference.name, **cells}
        for (run, reference), cells in zip(pairs, build_paired_test_cells(data, pairs), strict=True)
    ]
    caption = (
        "Duplicates and noise balance the scores as rewrites do, without an LLM. Rewrites help "
        f"only if they outperform both. {describe_paired_tests(pairs)}"
    )
    yield Table("rewrites-against-balancing", "Rewrites against balancing alone", caption, rows)


def _build_error_charts(data: ReportData, sweeps: Sweeps) -> Iterator[Chart]:
    size = (MAX_FIGURE_WIDTH, 3.2)
    caption = (
        "Lower RMSE and higher R² are better. Rewrites (similarity, random) must outperform both "
        "no augmentation and balancing alone (duplicate, noise). The random line is the first "
        "seed, and its band is the range over all seeds. The paired tests above show whether a "
        "difference is significant."
    )
    draw = partial(_draw_sweeps, sweeps, {"rmse": "", "r2": ""}, sharey=False)
    yield Chart("error-against-k", "Error against k", caption, draw, size, CROSS_VALIDATION.title)

    run = data.list_family_runs(AUGMENTATION.name)[0]
    has_both_groups = None not in (run.metrics["mae_minority"], run.metrics["mae_majority"])
    if has_both_groups and not data.should_withhold_groups(run):
        minority_count = run.cohort["speakers_minority"]
        titles = {
            "mae_minority": f"Scores below {run.minority_below:g} ({minority_count:,} speakers)",
            "mae_majority": f"The rest ({run.cohort['speakers'] - minority_count:,} speakers)",
        }
        caption = (
            "Augmentation should reduce the minority's error (left) without increasing the "
            "majority's (right). A decrease in one and an increase in the other indicates only a "
            "shift of the predictions."
        )
        draw = partial(_draw_sweeps, sweeps, titles, sharey=True)
        yield Chart(
            "minority-against-majority",
            "Minority against majority",
            caption,
            draw,
            size,
            CROSS_VALIDATION.title,
        )


def _draw_sweeps(sweeps: Sweeps, titles: dict[str, str], figure: Figure, sharey: bool) -> None:
    """Draw a panel for each metric in `titles`, with a line for each source."""
    panels = create_panels(figure, len(titles), sharey=sharey)
    for axes, (metric, title) in zip(panels, titles.items(), strict=True):
        for run in sweeps.get("none", {}).values():
            if (value := run.metrics[metric]) is not None:
                axes.axhline(value, color=GRAY, linestyle="--", linewidth=1, label="none")
        for index, source in enumerate(SAMPLE_SOURCES):
            if not (k_values := sorted(sweeps.get(source, {}))):
                continue
            values, minima, maxima = (
                np.array([sweeps[source][k].metrics.get(metric + suffix) for k in k_values], float)
                for suffix in ("", "_seed_min", "_seed_max")
            )
            line = get_series_style(index) | {"linewidth": 1.2, "label": source}
            axes.plot(k_values, values, **line)
            if not np.isnan(minima).any():
                color = line["color"]
                axes.fill_between(k_values, minima, maxima, color=color, alpha=0.15, linewidth=0)
        axes.set_xticks(sorted({k for sweep in sweeps.values() for k in sweep if k}))
        axes.set_xlabel("k, the maximum samples per speaker")
        axes.set(title=title, ylabel=METRIC_LABELS[metric])
    add_legend_below(figure, panels[0], len(SAMPLE_SOURCES) + 1)


def _build_style_chart(data: ReportData, runs: list[RunRecord]) -> Iterator[Chart]:
    counts_by_run: dict[str, Counter[str]] = defaultdict(Counter)
    for run in runs:
        for fold in json.loads(read_run_file(data.study, run, "chosen.json")):
            if fold["fold"] != "test" and fold["styles"]:
                counts_by_run[run.name].update(fold["styles"])
    if counts_by_run:
        caption = (
            "Each style's share of the rewrites that a run trained on, over all folds. A high "
            "share for similarity indicates a style that is close to real speech. The random run "
            "shows the variation due to chance."
        )
        draw = partial(_draw_style_shares, counts_by_run)
        yield Chart(
            "styles-chosen",
            "Styles chosen",
            caption,
            draw,
            (MAX_FIGURE_WIDTH, 3),
            CROSS_VALIDATION.title,
        )


def _draw_style_shares(counts_by_run: dict[str, Counter[str]], figure: Figure) -> None:
    axes, first_counts = figure.subplots(), next(iter(counts_by_run.values()))
    used_styles = {style for counts in counts_by_run.values() for style in counts}
    styles = sorted(used_styles, key=lambda style: (-first_counts[style], style))
    run_count, positions = len(counts_by_run), np.arange(len(styles))
    bar_width = 0.8 / run_count
    for index, (name, counts) in enumerate(counts_by_run.items()):
        shares = [counts[style] / counts.total() for style in styles]
        x = positions + (index - (run_count - 1) / 2) * bar_width
        axes.bar(x, shares, bar_width, color=COLORS[index], label=name.partition("/")[2])
    axes.set_xticks(positions, styles, size=8)
    if len(styles) > MAX_HORIZONTAL_LABELS:
        rotate_x_labels(axes)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_ylabel("Share of the rewrites used")
    add_legend_below(figure, axes, run_count)
