"""The verdicts' error rates, in simulated studies that the real runner evaluates."""

import numpy as np
import pytest
from joblib import Parallel, delayed
from support.simulation import CONTROLS, Scenario, evaluate_runs, judge_runs

METHODS = ["baseline/tfidf", "baseline/sbert"]
SCORE_RUNS = ["baseline/tfidf-score", "baseline/sbert-score"]
# With METHODS, a study of noise has 17 label runs.
NOISE_RUN_COUNT = 15


def list_winners(scenario, seed, run_names, noise_run_count=0):
    verdicts = judge_runs(evaluate_runs(scenario, seed, run_names, noise_run_count))
    return {name for name, verdict in verdicts.items() if verdict["beats"]}


def simulate_studies(scenario, study_count, *arguments):
    jobs = (delayed(list_winners)(scenario, seed, *arguments) for seed in range(study_count))
    return Parallel(-1)(jobs)


@pytest.mark.parametrize("seed", range(3))
def test_noise_with_six_patients_beats_nothing(seed):
    assert list_winners(Scenario(6, 60, folds=2), seed, METHODS, 3) == set()


@pytest.mark.parametrize("confounding", ["linear", "curved"])
def test_confounded_text_beats_single_controls_but_not_all_confounders(confounding):
    scenario = Scenario(120, 180, confounding=confounding, folds=2, repeats=1)
    run_names = ["baseline/tfidf", "control/demographics-plus-speech"]
    results = evaluate_runs(scenario, 0, [*run_names, *CONTROLS])
    for verdict in map(judge_runs(results).get, run_names):
        assert (verdict["beats"], verdict["control"]) == (False, "control/all")
    del results["control/all"]
    assert judge_runs(results)["baseline/tfidf"]["beats"]


@pytest.mark.parametrize("seed", range(2))
def test_planted_signal_is_found(seed):
    assert list_winners(Scenario(50, 70, 0.85, folds=2), seed, METHODS) == set(METHODS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scenario", "study_count"),
    [(Scenario(6, 60), 60), (Scenario(30, 30), 60), (Scenario(20, 20, repeats=1), 100)],
    ids=str,
)
def test_study_of_noise_rarely_gets_any_verdict(scenario, study_count):
    winners = simulate_studies(scenario, study_count, [*METHODS, *SCORE_RUNS], NOISE_RUN_COUNT)
    print(f"\n{scenario}: {sum(map(bool, winners))} of {study_count}")
    assert np.mean(list(map(bool, winners))) <= 0.07


@pytest.mark.slow
@pytest.mark.parametrize(("confounding", "max_rate"), [("linear", 0), ("curved", 0.07)])
def test_confounded_text_rarely_beats_the_controls(confounding, max_rate):
    winners = simulate_studies(Scenario(120, 180, confounding=confounding), 40, METHODS)
    print(f"\n{confounding}: {sum(map(bool, winners))} of {len(winners)}")
    assert np.mean(list(map(bool, winners))) <= max_rate


@pytest.mark.slow
@pytest.mark.parametrize("patient_count", [60, 30])
def test_signal_of_auc_085_in_120_speakers_is_usually_found(patient_count):
    scenario = Scenario(patient_count, 120 - patient_count, 0.85)
    jobs = (delayed(evaluate_runs)(scenario, seed, [*METHODS, *CONTROLS], 8) for seed in range(50))
    studies = Parallel(-1)(jobs)
    without_noise = [{n: r for n, r in study.items() if "noise" not in n} for study in studies]
    rate, rate_among_noise = (
        np.mean([any(judge_runs(study)[name]["beats"] for name in METHODS) for study in group])
        for group in (without_noise, studies)
    )
    print(f"\n{scenario}: {rate}, and {rate_among_noise} among runs of noise")
    assert rate >= 0.8
