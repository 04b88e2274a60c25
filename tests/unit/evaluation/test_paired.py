"""The paired test, the verdicts and the estimates that build on them, on fixed predictions."""

from math import comb

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from cogledger.evaluation.adjusted import compute_adjusted_auc
from cogledger.evaluation.headline import estimate_headline
from cogledger.evaluation.heterogeneity import compute_heterogeneity_p
from cogledger.evaluation.intervals import compute_auc_interval
from cogledger.evaluation.paired import compute_paired_difference
from cogledger.evaluation.sample_size import count_speakers_for_auc, count_speakers_for_rmse
from cogledger.evaluation.verdicts import compute_control_tests, correct_best_estimate


def create_table(is_patient, scores, fold="test"):
    probabilities = expit(np.zeros(len(is_patient)) + scores)
    return pd.DataFrame(
        {
            "speaker": [f"s{index:04}" for index in range(len(is_patient))],
            "visit": "1",
            "repeat": 0,
            "fold": fold,
            "truth": np.where(is_patient, "AD", "Control"),
            "p_Control": 1 - probabilities,
            "p_AD": probabilities,
        }
    )


def estimate_auc(is_patient, scores, fold="test"):
    return estimate_headline(create_table(is_patient, scores, fold))


def compare_scores(is_patient, first, second, fold="test"):
    return compute_paired_difference(*(estimate_auc(is_patient, s, fold) for s in (first, second)))


@pytest.mark.parametrize("fold", ["0", "test"])
def test_perfect_separation_of_ten_speakers_has_an_interval_and_an_attainable_p(fold):
    is_patient = np.arange(10) < 5
    result = compare_scores(is_patient, -np.arange(10) / 10, 0, fold)
    assert result.difference == result.high == 0.5
    assert 0 < result.low < 0.2
    assert 2 / comb(10, 5) <= result.p < 0.05


def test_test_against_chance_is_mann_whitneys_with_its_tie_correction():
    random, is_patient = np.random.default_rng(0), np.arange(50) < 12
    scores = random.integers(4, size=50) + is_patient
    expected = stats.mannwhitneyu(scores[is_patient], scores[~is_patient], use_continuity=False)
    result = compare_scores(is_patient, scores, 0)
    assert result.difference == pytest.approx(roc_auc_score(is_patient, scores) - 0.5)
    assert result.p == pytest.approx(expected.pvalue)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(-2, 2), st.integers(-2, 2)), min_size=4, max_size=14),
    st.integers(1, 3),
)
def test_interval_is_bounded_and_antisymmetric(score_pairs, patient_count):
    first, second = np.array(score_pairs).T
    is_patient = np.arange(len(first)) < patient_count
    result, swapped = (
        compare_scores(is_patient, first, second),
        compare_scores(is_patient, second, first),
    )
    assert -1 <= result.low <= result.difference <= result.high <= 1
    assert 2 / comb(len(first), patient_count) - 1e-9 <= result.p <= 1
    assert (result.low, result.p) == pytest.approx((-swapped.high, swapped.p), abs=1e-6)


def test_interval_of_correlated_aucs_covers_their_true_difference():
    random, is_patient = np.random.default_rng(0), np.arange(60) < 15
    expected = stats.norm.cdf(1.5 / 2) - stats.norm.cdf(0.5 / 2)

    def is_covered():
        shared, first, second = random.normal(size=(3, 60))
        result = compare_scores(
            is_patient, shared + first + 1.5 * is_patient, shared + second + 0.5 * is_patient
        )
        return result.low <= expected <= result.high

    assert 0.91 <= np.mean([is_covered() for _ in range(150)]) <= 0.995


