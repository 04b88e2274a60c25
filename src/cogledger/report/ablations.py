"""The table for a family's `Ablation`."""

from collections.abc import Iterator

from cogledger.catalog.specs import Ablation, format_target_key, get_contrast, strip_contrast
from cogledger.report.blocks import METRIC_LABELS, Row, Table, get_estimate
from cogledger.report.data import ReportData
from cogledger.report.paired_tests import build_paired_test_cells, describe_paired_tests
from cogledger.report.privacy import WITHHELD
from cogledger.results.record import HEADLINE_METRICS, RunRecord

SECONDARY_METRICS = {"label": ("f1_macro",), "score": ("mae_minority", "mae_majority")}


def build_ablation_table(data: ReportData, family: str, ablation: Ablation) -> Iterator[Table]:
    """Yield a table for each contrast that tests the runs of `family` against its reference.

    If none of `ablation.reference_runs` has a result, the reference is the first run by name.
    Runs whose target differs from the reference's are omitted.
    """
    contrasts = dict.fromkeys(get_contrast(run.name) for run in data.list_family_runs(family))
    for contrast in contrasts:
        yield from _build_contrast_table(data, family, ablation, contrast)


def _build_contrast_table(
    data: ReportData, family: str, ablation: Ablation, contrast: str | None
) -> Iterator[Table]:
    by_name = {
        strip_contrast(n): run for n, run in data.runs.items() if get_contrast(n) == contrast
    }
    # Sorted by name, so that no result affects which tests are made.
    names = sorted(name for name, run in by_name.items() if run.family == family)
    reference = next(by_name[n] for n in (*ablation.reference_runs, *names) if n in by_name)
    runs = [by_name[n] for n in dict.fromkeys([*names, *ablation.baselines]) if n in by_name]
    others = [run for run in runs if run is not reference and run.target == reference.target]
    if not (pairs := [(run, reference) for run in others]):
        return
    rows = [_build_metric_cells(data, reference)]
    for run, test_cells in zip(others, build_paired_test_cells(data, pairs), strict=True):
        rows.append(_build_metric_cells(data, run) | test_cells)
    title = f"{ablation.title}: ablation" + (f" ({contrast})" if contrast else "")
    caption = f"Each run minus {reference.name}. {describe_paired_tests(pairs)}"
    yield Table(
        format_target_key(f"ablation-{family}", contrast), title, caption, rows, [reference.name]
    )


def _build_metric_cells(data: ReportData, run: RunRecord) -> Row:
    headline = HEADLINE_METRICS[run.target]
    is_withheld = run.target == "score" and data.should_withhold_groups(run)
    row: Row = {"Run": run.name, METRIC_LABELS[headline]: get_estimate(run.metrics, headline)}
    for name in SECONDARY_METRICS[run.target]:
        row[METRIC_LABELS[name]] = WITHHELD if is_withheld else run.metrics[name]
    return row
