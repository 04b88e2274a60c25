"""The files that the report stage writes."""

from support.report_studies import build_blocks, create_study, create_visits, list_chart_names

from cogledger.pipeline.stages.report import run_stage
from cogledger.report.data import ReportData
from cogledger.results.repository import read_verdicts

EXPECTED_CHARTS = [
    *("auc", "roc", "calibration", "confusion", "decision-curve", "rmse", "true-against-predicted"),
    *("error-against-k", "minority-against-majority", "styles-chosen", "embeddings"),
]


def test_every_chart_is_in_the_page_and_in_the_plots_directory(full_study):
    reports = full_study.root / "reports"
    assert list_chart_names((reports / "index.html").read_text()) == EXPECTED_CHARTS
    assert {path.stem for path in (reports / "plots").iterdir()} == set(EXPECTED_CHARTS)


def test_rerunning_the_stage_writes_identical_bytes(full_study):
    def read_outputs():
        return {path: path.read_bytes() for path in (full_study.root / "reports").rglob("*.*")}

    expected = read_outputs()
    run_stage(full_study)
    assert read_outputs() == expected


def test_stored_verdict_matches_the_leaderboard_table(full_study):
    rows = build_blocks(full_study)["leaderboard-label"].rows
    (row,) = [row for row in rows if row["Run"] == "baseline/tfidf"]
    verdict = read_verdicts(full_study.root)[ReportData(full_study).runs["baseline/tfidf"].id]
    assert (verdict["control"], verdict["p"]) == ("control/length", row["p, corrected"])
    assert row["Beats"] == ("yes" if verdict["beats"] else "no")


def test_study_without_runs_has_a_page(tmp_path):
    run_stage(create_study(tmp_path, create_visits(), []))
    assert "No run has a result." in (tmp_path / "reports/index.html").read_text()