def test_run_must_beat_each_control():
    random, is_patient = np.random.default_rng(0), np.arange(120) < 60
    age = random.normal(size=120) + 1.5 * is_patient
    scores = {"run": age + random.normal(size=120) / 3, "age": age, "chance": 0}
    estimates = {name: estimate_auc(is_patient, values) for name, values in scores.items()}
    assert compute_control_tests(estimates, {"run": ["chance"]})["run"].beats
    result = compute_control_tests(estimates, {"run": ["age", "chance"]})["run"]
    assert (result.control, result.beats) == ("age", False)
    assert not compute_control_tests(estimates, {"chance": ["age"]})["chance"].beats


def test_copies_of_a_run_cost_no_correction_and_independent_runs_do():
    random, is_patient = np.random.default_rng(1), np.arange(80) < 40
    scores = random.normal(size=(12, 80))
    scores[0] += 0.25 * is_patient

    def compute_first_test(rows):
        estimates = {f"run{i}": estimate_auc(is_patient, row) for i, row in enumerate(rows)}
        controls = dict.fromkeys(estimates, ("chance",))
        return compute_control_tests(estimates | {"chance": estimate_auc(is_patient, 0)}, controls)[
            "run0"
        ]

    copies, independent = compute_first_test(scores[[0] * 12]), compute_first_test(scores)
    assert copies.corrected_p == copies.test.p
    assert independent.corrected_p == pytest.approx(1 - (1 - independent.test.p / 2) ** 12, rel=0.2)


def test_selection_correction_removes_the_best_noise_runs_optimism_and_spares_a_clear_winner():
    random, is_patient = np.random.default_rng(0), np.arange(40) < 20
    studies = [
        [estimate_auc(is_patient, row) for row in random.normal(size=(12, 40))] for _ in range(12)
    ]
    assert np.mean([max(estimate.value for estimate in study) for study in studies]) > 0.63
    assert np.mean(list(map(correct_best_estimate, studies))) == pytest.approx(0.5, abs=0.06)
    winner = estimate_auc(is_patient, random.normal(size=40) + 4 * is_patient)
    assert correct_best_estimate([winner, *studies[0]]) == pytest.approx(winner.value, abs=0.01)


@pytest.mark.parametrize(("effect", "expected"), [(0, 0.5), (1, stats.norm.cdf(1 / np.sqrt(2)))])
def test_adjusted_auc_keeps_only_what_the_confounder_does_not_explain(effect, expected):
    random, is_patient = np.random.default_rng(0), np.arange(1000) < 300
    age = random.normal(size=1000) + is_patient
    table = create_table(is_patient, 2 * age + effect * is_patient + random.normal(size=1000))
    assert estimate_headline(table).value > 0.7
    confounders = table[["speaker", "visit"]].assign(age=age, constant=1, missing=np.nan)
    value, low, high = compute_adjusted_auc(table, confounders, "Control", "AD")
    assert low < expected < high and value == pytest.approx(expected, abs=0.04)
    assert (
        compute_adjusted_auc(table, confounders.assign(site=is_patient * 1), "Control", "AD")
        is None
    )


def test_subgroup_test_detects_a_group_in_which_the_model_fails():
    random, is_patient = np.random.default_rng(0), np.arange(80) < 40

    def compute_p_value(*effects):
        return compute_heterogeneity_p(
            create_table(is_patient, random.normal(size=80) + e * is_patient) for e in effects
        )

    assert compute_p_value(2, 0) < 0.001
    assert np.mean([compute_p_value(1, 1) < 0.05 for _ in range(60)]) <= 0.1
    assert compute_p_value(1) is None


def test_speaker_count_is_the_smallest_that_reaches_the_width():
    count = count_speakers_for_auc(0.8, (30, 10), 0.1, 1.3)
    widths = [np.ptp(compute_auc_interval(0.8, n / 4, 3 * n / 4, 1.3)) for n in (count - 1, count)]
    assert widths[0] > 0.1 >= widths[1]
    assert count_speakers_for_rmse(2, 2.5, 50, 2.5 - 1.6) in (50, 51)
    assert count_speakers_for_rmse(2, 2.5, 50, 0.45) == pytest.approx(200, rel=0.02)
