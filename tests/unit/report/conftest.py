import pandas as pd
import pytest
from support import synthetic_data
from support.report_studies import (
    CLASSES,
    HTML_MARKUP,
    PRIVATE_NAME,
    add_speech_outputs,
    create_study,
    create_visits,
    write_file,
)

from cogledger.pipeline.stages.report import run_stage
from cogledger.report.data import ReportData
from cogledger.report.explain import render_explanation_page
from cogledger.report.export import export_results
from cogledger.results.prediction import PredictionResult

RUN_NAMES = [
    *("baseline/tfidf", "fusion/lstm", "fusion/cnn", "fusion/concat", "recurrence/rqa"),
    "augmentation/none",
    *(f"augmentation/{s}-k{k}" for s in ("similarity", "random", "duplicate") for k in (1, 2)),
    *("control/chance", "control/length", "control/chance-score"),
]


@pytest.fixture(scope="session")
def full_study(tmp_path_factory):
    """A synthetic study with data for every chart, after the report stage."""
    visits = create_visits()
    study = create_study(tmp_path_factory.mktemp("full"), visits, RUN_NAMES, synthetic=True)
    add_speech_outputs(study, visits)
    exclusions = f"file,reason\ns0099.cha,{PRIVATE_NAME} withdrew {HTML_MARKUP}\n"
    write_file(study, "data/corpus/excluded.csv", exclusions.encode())
    failure = {"status": "failed", "reason": f"{PRIVATE_NAME} has no speech"}
    write_file(study, "models/fusion/skipped.json", {"fusion/acoustic-only": failure})
    run_stage(study)
    return study


@pytest.fixture(scope="session")
def export_directory(full_study, tmp_path_factory):
    directory = tmp_path_factory.mktemp("export") / "new/paper"
    paths = export_results(full_study, directory)
    assert paths == sorted(path for path in directory.rglob("*") if path.is_file())
    return directory


@pytest.fixture(scope="session")
def explanation_path(full_study, tmp_path_factory):
    """An explanation page with every chart."""
    visits = create_visits()
    features = synthetic_data.create_input("discourse", visits).assign(constant=1.0)
    targets = visits["label"].map({labels[0]: name for name, labels in CLASSES.items()})
    sentences = pd.DataFrame(
        {
            "text": [HTML_MARKUP, "the boy", "um"],
            "cluster": ["C2", "C10", "C2"],
            "topic": "t",
            "fluency": pd.array([7, None, 2], "Int64"),
        }
    )
    result = PredictionResult(
        prediction={
            "file": f"{HTML_MARKUP}.cha",
            "prediction": list(CLASSES)[1],
            "probabilities": dict(zip(CLASSES, (0.3, 0.7), strict=True)),
            "prevalence": dict.fromkeys(CLASSES, 0.5),
            "calibrated": True,
        },
        text=f"{HTML_MARKUP} the boy takes the cookie um the boy takes the cookie",
        sentences=sentences,
        features=features.iloc[0],
        segments=[(0, 900), (1500, 1700)],
        explanation={
            "probabilities": [[0.2, 0.8], [0.4, 0.6]],
            "gate": [0.4, 0.7],
            "attention": [[0.1, 0.5, 0.2, 0.2], [1.0]],
        },
    )
    run = ReportData(full_study).runs["fusion/lstm"]
    path = tmp_path_factory.mktemp("explanation") / "explanation.html"
    path.write_text(render_explanation_page(run, [result], features.assign(truth=targets)))
    return path
