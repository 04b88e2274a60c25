"""What the report tells a reviewer: the summary, the cohort, strong words and sample sizes."""

import numpy as np
import pandas as pd
import pytest
from support.report_studies import (
    VARIANTS,
    add_run,
    add_speech_outputs,
    build_blocks,
    create_study,
    create_visits,
)

from cogledger.report.data import ReportData
from cogledger.report.decision_curve import THRESHOLDS, estimate_net_benefit
from cogledger.report.document import build_sections

CLASSES = {"Control": ["Control"], "AD": ["AD"]}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Only patients say "here". Six speakers have a third label, and seven have no education."""
    visits = create_visits(46, site=np.resize(["a", "b", "c", "d", "e"], 46))
    visits.loc[40:, "label"] = "MCI"
    visits["education"] = visits["education"].mask(
        visits.index.isin(visits.query("label == 'AD'").index[:7])
    )
    visits["text"] += np.where(visits["label"] == "AD", " here here", "")
    run_names = ["baseline/tfidf", "baseline/sbert", "control/chance"]
    study = create_study(tmp_path_factory.mktemp("findings"), visits, run_names, CLASSES)
    add_speech_outputs(study, visits)
    return study, visits


def test_summary_leads_with_the_ensemble_or_else_with_a_corrected_estimate(study, tmp_path):
    first_paragraph = build_sections(ReportData(study[0]))["Summary"][0]
    assert "no model was named in advance" in first_paragraph
    assert first_paragraph.index("after correction") < first_paragraph.index("Uncorrected")

    visits = study[1]
    other = create_study(tmp_path, visits, ["baseline/tfidf", "control/chance"], CLASSES)
    add_run(
        other, visits.assign(text=visits["speaker"] + " a b"), VARIANTS["ensemble/label"], CLASSES
    )
    lead, best, _ = build_sections(ReportData(other))["Summary"]
    assert "named in advance is ensemble/label" in lead and "tfidf" not in lead
    assert "is baseline/tfidf, with AUC" in best and "after correction" in best


def test_control_with_speech_never_leads_the_summary(tmp_path):
    names = ["control/chance-score", "control/all-score", "control/all-plus-speech-score"]
    assert (
        "The best control, control/all-score,"
        in build_blocks(create_study(tmp_path, create_visits(), names))["text"]
    )


def test_cohort_names_each_label_and_counts_missing_values(study):
    rows = build_blocks(study[0])["cohort"].rows
    assert {row["Group"]: row["Missing"] for row in rows} == {
        "Control": "none",
        "AD": "Education 7",
        "MCI": "none",
    }


def test_only_the_private_report_names_the_word_that_separates_the_classes(study):
    blocks = build_blocks(study[0])
    (row,) = blocks["single-word"].rows
    assert (row["Word"], row["AUC"], row["AUC, chosen in each fold"]) == ("here", 1, 1)
    rows = {row["Run"]: row for row in blocks["strongest-terms-label"].rows}
    assert "here\xa0+0.8" in rows["baseline/tfidf"]["Words toward AD"]
    assert not {"single-word", "strongest-terms-label"} & build_blocks(study[0], public=True).keys()


def test_narrower_intervals_need_more_speakers(study):
    counts = [row["Speakers"] for row in build_blocks(study[0])["speakers-needed-label"].rows]
    assert counts == sorted(set(counts)) and counts[-1] > 40


def test_export_does_not_number_sites_alphabetically(study):
    names = ReportData(study[0], public=True).site_names
    assert sorted(names.values()) == [f"Site {number}" for number in range(1, 6)]
    assert list(names) != sorted(names)


def test_net_benefit_of_a_perfect_model_is_the_prevalence_with_a_lower_bound_below_it():
    is_patient = np.arange(20) < 5
    predictions = pd.DataFrame({"speaker": range(20), "fold": "test", "p_no": 1.0 - is_patient})
    predictions["truth"] = np.where(is_patient, "yes", "no")
    benefits, lows, highs = estimate_net_benefit(predictions, "no")
    assert benefits == pytest.approx(np.full(len(THRESHOLDS), 0.25)) == highs
    assert (lows < 0.15).all()
