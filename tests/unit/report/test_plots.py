import pytest

from cogledger.report.data import ReportData
from cogledger.report.plots import render_run_plots
from cogledger.results.sets import CROSS_VALIDATION


@pytest.mark.parametrize(
    ("private", "expected"), [(False, ["roc"]), (True, ["roc", "true-against-predicted"])]
)
def test_run_plot_with_a_point_per_visit_requires_private(full_study, tmp_path, private, expected):
    data = ReportData(full_study)
    for name in ("baseline/tfidf", "augmentation/none"):
        render_run_plots(
            data.runs[name], data.predictions[name][CROSS_VALIDATION], tmp_path, private
        )
    assert sorted(path.stem for path in tmp_path.iterdir()) == expected
