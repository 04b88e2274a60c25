"""Validate every table, test each run against its control, and write the report."""

from pathlib import Path
from typing import TypedDict

import pandas as pd

from cogledger.catalog.specs import format_target_key, get_contrast
from cogledger.catalog.tables import SCHEMAS
from cogledger.core.csv_files import encode_csv_table
from cogledger.core.files import JsonValue, encode_json, write_atomically
from cogledger.report.blocks import Chart
from cogledger.report.data import ReportData
from cogledger.report.document import REPORT_TITLE, build_sections
from cogledger.report.page import render_page
from cogledger.report.plots import render_chart
from cogledger.results.repository import VERDICTS_PATH
from cogledger.results.sets import HELD_OUT_SITES
from cogledger.results.types import Metrics
from cogledger.study.schemas.evaluation import PREDICTIONS
from cogledger.study.study import Study
from cogledger.study.tables import read_table
from cogledger.study.validation import check_table

NOTICE = (
    "For research, not diagnosis. This page can show individual speakers, so keep it as private "
    "as the corpus. “cogledger export” writes a version to publish."
)


class TableCheck(TypedDict):
    """An entry of checks.json: a table's row count, and the expectations that it met."""

    rows: int
    met: list[str]


def run_stage(study: Study) -> None:
    """Write reports/. Raises UserError if a table is invalid, or if two runs' folds differ."""
    data = ReportData(study)
    checks = _check_tables(data)
    with (
        study.open_output("reports/plots") as plots_directory,
        study.open_output("reports/tables") as tables_directory,
    ):
        (tables_directory / "checks.json").write_bytes(encode_json(checks))
        verdicts = {data.runs[name].id: verdict for name, verdict in data.verdicts.items()}
        (tables_directory / Path(VERDICTS_PATH).name).write_bytes(encode_json(verdicts))
        for key, table in data.group_differences.items():
            name = format_target_key("group-differences", get_contrast(key))
            (tables_directory / f"{name}.csv").write_bytes(encode_csv_table(table))
        page = _render_report(data, plots_directory)
        write_atomically(study.root / "reports/index.html", page.encode())
    write_atomically(study.root / "reports/metrics.json", encode_json(_collect_metrics(data)))


def _render_report(data: ReportData, plots_directory: Path) -> str:
    """Return the page, and write each of its charts as PNG into `plots_directory`, for DVC."""

    def render_svg(chart: Chart) -> bytes:
        images = render_chart(chart, data.synthetic, ["png", "svg"])
        (plots_directory / f"{chart.name}.png").write_bytes(images["png"])
        return images["svg"]

    return render_page(REPORT_TITLE, NOTICE, build_sections(data), data.synthetic, render_svg)


def _check_tables(data: ReportData) -> dict[str, TableCheck]:
    study, checks = data.study, {}
    for schema in SCHEMAS:
        if (path := study.root / schema.path).exists():
            table = read_table(study, schema)
            expectations = check_table(study.store, schema, table, path.read_bytes())
            checks[schema.name] = TableCheck(rows=len(table), met=expectations)
    if data.runs:
        # A visit is predicted again when its site is held out, so that table has a key of its own.
        table = pd.concat(
            rows.assign(run=f"{name}, by site" if key == HELD_OUT_SITES else name)
            for name, tables in data.predictions.items()
            for key, rows in tables.items()
        )
        table = table.astype({column.name: column.type for column in PREDICTIONS.columns})
        # No one file holds this table, so the runs' file hashes identify its content.
        file_hashes = encode_json([run.files for run in data.runs.values()])
        expectations = check_table(study.store, PREDICTIONS, table, file_hashes)
        checks[PREDICTIONS.name] = TableCheck(rows=len(table), met=expectations)
    return checks


def _collect_metrics(data: ReportData) -> dict[str, JsonValue]:
    """Return the contents of metrics.json, which `dvc metrics` reads."""
    metrics: dict[str, JsonValue] = {}
    if any(run.synthetic for run in data.runs.values()):
        metrics["corpus"] = "synthetic"
    for name, run in sorted(data.runs.items()):
        values = _round_metrics(run.metrics)
        if run.external:
            values["external"] = {corpus: _round_metrics(m) for corpus, m in run.external.items()}
        metrics[name] = values
    return metrics


def _round_metrics(metrics: Metrics) -> dict[str, JsonValue]:
    return {name: round(value, 5) for name, value in metrics.items() if value is not None}
