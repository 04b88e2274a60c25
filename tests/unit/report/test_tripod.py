"""The TRIPOD+AI checklist of an export."""

import re

import pandas as pd
import pytest
from support.report_studies import create_study, create_visits

from cogledger.report.export import export_results
from cogledger.report.tripod import TRIPOD_SECTION, build_tripod_table, load_checklist

SUB_ITEMS = {3: "abc", 5: "ab", 6: "abc", 8: "abc", 9: "abc", 12: "abcdefg", 18: "abcdef"}
SUB_ITEMS |= {20: "abc", 23: "ab", 27: "abc"}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    root = tmp_path_factory.mktemp("tripod")
    study = create_study(root / "study", create_visits(), ["control/chance-score"])
    export_results(study, root / "paper")
    return root / "paper"


@pytest.fixture(scope="module")
def checklist(directory):
    return pd.read_csv(directory / "tables/tripod-ai.csv", dtype=str).set_index("Item")


def test_checklist_has_every_item_and_sub_item(checklist):
    expected = [f"{n}{letter}" for n in range(1, 28) for letter in SUB_ITEMS.get(n, [""])]
    assert list(checklist.index) == [item.item for item in load_checklist()] == expected


def test_checklist_is_in_the_page_and_in_latex(directory):
    assert f"<h2>{TRIPOD_SECTION}</h2>" in (directory / "index.html").read_text()
    assert "27c & Use in care" in (directory / "tables/tripod-ai.tex").read_text()


def test_every_reference_exists_in_the_export(directory, checklist):
    methods, page = ((directory / name).read_text() for name in ("methods.txt", "index.html"))
    cells = checklist.loc[checklist["Answered by"] != "authors", "Where"]
    references = {r for cell in cells for r in cell.partition(". The authors")[0].split("; ")}
    assert {"Summary", "Methods: Data", "tables/cohort.csv", "settings.json"} <= references
    for reference in references:
        if reference.startswith("Methods: "):
            assert re.search(rf"^{reference.removeprefix('Methods: ')}\. ", methods, re.M)
        else:
            assert f"<h2>{reference}</h2>" in page or any(directory.glob(reference)), reference


def test_item_without_a_source_is_left_to_the_authors(checklist):
    # The study has no classes, sites, test set or external corpus.
    assert set(checklist.loc[["12d", "13", "16", "17", "20c", "23b"], "Answered by"]) == {"authors"}


def test_sites_and_external_corpora_answer_their_items():
    sections = {"Methods": ["Site validation. Text.", "External validation. Text."]}
    table = build_tripod_table(sections, ["tables/cohort.csv", "tables/sites-label-site@mci.csv"])
    rows = {row["Item"]: row for row in table.rows}
    assert rows["12d"]["Where"] == "Methods: Site validation"
    assert rows["23b"]["Where"].startswith("tables/sites-label-site@mci.csv. ")
    assert rows["20c"]["Answered by"] == "both"
