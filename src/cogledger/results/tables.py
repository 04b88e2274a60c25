"""Reading a run's tables."""

import pandas as pd

from cogledger.core.csv_files import parse_csv_table
from cogledger.results.record import RunRecord
from cogledger.results.repository import read_run_file
from cogledger.results.sets import CROSS_VALIDATION, HELD_OUT_SITES, TEST_SET, EvaluationSet
from cogledger.study.study import Study
from cogledger.study.tables import parse_table

EXTERNAL_FILE = "predictions-external.csv"
SITES_FILE = "predictions-sites.csv"
LEARNING_CURVE_FILE = "learning-curve.json"
# The tables of a speaker's audit. Those of the external corpora have the suffix in their names.
AUDITED_TABLES = ("features", "sentences")
EXTERNAL_SUFFIX = "-external"


def read_predictions_by_set(study: Study, run: RunRecord) -> dict[EvaluationSet, pd.DataFrame]:
    """Return the run's predictions for each set of speakers that it has any for."""
    own = read_predictions(study, run)
    tables = {CROSS_VALIDATION: own[own["fold"] != "test"], TEST_SET: own[own["fold"] == "test"]}
    if SITES_FILE in run.files:
        tables[HELD_OUT_SITES] = read_predictions(study, run, SITES_FILE)
    if EXTERNAL_FILE in run.files:
        for name, table in read_predictions(study, run, EXTERNAL_FILE).groupby("corpus"):
            tables[EvaluationSet("external", name)] = table
    return {key: table for key, table in tables.items() if len(table)}


def read_predictions(study: Study, run: RunRecord, file: str = "predictions.csv") -> pd.DataFrame:
    """Return predictions. Ids and classes stay text: `007` is not `7`, and `NA` is a name."""
    text_columns = ["speaker", "visit", "fold", "site", "corpus"]
    if run.target == "label":
        text_columns += ["truth", "prediction"]
    return parse_csv_table(
        read_run_file(study, run, file), dtype=dict.fromkeys(text_columns, "str"), na_values=[""]
    )


def find_run_table(study: Study, run: RunRecord, name: str) -> pd.DataFrame | None:
    """Return the run's table "features", "sentences" or "confounders", if it has that one."""
    file = f"{name}.parquet"
    return parse_table(read_run_file(study, run, file)) if file in run.files else None


def read_training_features(study: Study, run: RunRecord) -> pd.DataFrame | None:
    """Return the discourse features and `truth` of the run's training visits, or None."""
    if (features := find_run_table(study, run, "features")) is None:
        return None
    rows = read_predictions(study, run).query("repeat == 0 and fold != 'test'")
    return features.merge(rows[["speaker", "visit", "truth"]]).drop(columns=["speaker", "visit"])
