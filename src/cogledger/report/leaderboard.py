"""The terminal output of `cogledger runs`."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import cast

from rich import box
from rich.table import Column, Table

from cogledger.catalog.specs import format_target_key, get_contrast
from cogledger.core.english import format_count
from cogledger.core.files import JsonValue
from cogledger.report.terminal import SYNTHETIC_WARNING, Terminal
from cogledger.results.record import HEADLINE_METRICS, format_metric, has_mixed_snapshots
from cogledger.results.sets import CROSS_VALIDATION, TEST_SET, EvaluationSet, list_evaluation_sets
from cogledger.results.types import RunOverview, RunSummary, SkippedRun

# The headings of the metrics beside the headline metric, by target.
NARROW_COLUMNS = {
    "label": {"sensitivity": "Sens.", "specificity": "Spec."},
    "score": {"mae": "MAE"},
}
WIDE_COLUMNS = {
    "label": {
        "sensitivity": "Sens.",
        "specificity": "Spec.",
        "f1_macro": "F1",
        "balanced_accuracy": "Bal. acc.",
    },
    "score": {"mae": "MAE", "mae_minority": "Minority", "r2": "R²"},
}
MIN_WIDE_WIDTH = 105
SWEEP_RUN_PATTERN = re.compile(r"(augmentation/.+)-k\d+")
VERDICT_NOTE = (
    "Beats: better than each control, at a p below 0.05 that is corrected for the number of runs. "
    "A control plus speech must beat only that control and control/all."
)
OUTDATED_VERDICT_NOTE = (
    "Beats is not corrected for the number of runs. Run `dvc repro` to update it."
)

# The runs that one row represents, best first. The row shows the first.
RunGroup = list[RunSummary]


def print_runs(
    runs: list[RunSummary], skipped: list[SkippedRun], *, expand_sweeps: bool, top: int | None
) -> None:
    """Print a table for each target, followed by footnotes and the runs without a result.

    Args:
        runs: The runs, best first within each target.
        skipped: The runs that were skipped or that failed.
        expand_sweeps: Whether each run of a sweep over k has a row. Otherwise its best run does.
        top: The number of rows in each table, to which the strongest control is added. Skipped
            runs are then only counted. None prints everything.
    """
    terminal = Terminal()
    if any(run["synthetic"] for run in runs):
        terminal.print_warning(SYNTHETIC_WARNING + "\n")
    omitted_ids: set[str] = set()
    has_folded_row = False
    for title, groups, evaluation_set in _build_tables(runs, expand_sweeps):
        shown = groups if top is None else _select_top_groups(groups, top, evaluation_set)
        _print_table(terminal, title, shown, evaluation_set)
        if evaluation_set == CROSS_VALIDATION:
            omitted_ids |= {run["id"] for group in groups if group not in shown for run in group}
        has_folded_row |= any(len(group) > 1 for group in shown)

    if runs:
        terminal.print("Brackets are 95% intervals. The best of many runs is optimistic.")
    else:
        terminal.print("No run has a result." if skipped else "No results yet. Run `dvc repro`.")
    if verdicts := [run["against_control"] for run in runs if run["against_control"]]:
        terminal.print(VERDICT_NOTE if "p_uncorrected" in verdicts[0] else OUTDATED_VERDICT_NOTE)
    for (corpus, reason), run_count in Counter(
        i for run in runs if run["status"] == "current" for i in run.get("unscored", {}).items()
    ).items():
        terminal.print(f"{format_count(run_count, 'run')} not scored on {corpus}: {reason}.")
    for corpus, target in _list_unlabeled_corpora(runs):
        terminal.print(
            f"{corpus} has no {target}, so no metrics. Each {target} run's predictions for it are "
            "in its predictions-external.csv."
        )
    if has_folded_row:
        terminal.print("(of N): best of a sweep over k, which is optimistic. `--sweeps` shows all.")
    if omitted_ids:
        count = format_count(len(omitted_ids), "run")
        terminal.print(f"{count} left out. `cogledger runs` shows the full leaderboard.")
    if mixed := [f"{r['name']} ({r['id']})" for r in runs if has_mixed_snapshots(r["params"])]:
        terminal.print_warning(f"\nAnnotated by more than one model snapshot: {', '.join(mixed)}")

    listed = [run for run in skipped if top is None or run["status"] == "failed"]
    if unlisted_count := len(skipped) - len(listed):
        count = format_count(unlisted_count, "run")
        terminal.print(f"{count} skipped. `cogledger runs --skipped` shows the reasons.")
    if listed:
        terminal.print()
        print_skipped_runs(listed)


def print_skipped_runs(skipped: list[SkippedRun]) -> None:
    """Print the names of the skipped and failed runs, grouped by reason."""
    terminal, names_by_reason = Terminal(), defaultdict(list)
    for run in skipped:
        names_by_reason[f"{run['status'].capitalize()}: {run['reason']}."].append(run["name"])
    for index, (reason, names) in enumerate(sorted(names_by_reason.items())):
        terminal.print_heading(f"\n{reason}" if index else reason)
        terminal.print(", ".join(names))
    if not skipped:
        terminal.print("No run was skipped or failed.")


def describe_evaluation(run: RunOverview, params: Mapping[str, JsonValue]) -> str:
    """Return a line such as "Label: 30 speakers (18 Control, 12 AD), 3 × 5 folds"."""
    cohort = run["cohort"]
    if run["target"] == "label":
        classes = cast(list[str], params["target.classes"])
        groups = ", ".join(f"{cohort[f'speakers_{name}']} {name}" for name in classes)
    else:
        groups = f"{cohort['speakers_minority']} below {params['target.minority_below']:g}"
    repeats, folds = params["evaluation.repeats"], params["evaluation.folds"]
    scheme = "leave-one-speaker-out" if folds == "loo" else f"{repeats} × {folds} folds"
    target = format_target_key(run["target"].capitalize(), get_contrast(run["name"]))
    return f"{target}: {cohort['speakers']} speakers ({groups}), {scheme}"


def _list_unlabeled_corpora(runs: list[RunSummary]) -> list[tuple[str, str]]:
    """Return each external corpus that was predicted without a target, with that target."""
    return sorted(
        {
            (corpus, run["target"])
            for run in runs
            for corpus, metrics in run["external"].items()
            if run["status"] == "current" and HEADLINE_METRICS[run["target"]] not in metrics
        }
    )


def _build_tables(
    runs: list[RunSummary], expand_sweeps: bool
) -> list[tuple[str, list[RunGroup], EvaluationSet]]:
    """Return each table's title, its rows and its set of speakers."""
    # After an interrupted `dvc repro`, current runs may differ in their speakers or classes.
    runs_by_title = defaultdict(list)
    for run in runs:
        if run["status"] == "current":
            runs_by_title[describe_evaluation(run, run["params"])].append(run)
        else:
            runs_by_title[f"Superseded {run['target']} runs"].append(run)
    tables = []
    for title, members in runs_by_title.items():
        groups = [[run] for run in members] if expand_sweeps else _fold_sweeps(members)
        tables.append((title, groups, CROSS_VALIDATION))
        headline = HEADLINE_METRICS[members[0]["target"]]
        for evaluation_set in list_evaluation_sets(members)[1:]:
            # Never folded on the test set: `evaluation.test_runs` names each run.
            rows = [[run] for run in members] if evaluation_set == TEST_SET else groups
            if scored := [g for g in rows if headline in evaluation_set.get_metrics(g[0])]:
                tables.append(
                    (_describe_set(title, scored[0][0], evaluation_set), scored, evaluation_set)
                )
    return tables


