import re

import pytest

from cogledger.core.hashing import hash_values
from cogledger.report.leaderboard import print_runs, print_skipped_runs

SKIPPED_RUNS = [
    {"name": "fusion/lstm", "status": "skipped", "reason": "needs audio"},
    {"name": "fusion/cnn", "status": "skipped", "reason": "needs audio"},
    {"name": "custom/svm", "status": "failed", "reason": "the fit diverged"},
]
# Best first, as the API returns them.
RUN_NAMES = [
    "control/demographics-plus-speech-score",
    "augmentation/similarity-k2",
    "augmentation/similarity-k1",
    "augmentation/similarity-auto",
    "augmentation/noise-k3",
    "custom/knn-k1",
    "custom/knn-k3",
    "augmentation/similarity-k10",
    "control/length-score",
    "control/chance-score",
]


def create_run(name, status="current", **metrics):
    verdict = {"control": "control/length-score", "beats": False, "p_uncorrected": 0.5}
    return {
        "id": hash_values(name, status)[:12],
        "name": name,
        "status": status,
        "target": "score",
        "synthetic": False,
        "cohort": {"speakers": 30, "speakers_minority": 10},
        "params": {"target.minority_below": 28, "evaluation.folds": 5, "evaluation.repeats": 1},
        "metrics": {"rmse": 2.2, "rmse_low": 1.6, "rmse_high": 3.0, "mae": 1.8} | metrics,
        "external": {},
        "against_control": None if name.startswith("control/") else verdict,
    }


RUNS = [create_run(name) for name in RUN_NAMES]


def parse_row_labels(output):
    """Return the text before the run id in each table row."""
    return re.findall(r"^(\S.*?) +[0-9a-f]{12} ", output, re.MULTILINE)


@pytest.fixture
def capture_leaderboard(capsys):
    def capture_output(runs=RUNS, skipped=(), expand_sweeps=False, top=None):
        print_runs(runs, list(skipped), expand_sweeps=expand_sweeps, top=top)
        return capsys.readouterr().out

    return capture_output


def test_sweep_is_folded_into_the_row_of_its_best_run(capture_leaderboard):
    output = capture_leaderboard()
    assert parse_row_labels(output) == [
        RUN_NAMES[0],
        "augmentation/similarity-k2 (of 3)",
        *("augmentation/similarity-auto", "augmentation/noise-k3"),
        *("custom/knn-k1", "custom/knn-k3", "control/length-score", "control/chance-score"),
    ]
    assert re.search(rf"\(of 3\) +{RUNS[1]['id']}", output)
    assert output.count("optimistic. `--sweeps`") == 1
    assert "left out" not in output


def test_expanded_sweeps_have_a_row_per_run_and_no_footnote(capture_leaderboard):
    output = capture_leaderboard(expand_sweeps=True)
    assert parse_row_labels(output) == RUN_NAMES
    assert "--sweeps" not in output


def test_superseded_runs_and_test_set_results_are_not_folded(capture_leaderboard):
    names = RUN_NAMES[1:3]
    tested = [create_run(name, test_rmse=2.5) for name in names]
    superseded = [create_run(name, "superseded") for name in names]
    labels = parse_row_labels(capture_leaderboard(tested + superseded))
    assert labels == [f"{names[0]} (of 2)", *names, *names]


def test_top_adds_the_strongest_control_and_counts_the_omitted_runs(capture_leaderboard):
    output = capture_leaderboard(top=2)
    expected = [RUN_NAMES[0], "augmentation/similarity-k2 (of 3)", "control/length-score"]
    assert parse_row_labels(output) == expected
    assert "5 runs left out" in output

    output = capture_leaderboard(top=1)
    assert "8 runs left out" in output
    assert "--sweeps" not in output


def test_top_does_not_repeat_a_control_that_is_among_its_rows(capture_leaderboard):
    output = capture_leaderboard(top=7)
    assert parse_row_labels(output)[-2:] == ["custom/knn-k3", "control/length-score"]
    assert "1 run left out" in output
    assert "left out" not in capture_leaderboard(top=8)


def test_top_counts_skipped_runs_and_names_failed_runs(capture_leaderboard):
    output = capture_leaderboard(skipped=SKIPPED_RUNS, top=2)
    assert "2 runs skipped" in output
    assert "needs audio" not in output
    assert "Failed: the fit diverged.\ncustom/svm" in output
    full_output = capture_leaderboard(skipped=SKIPPED_RUNS)
    assert "Skipped: needs audio.\nfusion/lstm, fusion/cnn" in full_output


def test_folded_row_fits_in_80_columns(capture_leaderboard, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    output = re.sub(r"\x1b\[[\d;]*m", "", capture_leaderboard())
    assert "augmentation/similarity-k2 (of 3)" in parse_row_labels(output)
    assert max(map(len, output.splitlines())) <= 80


def test_external_corpus_has_its_own_table_and_verdicts(capture_leaderboard):
    external = {"other": {"rmse": 4.25, "mae": 3.0, "speakers": 12, "unlike_share": 0.75}}
    verdict = {"beats": True, "p_uncorrected": 0.001, "external": {"other": {"beats": False}}}
    scored = create_run("baseline/tfidf-score") | {"external": external, "against_control": verdict}
    unscored = create_run("baseline/whisper-score") | {"unscored": {"other": "needs audio"}}
    own, other = capture_leaderboard([scored, unscored]).split("the external corpus other")
    assert re.search(r"tfidf-score .* 2\.200 .* yes", own)
    assert re.search(r"tfidf-score .* 4\.250 .* no", other)
    assert "12 speakers, 75% of visits unlike" in other
    assert "1 run not scored on other: needs audio." in other


def test_external_corpus_without_the_target_points_to_its_predictions(capture_leaderboard):
    output = capture_leaderboard([RUNS[1] | {"external": {"other": {"speakers": 12}}}])
    assert "other has no score, so no metrics" in output


def test_uncorrected_verdict_of_an_earlier_version_says_so(capture_leaderboard):
    assert "not corrected" not in capture_leaderboard()
    assert "not corrected" in capture_leaderboard([RUNS[1] | {"against_control": {"beats": True}}])


def test_empty_leaderboard_says_why(capture_leaderboard):
    assert "Run `dvc repro`" in capture_leaderboard([])
    assert "No run has a result." in capture_leaderboard([], SKIPPED_RUNS)


def test_skipped_runs_are_grouped_by_reason(capsys):
    print_skipped_runs(SKIPPED_RUNS)
    assert capsys.readouterr().out == (
        "Failed: the fit diverged.\ncustom/svm\n\nSkipped: needs audio.\nfusion/lstm, fusion/cnn\n"
    )
    print_skipped_runs([])
    assert capsys.readouterr().out == "No run was skipped or failed.\n"
