"""The export: tables, figures and text that are safe to publish."""

from dataclasses import replace
from pathlib import Path

from cogledger.core.control_characters import replace_control_characters
from cogledger.core.errors import UserError
from cogledger.core.files import encode_json, write_directory_atomically
from cogledger.report.blocks import Chart, Table
from cogledger.report.data import ReportData
from cogledger.report.document import METHODS_SECTION, REPORT_TITLE, build_sections
from cogledger.report.page import render_page
from cogledger.report.plots import render_chart
from cogledger.report.privacy import MIN_GROUP_SIZE, WITHHELD, redact_names
from cogledger.report.table_formats import escape_latex, format_csv, format_latex
from cogledger.report.tripod import TRIPOD_SECTION, build_tripod_table
from cogledger.study.schemas.corpus import EXTERNAL_DIRECTORY
from cogledger.study.study import Study

NOTICE = (
    "For research, not diagnosis. This export contains no speech and no value of one person. "
    f"“{WITHHELD.capitalize()}” replaces a statistic of fewer than {MIN_GROUP_SIZE} speakers, "
    "or of a group with that few in one class. Another group is withheld with it if subtraction "
    "would reveal it."
)


def export_results(study: Study, output_directory: Path) -> list[Path]:
    """Write the export into `output_directory`, and return the paths of its files, sorted.

    Raises:
        UserError: `output_directory` is neither new nor empty or cannot be written, the study
            has no results, or a run has fewer than MIN_GROUP_SIZE speakers.
    """
    try:
        if output_directory.exists() and not _is_empty_directory(output_directory):
            raise UserError(f"{output_directory} is not an empty directory. Export to a new one.")
        data = ReportData(study, public=True)
        if not data.runs:
            raise UserError("There are no results to export. Run `dvc repro` first.")
        if data.should_withhold(*(run.cohort["speakers"] for run in data.runs.values())):
            raise UserError(f"An export needs results on {MIN_GROUP_SIZE} speakers or more.")
        files = _serialize_run_metadata(data)
        files |= _render_report_files(data, list(files))
        with write_directory_atomically(output_directory) as temporary_directory:
            for name, content in files.items():
                (path := temporary_directory / name).parent.mkdir(exist_ok=True)
                path.write_bytes(content)
    except OSError as error:
        raise UserError(
            f"Cannot export to {output_directory}: {error}. Choose another directory."
        ) from None
    return [output_directory / name for name in sorted(files)]


def _is_empty_directory(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _render_report_files(data: ReportData, other_file_names: list[str]) -> dict[str, bytes]:
    """The checklist may refer to `other_file_names`, as well as to the files returned."""
    sections = build_sections(data)
    blocks = [block for section in sections.values() for block in section]
    paragraphs = [str(block) for block in sections[METHODS_SECTION]]
    texts = {
        "methods.txt": replace_control_characters("\n\n".join(paragraphs)) + "\n",
        "methods.tex": "\n\n".join(map(escape_latex, paragraphs)) + "\n",
    }
    figures = {}
    for block in blocks:
        if isinstance(block, Table):
            texts |= _format_table_files(block, data.synthetic)
        elif isinstance(block, Chart):
            figures[_get_figure_path(block)] = render_chart(block, data.synthetic, ["svg"])["svg"]
    checklist = build_tripod_table(sections, [*texts, *figures, *other_file_names])
    texts |= _format_table_files(checklist, data.synthetic)
    texts["index.html"] = render_page(
        REPORT_TITLE,
        NOTICE,
        sections | {TRIPOD_SECTION: [checklist]},
        data.synthetic,
        lambda chart: figures[_get_figure_path(chart)],
    )
    return figures | {name: text.encode() for name, text in texts.items()}


def _get_figure_path(chart: Chart) -> str:
    return f"figures/{chart.name}.svg"


def _format_table_files(table: Table, synthetic: bool) -> dict[str, str]:
    latex_table = csv_table = table
    if synthetic:
        # The files are used without the page, and so without its warning.
        latex_table = replace(table, title=f"{table.title} (synthetic corpus)")
        csv_table = replace(table, rows=[{**row, "Corpus": "synthetic"} for row in table.rows])
    return {
        f"tables/{table.name}.tex": format_latex(latex_table),
        f"tables/{table.name}.csv": format_csv(csv_table),
    }


def _serialize_run_metadata(data: ReportData) -> dict[str, bytes]:
    runs = dict(sorted(data.runs.items()))
    settings = {name: redact_names(run.params) for name, run in runs.items()}
    run_hashes = {
        name: {
            "id": run.id,
            # A list, since redaction can make two input names equal.
            "data": [{"input": redact_names(k), "hash": v} for k, v in run.data.items()],
            "code": run.code,
            "files": run.files,
        }
        for name, run in runs.items()
    }
    lock_hashes = data.study.dvc.read_lock_hashes()
    corpus_hashes = {"corpus": lock_hashes.get("data/raw")}
    if data.corpus.get("external"):
        corpus_hashes["external"] = lock_hashes.get(EXTERNAL_DIRECTORY)
    return {
        "settings.json": encode_json(settings),
        "hashes.json": encode_json({**corpus_hashes, "runs": run_hashes}),
    }