def _describe_set(title: str, run: RunSummary, evaluation_set: EvaluationSet) -> str:
    text, metrics = (
        f"{title.partition(':')[0]}, {evaluation_set.location}",
        evaluation_set.get_metrics(run),
    )
    if evaluation_set.corpus and run["status"] == "current":
        text += f": {format_count(int(metrics['speakers'] or 0), 'speaker')}"
        if (share := metrics.get("unlike_share")) is not None:
            text += f", {share:.0%} of visits unlike the training speech"
    return text


def _fold_sweeps(runs: list[RunSummary]) -> list[RunGroup]:
    """Return one group per sweep of current runs, and one per other run, in the given order."""
    groups: dict[str, RunGroup] = defaultdict(list)
    for run in runs:
        sweep = SWEEP_RUN_PATTERN.fullmatch(run["name"]) if run["status"] == "current" else None
        groups[sweep[1] if sweep else run["id"]].append(run)
    return list(groups.values())


def _select_top_groups(
    groups: list[RunGroup], top: int, evaluation_set: EvaluationSet
) -> list[RunGroup]:
    # Imported here, so that the full leaderboard does not load pydantic.
    from cogledger.catalog.selection import is_reference_control

    def get_strength(group: RunGroup) -> float:
        value = evaluation_set.get_metrics(group[0])[HEADLINE_METRICS[group[0]["target"]]] or 0
        return value if group[0]["target"] == "label" else -value

    controls = sorted(
        (g for g in groups if is_reference_control(g[0]["name"])), key=get_strength, reverse=True
    )
    return groups[:top] + [group for group in controls[:1] if group not in groups[:top]]


def _print_table(
    terminal: Terminal, title: str, groups: list[RunGroup], evaluation_set: EvaluationSet
) -> None:
    runs = [group[0] for group in groups]
    target = runs[0]["target"]
    headline = HEADLINE_METRICS[target]
    headings = (WIDE_COLUMNS if terminal.width >= MIN_WIDE_WIDTH else NARROW_COLUMNS)[target]
    if evaluation_set == CROSS_VALIDATION and any(
        "permutation_p" in run["metrics"] for run in runs
    ):
        headings = headings | {"permutation_p": "Perm. p"}
    verdicts = [evaluation_set.get_verdict(run["against_control"]) for run in runs]
    table = Table(
        Column("Run", overflow="fold"),
        Column("Id", no_wrap=True),
        Column(headline.upper(), no_wrap=True),
        *(Column(heading, justify="right", no_wrap=True) for heading in headings.values()),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    if any(verdicts):
        table.add_column("Beats", no_wrap=True)
    for run, group, verdict in zip(runs, groups, verdicts, strict=True):
        # A longer suffix would wrap at 80 columns.
        label = f"{run['name']} (of {len(group)})" if len(group) > 1 else run["name"]
        metrics = evaluation_set.get_metrics(run)
        values = [metrics.get(name) for name in headings]
        cells = ["-" if value is None else f"{value:z.2f}" for value in values]
        if verdict:
            cells.append("yes" if verdict["beats"] else "no")
        interval = format_metric(metrics, headline)
        table.add_row(label, run["id"], interval, *cells)
    terminal.print_heading(title)
    terminal.print(table)
    terminal.print()
