import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from support.report_studies import PRIVATE_NAME, create_study, create_visits, read_decoded_text

from cogledger.core.errors import UserError
from cogledger.report.data import ReportData
from cogledger.report.export import export_results


@pytest.fixture(scope="module")
def small_study(tmp_path_factory):
    return create_study(tmp_path_factory.mktemp("small"), create_visits(), ["control/chance-score"])


def test_export_has_no_private_name_speaker_id_or_speech(full_study, export_directory):
    assert PRIVATE_NAME in read_decoded_text(full_study.root / "reports/index.html")
    for path in export_directory.rglob("*.*"):
        pattern = rf"{PRIVATE_NAME}|\bs00\d\d\b|\bw\d+ w\d"
        assert not re.search(pattern, read_decoded_text(path)), path


def test_export_has_no_point_for_one_speaker(export_directory):
    figures = {p.stem: ElementTree.parse(p) for p in export_directory.glob("figures/*.svg")}
    assert "embeddings" not in figures
    points = figures["true-against-predicted"].findall(".//{*}g[@clip-path]/{*}use")
    panel_count, max_bin_count = 2, 40 // 5
    assert 2 < len(points) <= panel_count * max_bin_count


def test_export_has_the_settings_and_id_of_each_run(full_study, export_directory):
    settings = json.loads((export_directory / "settings.json").read_text())
    assert settings["fusion/cnn"]["method.gate"]
    hashes = json.loads((export_directory / "hashes.json").read_text())["runs"]
    assert hashes["fusion/cnn"]["id"] == ReportData(full_study).runs["fusion/cnn"].id


def test_every_table_and_figure_is_labeled_synthetic(export_directory):
    for path in (*export_directory.glob("tables/*"), *export_directory.glob("figures/*")):
        assert "synthetic" in path.read_text().lower(), path


def test_export_withholds_a_small_group_and_the_next_smallest(export_directory):
    table = pd.read_csv(export_directory / "tables/subgroups-score.csv")
    assert list(table["Group"][table["RMSE"] == "withheld"]) == ["Under 60", "60 to 69"]


def test_study_without_runs_is_rejected(tmp_path):
    study = create_study(tmp_path / "study", create_visits(), [])
    with pytest.raises(UserError, match="no results"):
        export_results(study, tmp_path / "paper")
    assert not (tmp_path / "paper").exists()


def test_export_never_overwrites_a_file(small_study, tmp_path):
    (existing_file := tmp_path / "index.html").write_text("original")
    for output_directory in (tmp_path, existing_file, existing_file / "child"):
        with pytest.raises(UserError, match=r"new one|another directory"):
            export_results(small_study, output_directory)
    assert existing_file.read_text() == "original"
    assert list(tmp_path.iterdir()) == [existing_file]


def test_write_error_leaves_no_partial_output(small_study, tmp_path, monkeypatch):
    def raise_disk_full(path, content):
        raise OSError("No space left on device")

    (empty_directory := tmp_path / "paper").mkdir()
    monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
    for output_directory in (empty_directory, tmp_path / "new"):
        with pytest.raises(UserError, match="No space"):
            export_results(small_study, output_directory)
    assert list(tmp_path.rglob("*")) == [empty_directory]


def test_export_into_the_working_directory_keeps_that_directory(small_study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = export_results(small_study, Path())
    assert set(paths) == {path for path in Path().rglob("*") if path.is_file()}
