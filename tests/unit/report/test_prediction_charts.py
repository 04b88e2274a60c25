import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import synthetic_data
from support.report_studies import CLASSES, create_study

from cogledger.report.data import ReportData
from cogledger.report.prediction_charts import compute_confusion_matrix, split_into_bins
from cogledger.results.sets import CROSS_VALIDATION


def test_confusion_matrix_diagonal_equals_the_recalls(tmp_path):
    visits = (
        synthetic_data.create_visits(0, 30, visit_count=3).sample(60, random_state=0).sort_index()
    )
    visits = visits.assign(**dict.fromkeys(["age", "sex", "education", "site", "written"]))
    data = ReportData(create_study(tmp_path, visits, ["baseline/tfidf"]))
    (run,) = data.runs.values()
    matrix = compute_confusion_matrix(data.predictions[run.name][CROSS_VALIDATION], list(CLASSES))
    assert matrix.diagonal() == pytest.approx([run.metrics[f"recall_{name}"] for name in CLASSES])


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 12)), min_size=5, max_size=80))
def test_bins_cover_all_rows_and_have_at_least_five_speakers(speakers_and_scores):
    rows = pd.DataFrame(speakers_and_scores, columns=["speaker", "truth"])
    bins = split_into_bins(rows, "truth", 5)
    assert sum(map(len, bins)) == (len(rows) if rows["speaker"].nunique() >= 5 else 0)
    assert all(bin_rows["speaker"].nunique() >= 5 for bin_rows in bins)
