"""The runs that the settings select."""

import pytest

from cogledger.catalog.families.recurrence import PAPER_SETTINGS
from cogledger.catalog.params import parse_params
from cogledger.catalog.selection import is_reference_control, list_test_set_runs, select_variants

CONTRASTS = {"contrasts": {"ad": ["Control", "AD"], "mci": ["Control", "MCI"]}}


def select_runs(*runs, **settings):
    return {v.name: v for v in select_variants(parse_params(settings | {"runs": list(runs)}))}


@pytest.mark.parametrize(
    ("run", "controls"),
    [
        ("baseline/tfidf", "chance all"),
        ("augmentation/none", "chance-score all-score"),
        ("control/demographics-plus-speech", "chance all demographics"),
        ("control/demographics-plus-speech-score", "chance-score all-score demographics-score"),
    ],
)
def test_run_is_selected_with_the_controls_of_its_target(run, controls):
    assert set(select_runs(run)) == {run, *(f"control/{name}" for name in controls.split())}


def test_opt_in_run_needs_its_full_name_or_its_setting():
    assert "recurrence/padded" not in select_runs("recurrence")
    assert "recurrence/padded" not in select_runs()
    padded_alone = {"recurrence/padded", "control/chance", "control/all"}
    assert set(select_runs("recurrence/padded")) == padded_alone
    assert "recurrence/padded" not in select_runs("recurrence/rqa", recurrence=PAPER_SETTINGS)


@pytest.mark.parametrize("runs", [[], ["recurrence"]])
def test_paper_settings_select_the_padded_run_beside_the_unpadded(runs):
    variants = select_runs(*runs, recurrence=PAPER_SETTINGS)
    assert variants["recurrence/padded"].settings["padded"]
    assert not variants["recurrence/siamese-xgboost"].settings["padded"]


def test_label_runs_are_made_once_for_each_contrast():
    label_runs = "ensemble/label", "control/chance", "control/all"
    expected = {f"{run}@{contrast}" for run in label_runs for contrast in ("ad", "mci")}
    assert set(select_runs("ensemble/label", target=CONTRASTS)) == expected
    with_classes = CONTRASTS | {"classes": ["Control", "MCI", "AD"]}
    assert set(select_runs("ensemble/label", target=with_classes)) == {*expected, *label_runs}
    assert set(select_runs("ensemble/label@mci", target=CONTRASTS)) == {
        f"{run}@mci" for run in label_runs
    }
    assert set(select_runs("ensemble/score", target=CONTRASTS)) == set(
        select_runs("ensemble/score")
    )


@pytest.mark.parametrize(
    ("run", "borrowed", "lender"),
    [
        ("control/all", "background", "baseline/whisper"),
        ("control/all-plus-speech", "embedding", "baseline/sbert"),
        ("control/all-plus-speech", "discourse", "baseline/discourse"),
        ("control/all-plus-speech", "perplexity", "ensemble/label"),
        ("augmentation/duplicate-k1", "rewrite_counts", "augmentation/random-k2"),
        ("augmentation/noise-k1", "rewrite_counts", "augmentation/similarity-k1"),
    ],
)
def test_borrowed_input_is_read_only_if_another_run_has_it_computed(run, borrowed, lender):
    assert borrowed not in select_runs(run, "baseline/bert")[run].all_inputs
    assert borrowed in select_runs(run, lender)[run].optional_inputs


def test_nested_control_reads_every_input_of_the_ensemble_and_of_its_control():
    variants = select_runs()
    expected = variants["ensemble/label"].all_inputs + variants["control/all"].all_inputs
    assert sorted(variants["control/all-plus-speech"].all_inputs) == sorted(expected)


def test_test_set_scores_the_named_runs_and_only_their_targets_controls():
    def list_runs(test_runs):
        runs = ["baseline", "control/length", "control/all-plus-speech"]
        settings = {"runs": runs, "target": CONTRASTS, "evaluation": {"test_runs": test_runs}}
        return list_test_set_runs(params := parse_params(settings), select_variants(params))

    assert list_runs([]) == set()
    assert list_runs(["baseline/tfidf@ad"]) == {
        *("baseline/tfidf@ad", "control/chance@ad", "control/all@ad", "control/length@ad")
    }
    assert len(list_runs(["baseline/tfidf"])) == 8


def test_controls_that_read_speech_need_not_be_beaten():
    names = "control/all@ad", "control/all-plus-speech@ad", "control/all@ad-plus-speech", "custom/a"
    assert list(map(is_reference_control, names)) == [True, False, True, False]
