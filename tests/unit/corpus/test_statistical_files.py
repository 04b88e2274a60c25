from datetime import date

import pandas as pd
import pyreadstat
import pytest

from cogledger.core.errors import UserError
from cogledger.corpus.read import copy_corpus, read_corpus

COLUMNS = {
    "file": ["a.txt", "b.txt", "c.txt"],
    "speaker": [1.0, 2.0, 3.0],
    "visit": [date(2024, 2, 1)] * 3,
    "label": [0, 1, 9],
    "mmse": [30, 21.5, 99],
    "sex": [1, 2, 1],
}
VALUE_LABELS = {
    "label": {0: "Control", 1: "AD", 9: "Lost"},
    "mmse": {30: "Maximum", 99: "Absent"},
    "sex": {1: "Hombre", 2: "Mujer"},
}


def write_table(path, columns=COLUMNS, labels=VALUE_LABELS):
    """Write the codes 9 and 99 as user-defined or extended missing values."""
    table = pd.DataFrame(columns)
    coded = [name for name in ("label", "mmse") if name in columns]
    if path.suffix == ".dta":
        for name in coded:
            table[name] = table[name].astype(float).astype(object).replace([9, 99], "a")
        missing = {name: ["a"] for name in coded}
        pyreadstat.write_dta(table, path, variable_value_labels=labels, missing_user_values=missing)
    else:
        pyreadstat.write_sav(
            table,
            path,
            variable_value_labels=labels,
            missing_ranges={name: [9, 99] for name in coded},
            compress=path.suffix == ".zsav",
        )


@pytest.fixture(autouse=True)
def transcripts(builder):
    builder.write_transcripts("a.txt", "b.txt", "c.txt")


@pytest.mark.parametrize("suffix", [".sav", ".zsav", ".dta"])
def test_value_labels_missing_values_and_dates_are_read(builder, tmp_path, suffix):
    write_table(labels := tmp_path / f"clinic{suffix}")
    copy_corpus(builder.directory, labels, tmp_path / "copy")
    recordings = read_corpus(tmp_path / "copy").recordings
    assert recordings == builder.read_corpus(labels).recordings
    assert [(r.speaker, r.visit, r.label, r.score, r.sex) for r in recordings] == [
        ("1", "2024-02-01", "Control", 30, "male"),
        ("2", "2024-02-01", "AD", 21.5, "female"),
        ("3", "2024-02-01", None, None, "male"),
    ]


def test_encoded_text_is_restored_and_named_visits_keep_their_order(builder):
    names = ("file", "speaker", "visit", "score")
    texts = ("abc", "ppq", ["Start", "End", "Other"], ["12", "28", "refused"])
    labels = {name: dict(enumerate(t, 1)) for name, t in zip(names, texts, strict=True)}
    write_table(builder.directory / "labels.dta", dict.fromkeys(names, (1, 2, 3)), labels)
    assert builder.get_fields("speaker", "visit", "score") == {
        "a": ("p", "1", 12),
        "b": ("p", "2", 28),
        "c": ("q", "3", None),
    }


def test_exclusion_table_may_be_an_spss_file(builder):
    builder.write_file("labels.csv", "file,label\na,AD\nb,Control\n")
    labels = {"reason": {1: "withdrew"}}
    write_table(builder.directory / "exclude.sav", {"file": ["c"], "reason": [1]}, labels)
    assert [(e.file, e.reason) for e in builder.read_corpus().excluded] == [("c.txt", "withdrew")]


@pytest.mark.parametrize(("name", "program"), [("labels.sav", "SPSS"), ("labels.dta", "Stata")])
def test_invalid_file_is_refused(builder, name, program):
    builder.write_file(name, "file,label\na,AD\n")
    with pytest.raises(UserError, match=f"{name}: The file is not a valid {program} data file"):
        builder.read_corpus()
