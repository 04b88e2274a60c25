import pandas as pd
from support.report_studies import list_chart_names

from cogledger.report.data import ReportData
from cogledger.report.explain import render_explanation_page
from cogledger.results.prediction import PredictionResult


def test_complete_result_has_every_chart(explanation_path):
    expected = ["recurrence", "topics", "attention", "features"]
    assert list_chart_names(explanation_path.read_text()) == expected


def test_chart_is_omitted_if_the_result_lacks_its_data(full_study):
    prediction = {"file": "a.txt", "prediction": 24.56, "interval": [20.0, 29.1]}
    explanation = {"probabilities": [[0.5, 0.5]]}
    results = [
        PredictionResult(prediction, None, None, None, [], None),
        PredictionResult(prediction, "a", None, pd.Series({"a": 99.0}), [], explanation),
    ]
    training_features = pd.DataFrame({"a": [1.0, 2, 4], "truth": [20, 28, 30]})
    run = ReportData(full_study).runs["augmentation/none"]
    page = render_explanation_page(run, results, training_features)
    assert list_chart_names(page) == ["recurrence", "features"]
    assert page.count("predicts 24.6, between 20.0 and 29.1") == 2
    assert "not a diagnosis" in page
