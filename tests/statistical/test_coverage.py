"""The coverage of the 95% intervals, for the fitted models' performance on the population."""

import pandas as pd
import pytest
from joblib import Parallel, delayed
from support.synthetic_data import (
    create_dataset,
    create_runner,
    create_visits,
    cross_validate,
    fit_split,
)

from cogledger.catalog.params import Params
from cogledger.catalog.selection import select_variants
from cogledger.evaluation.fits import serialize_arrays
from cogledger.evaluation.metrics import compute_metrics
from cogledger.evaluation.runner import EvaluationResult

VARIANTS = {variant.name: variant for variant in select_variants(Params())}
DRAW_COUNT = 170


def check_intervals(variant, population, seed, speaker_count, signal):
    """Return, by metric, whether one sampled cohort's interval covers the population's value."""
    data = create_dataset(create_visits(seed, speaker_count, signal), variant)
    reported = cross_validate(variant, data)
    runner = create_runner(variant, data)

    def predict_population(split):
        fit = fit_split(variant, data, split)
        calibration = runner.calibrate(split, 0, fit) if data.target.classes else None
        result = EvaluationResult(model=serialize_arrays(fit.model), calibration=calibration)
        return runner.predict_external(result, population)

    tables = (predict_population(split) for split in data.iterate_splits() if not split.is_final)
    expected = pd.DataFrame(compute_metrics(table, data.target) for table in tables).mean()
    return {
        name: reported[f"{name}_low"] <= value <= reported[f"{name}_high"]
        for name, value in expected.items()
        if reported.get(f"{name}_low") is not None
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", ["baseline/sbert", "augmentation/none"])
def test_intervals_cover_population_performance(name):
    variant, by_condition = VARIANTS[name], {}
    for signal in (0, 0.25, 0.8):
        population = create_dataset(create_visits(10**6, 4000, signal), variant)
        for speaker_count in (30, 160):
            first_seed = len(by_condition) * DRAW_COUNT
            draws = Parallel(-1)(
                delayed(check_intervals)(variant, population, seed, speaker_count, signal)
                for seed in range(first_seed, first_seed + DRAW_COUNT)
            )
            condition = f"signal {signal}, n={speaker_count}"
            by_condition[condition] = pd.DataFrame(draws).astype(float).mean()
    coverage = pd.DataFrame(by_condition)
    print(f"\n{name}\n", coverage.assign(overall=coverage.mean(axis=1)).round(3).to_string())
    assert 0.9 <= coverage.loc["auc" if variant.target == "label" else "rmse"].mean() <= 0.99
    assert coverage.mean(axis=1).min() >= 0.9
