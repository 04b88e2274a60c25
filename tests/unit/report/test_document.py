"""The report's sections, tables and text."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support.report_studies import (
    VARIANTS,
    add_run,
    build_blocks,
    create_study,
    create_visits,
    write_file,
)

from cogledger.catalog.families import FAMILIES
from cogledger.catalog.specs import Ablation, Family, PublishedResults, Variant
from cogledger.evaluation.paired import compute_paired_difference
from cogledger.report.blocks import Chart
from cogledger.report.data import ReportData
from cogledger.report.document import build_sections
from cogledger.report.plots import render_chart
from cogledger.results.sets import CROSS_VALIDATION
from cogledger.study.schemas.corpus import CORPUS_METADATA_PATH


def test_ablation_table_has_paired_tests_with_holm_correction(full_study):
    estimates = ReportData(full_study).estimates[CROSS_VALIDATION]
    reference_row, *rows = build_blocks(full_study)["ablation-fusion"].rows
    assert reference_row["Run"] == "fusion/lstm"
    for row in rows:
        expected = compute_paired_difference(estimates[row["Run"]], estimates["fusion/lstm"])
        assert (row["Difference"].value, row["p"]) == (expected.difference, expected.p)
    most_significant = min(rows, key=lambda row: row["p"])
    assert most_significant["p, Holm"] == min(1, 2 * most_significant["p"])


def test_rewrites_are_tested_against_balancing_at_the_same_k(full_study):
    rows = build_blocks(full_study)["rewrites-against-balancing"].rows
    assert [(row["Run"], row["Against"]) for row in rows] == [
        (f"augmentation/{source}-k{k}", f"augmentation/duplicate-k{k}")
        for source in ("random", "similarity")
        for k in (1, 2)
    ]


def test_usage_table_counts_calls_retries_and_tokens(full_study):
    (row,) = build_blocks(full_study)["llm-usage"].rows
    assert (row["Calls"], row["Asked again"], row["Tokens sent"]) == (2, 1, 100)


def test_family_in_the_catalog_gets_a_section_a_citation_and_published_results(
    tmp_path, monkeypatch
):
    variants = [
        Variant("novel/additive", "label", "Logistic", ["length"]),
        Variant("novel/full", "label", "Logistic", ["embedding"]),
        Variant("novel/full-score", "score", "Ridge", ["embedding"]),
    ]
    family = Family(
        name="novel",
        description="A family that report/ does not name",
        methods={},
        create_variants=lambda _: variants,
        describe_methods=lambda runs, marker: [f"We ran {len(runs)} novel models {marker}."],
        ablation=Ablation("Novel models", ["novel/absent", "novel/full"], ["baseline/tfidf"]),
        citation="Doe (2027). Novel models.",
        published_results={"Pitt": PublishedResults("auc", "From Doe.", {"novel/full": 0.75})},
    )
    monkeypatch.setitem(FAMILIES, "novel", family)
    visits, run_names = (
        create_visits(),
        ["baseline/tfidf", "recurrence/rqa", "control/chance-score"],
    )
    study = create_study(tmp_path, visits, run_names, layout="Pitt")
    for variant in variants:
        add_run(study, visits, variant)

    sections = build_sections(ReportData(study))
    (table,) = sections["Novel models"]
    assert (table.name, table.shaded_rows) == ("ablation-novel", ["novel/full"])
    assert [row["Run"] for row in table.rows] == ["novel/full", "novel/additive", "baseline/tfidf"]
    first_table, second_table = sections["Published figures"]
    assert (first_table.name, second_table.name) == ("published", "published-novel")
    assert (second_table.caption, second_table.rows[0]["Published"]) == ("From Doe.", 0.75)
    (models_paragraph,) = [text for text in sections["Methods"] if text.startswith("Models. ")]
    assert re.search(
        r"Recurrence .*\[1\].* We ran 3 novel models \[2\]\. .*aseline", models_paragraph
    )
    references = sections["Methods"][-2:]
    assert references == [f"[1] {FAMILIES['recurrence'].citation}", "[2] Doe (2027). Novel models."]


def test_ablation_reference_defaults_to_the_first_run_by_name(tmp_path):
    study = create_study(tmp_path, create_visits(), ["fusion/concat", "fusion/cnn"])
    rows = build_blocks(study)["ablation-fusion"].rows
    assert [row["Run"] for row in rows] == ["fusion/cnn", "fusion/concat"]


def test_methods_text_names_each_pretrained_model_with_its_input(full_study):
    assert "We used encoder for sentence embeddings," in build_blocks(full_study)["text"]


@pytest.mark.parametrize(
    ("run_name", "expected_charts", "expected_authors"),
    [
        (
            "recurrence/rqa",
            ["auc", "roc", "calibration", "confusion", "decision-curve"],
            ["Mekulu"],
        ),
        ("control/chance-score", ["rmse", "true-against-predicted"], []),
    ],
)
def test_single_run_with_three_classes_and_no_demographics(
    tmp_path, run_name, expected_charts, expected_authors
):
    labels = ["a", "b", "認知症"]
    visits = create_visits(age=None, sex=None, education=None, label=np.resize(labels, 40))
    study = create_study(tmp_path, visits, [run_name], {label: [label] for label in labels})
    blocks = build_blocks(study)
    charts = [block for block in blocks.values() if isinstance(block, Chart)]
    assert [chart.name for chart in charts] == expected_charts
    svg_text = "".join(render_chart(chart, False, ["svg"])["svg"].decode() for chart in charts)
    assert ("認知症" in svg_text) == ("roc" in expected_charts)
    assert not [name for name in blocks if name.startswith(("subgroups", "ablation"))]
    assert "Age" not in blocks["cohort"].columns
    assert re.findall(r"\] (Jung|Mekulu|Ketir)", blocks["text"]) == expected_authors


@pytest.fixture
def study_with_test_set(tmp_path):
    """Three test speakers, on whom a current and a superseded fusion/lstm were scored."""
    visits = create_visits(split=["train"] * 37 + ["test"] * 3)
    study = create_study(tmp_path, visits, ["fusion/lstm"], official=True, layout="ADReSSo")
    lstm = VARIANTS["fusion/lstm"]
    add_run(study, visits, replace(lstm, settings=lstm.settings | {"width": 8}), official=True)
    add_run(study, visits, VARIANTS["baseline/tfidf"])
    return study


def test_summary_counts_superseded_runs_and_their_test_set_scores(study_with_test_set):
    blocks = build_blocks(study_with_test_set)
    assert "3 configurations, in 3 runs: 2 current and 1 superseded" in blocks["text"]
    assert "ever scored on the official test set: 2," in blocks["text"]
    assert [row["Run"] for row in blocks["test-label"].rows] == ["fusion/lstm"]


def test_published_results_appear_only_for_the_same_corpus(study_with_test_set):
    assert build_blocks(study_with_test_set)["published"].rows[0]["Published"] == 0.8869
    metadata = {"layout": "ADReSS-M", "scale": "mmse", "synthetic": False}
    write_file(study_with_test_set, CORPUS_METADATA_PATH, metadata)
    assert "published" not in build_blocks(study_with_test_set)


def test_public_report_withholds_a_small_test_set(study_with_test_set):
    blocks = build_blocks(study_with_test_set, public=True)
    assert set(blocks["test-label"].rows[0].values()) == {"fusion/lstm", "withheld"}
    assert blocks["published"].rows[0]["Here"] == "withheld"
    test_rows = [row for row in blocks["cohort"].rows if row["Set"] == "Test"]
    assert {(row["Speakers"], row.get("Age")) for row in test_rows} == {("<5", None)}


def test_public_report_withholds_a_small_minority(tmp_path):
    visits = create_visits(score=[20, 21, *np.resize([28, 30], 38)])
    study = create_study(tmp_path, visits, ["augmentation/none", "augmentation/similarity-k1"])
    assert "minority-against-majority" in build_blocks(study)
    public_blocks = build_blocks(study, public=True)
    assert "minority-against-majority" not in public_blocks
    assert public_blocks["ablation-augmentation"].rows[0]["MAE, majority"] == "withheld"
