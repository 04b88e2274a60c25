"""What the report and the methods text say about the speakers in the audio."""

import pandas as pd
import pytest
from support.report_studies import create_study, create_visits, write_table

from cogledger.report.data import ReportData
from cogledger.report.turns import build_turn_blocks, describe_turns
from cogledger.study.schemas.corpus import RECORDINGS
from cogledger.study.schemas.speech import TURNS
from cogledger.study.tables import build_table


@pytest.fixture
def create_turns_study(tmp_path, monkeypatch):
    monkeypatch.setattr("cogledger.study.validation._run_expectations", lambda *_: [])

    def create(bases):
        study = create_study(tmp_path, visits := create_visits(len(bases)), [])
        rows = visits.assign(recording=visits["speaker"], basis=bases, timed_share=0.9)
        write_table(study, RECORDINGS, build_table(RECORDINGS, rows))
        participant = rows.assign(role="participant", position=0, start_ms=0, end_ms=8000)
        examiner = rows.assign(role="examiner", position=1, start_ms=9000, end_ms=11500)
        has_examiner = rows["basis"].isin(["speaking time", "recurring examiner"])
        write_table(study, TURNS, pd.concat([participant, examiner[has_examiner]]))
        return study

    return create


def test_each_basis_is_counted_and_an_export_withholds_small_counts(create_turns_study):
    study = create_turns_study(["time marks"] * 5 + ["speaking time"] * 6 + ["one voice"])
    (table,) = build_turn_blocks(ReportData(study))
    assert [list(row.values())[1:] for row in table.rows] == [
        [5, "8.0", None, "90%"],
        [1, "8.0", "0.0", None],
        [6, "8.0", "2.5", None],
    ]
    text = " ".join(describe_turns(ReportData(study)))
    assert "time marks in 5 of 12" in text and "In 7 of 12 recordings, speech was detected" in text
    assert "spoke longer (6 of 12 recordings)" in text and "recur" not in text

    public_data = ReportData(study, public=True)
    (table,) = build_turn_blocks(public_data)
    assert [len(row) for row in table.rows] == [1, 1, 1]
    assert not any(map(str.isdigit, " ".join(describe_turns(public_data))))


def test_the_methods_text_admits_that_speakers_were_not_separated(create_turns_study):
    (sentence,) = describe_turns(ReportData(create_turns_study(["setting"] * 6)))
    assert "In every recording" in sentence and "including any of the examiner's" in sentence
