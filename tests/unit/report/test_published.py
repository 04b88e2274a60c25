"""A published figure appears only beside a comparable run, and with that run's departures."""

from dataclasses import replace

import pytest
from support.report_studies import create_study, create_visits

from cogledger.report.data import ReportData
from cogledger.report.published import DEPARTURES_COLUMN, build_published_tables

CLASSES = {"Control": ["Control"], "AD": ["AD"]}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    visits = create_visits(split=["train"] * 28 + ["test"] * 12)
    names = ["fusion/lstm", "fusion/acoustic-only", "baseline/tfidf"]
    root = tmp_path_factory.mktemp("study")
    return create_study(root, visits, names, CLASSES, official=True, layout="ADReSSo")


def list_rows(data):
    return {row["Run"]: row for table in build_published_tables(data) for row in table.rows}


def test_row_has_the_runs_own_departures(study):
    data = ReportData(study)
    rows = list_rows(data)
    assert rows["fusion/lstm"]["Here"].value == data.runs["fusion/lstm"].metrics["test_f1_macro"]
    for row in rows.values():
        assert "32 units per direction instead of 128" in row[DEPARTURES_COLUMN]
        assert "speakers scored was 12 instead of 71" in row[DEPARTURES_COLUMN]
    assert "prompt" in rows["fusion/lstm"][DEPARTURES_COLUMN]
    assert "prompt" not in rows["fusion/acoustic-only"][DEPARTURES_COLUMN]


def test_fusion_on_the_embedding_backend_is_omitted(study):
    data = ReportData(study)
    data.runs["fusion/lstm"].params["annotate.backend"] = "embedding"
    assert list(list_rows(data)) == ["fusion/acoustic-only"]


def test_baseline_row_has_departures_too(study):
    data = ReportData(study)
    data.corpus["layout"] = "Pitt"
    (row,) = list_rows(data).values()
    assert (row["Published"], row["Here"].value) == (0.875, data.runs[row["Run"]].metrics["auc"])
    assert "our own settings" in row[DEPARTURES_COLUMN]


@pytest.mark.parametrize(
    ("labels", "is_compared"),
    [
        ([["Control"], ["AD"]], True),
        ([["AD"], ["Control"]], True),
        ([["Control"], ["MCI"]], False),
        ([["Control"], ["AD", "MCI"]], False),
        ([["Control"], ["AD"], ["MCI"]], False),
    ],
)
def test_contrast_is_compared_only_on_the_papers_task(study, labels, is_compared):
    data = ReportData(study)
    run, predictions = data.runs["fusion/lstm"], data.predictions["fusion/lstm"]
    classes = {"_".join(members): members for members in labels}
    data.runs = {"fusion/lstm@x": replace(run, name="fusion/lstm@x")}
    data.predictions = {"fusion/lstm@x": predictions}
    data.targets = {"label@x": replace(data.targets["label"], contrast="x", classes=classes)}
    assert list(list_rows(data)) == (["fusion/lstm@x"] if is_compared else [])
