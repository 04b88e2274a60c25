"""The chance control, the paired test, the permutation test and group differences."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import root_mean_squared_error
from support.synthetic_data import (
    create_dataset,
    create_runner,
    create_target,
    create_visits,
    evaluate_variant,
)

from cogledger.catalog.params import Params
from cogledger.catalog.selection import select_variants
from cogledger.core.errors import UserError
from cogledger.evaluation.differences import compute_group_differences
from cogledger.evaluation.headline import estimate_headline
from cogledger.evaluation.intervals import CROSS_VALIDATION_INFLATION
from cogledger.evaluation.paired import compute_paired_difference
from cogledger.evaluation.permutation import compute_permutation_p

VARIANTS = {variant.name: variant for variant in select_variants(Params())}


def evaluate_run(name, visits, **target_options):
    variant = VARIANTS[name]
    target = create_target(variant.target, **target_options)
    return evaluate_variant(variant, create_dataset(visits, variant, target))


def compare_predictions(first, second):
    return compute_paired_difference(estimate_headline(first), estimate_headline(second))


def test_chance_control_scores_at_chance_level():
    visits = create_visits(0, 33, signal=3)
    assert evaluate_run("control/chance", visits).metrics["auc"] == 0.5
    assert -0.05 < evaluate_run("control/chance-score", visits).metrics["r2"] <= 0


@pytest.mark.parametrize(("suffix", "metric"), [("", "auc"), ("-score", "rmse")])
def test_signal_beats_chance_and_noise_does_not(suffix, metric):
    for signal in (3, 0):
        visits = create_visits(0, 40, signal, visit_count=2).drop(index=[1, 3, 5])
        model = evaluate_run(f"baseline/sbert{suffix}", visits, repeats=2)
        chance = evaluate_run(f"control/chance{suffix}", visits, repeats=2)
        result = compare_predictions(model.predictions[0], chance.predictions[0])
        assert result.difference == pytest.approx(model.metrics[metric] - chance.metrics[metric])
        excludes_zero = result.low > 0 if metric == "auc" else result.high < 0
        assert excludes_zero == (result.p < 0.05) == bool(signal)


def test_paired_standard_error_of_rmse_is_the_inflated_jackknife_estimate():
    def compute_rmse(predictions):
        return root_mean_squared_error(predictions["truth"], predictions["prediction"])

    visits = create_visits(1, 60, signal=0.4)
    first, second = (
        evaluate_run(name, visits).predictions[0].sort_values("speaker", ignore_index=True)
        for name in ("baseline/sbert-score", "baseline/tfidf-score")
    )
    jackknife = [compute_rmse(first.drop(i)) - compute_rmse(second.drop(i)) for i in first.index]
    result = compare_predictions(first, second)
    half_width = result.high - result.difference
    standard_error = half_width / stats.t.ppf(0.975, 59) / CROSS_VALIDATION_INFLATION
    assert standard_error == pytest.approx(np.sqrt(59 * np.var(jackknife)), rel=0.05)


def test_runs_with_different_folds_cannot_be_paired():
    first, second = (
        evaluate_run("control/chance", create_visits(0), seed=seed).predictions[0]
        for seed in (0, 1)
    )
    with pytest.raises(UserError, match="cannot be paired"):
        compare_predictions(first, second)
    assert compare_predictions(first, first).p == 1


@pytest.mark.parametrize("name", ["baseline/sbert", "augmentation/none"])
def test_permutation_test_distinguishes_signal_from_noise(name):
    def compute_p_value(signal):
        variant, visits = VARIANTS[name], create_visits(2, 24, signal, visit_count=2)
        dataset = create_dataset(visits, variant, create_target(variant.target, folds=3))
        runner = create_runner(variant, dataset)
        return compute_permutation_p(runner, runner.evaluate().metrics, 19)

    assert compute_p_value(signal=3) == 0.05
    assert compute_p_value(signal=0) > 0.1


def test_group_differences_count_each_speaker_once():
    generator, targets = np.random.default_rng(0), np.repeat([0, 1], 12)
    features = pd.DataFrame(
        {"a": generator.normal(size=24) + 2 * targets, "b": generator.normal(size=24)}
    )
    speakers = np.repeat(np.arange(24), 3)
    visits = features.assign(constant=1.0, missing=np.nan).iloc[speakers].reset_index(drop=True)
    table = compute_group_differences(visits, speakers, targets[speakers], ["Control", "AD"])
    table = table.set_index("feature")
    patients, controls = features["a"][12:], features["a"][:12]
    p_value = stats.ttest_ind(patients, controls, equal_var=False).pvalue
    cohens_d = (patients.mean() - controls.mean()) / np.sqrt((patients.var() + controls.var()) / 2)
    expected = [cohens_d, p_value, 2 * p_value]
    assert table.loc["a", ["cohens_d", "p", "p_holm"]].tolist() == pytest.approx(expected)
    assert table.loc[["constant", "missing"], "p_holm"].isna().all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["baseline/sbert", "augmentation/none"])
def test_paired_test_rarely_rejects_for_equally_good_models(name):
    """Each model reads half of the dimensions. To measure power, the second reads only noise."""
    variant = VARIANTS[name]

    def is_significant(seed, column_slices):
        visits = create_visits(seed, (30, 160)[seed % 2], (0, 0.25, 0.8)[seed % 3])
        dataset = create_dataset(visits, variant)
        inputs = [{"embedding": dataset.inputs["embedding"][:, part]} for part in column_slices]
        first, second = (evaluate_variant(variant, replace(dataset, inputs=i)) for i in inputs)
        return compare_predictions(first.predictions[0], second.predictions[0]).p < 0.05

    interleaved = slice(0, None, 2), slice(1, None, 2)
    false_positive_rate = np.mean([is_significant(seed, interleaved) for seed in range(300)])
    signal_and_noise = slice(0, 6), slice(6, None)
    detections = [is_significant(seed, signal_and_noise) for seed in range(2, 120, 3)]
    print(
        f"\n{name}: false positive rate {false_positive_rate:.3f}; "
        f"power {np.mean(detections[::2])}, {np.mean(detections[1::2])}"
    )
    assert false_positive_rate <= 0.08
