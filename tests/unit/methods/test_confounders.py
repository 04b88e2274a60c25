"""`control/all`, and the nested controls that add speech to a control."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.synthetic_data import (
    create_dataset,
    create_target,
    create_visits,
    cross_validate,
    evaluate_variant,
    select_variant,
)


def draw_visits(seed, compute_risk, speaker_count=120):
    """Return visits whose label and score follow `compute_risk(age, site, vector)`."""
    random = np.random.default_rng(seed)
    age, site = random.normal(size=speaker_count), random.choice([-1, 1], speaker_count)
    vectors = random.normal(size=(speaker_count, 8))
    risk = compute_risk(age, site, vectors) + random.normal(size=speaker_count)
    return create_visits(seed, speaker_count, signal=0).assign(
        age=70 + 8 * age,
        site=site,
        vector=list(vectors),
        score=25 - risk,
        label=np.where(risk > np.quantile(risk, 0.6), "AD", "Control"),
    )


def load_data(variant, visits):
    inputs = dict.fromkeys(["confounders", "demographics"], lambda rows: rows[["age", "site"]])
    return create_dataset(visits, variant, create_target(variant.target, 3), inputs=inputs)


def score_run(name, visits):
    """Return the AUC or R². Speech is only the embedding, which is cheap to fit."""
    variant = select_variant(name)
    if "plus-speech" in name:
        variant = replace(variant, inputs=[variant.inputs[0], "embedding"])
    metrics = cross_validate(variant, load_data(variant, visits))
    return metrics["auc" if variant.target == "label" else "r2"]


@pytest.mark.parametrize(("suffix", "minimum"), [("", 0.8), ("-score", 0.5)])
@pytest.mark.parametrize(
    "compute_risk",
    [lambda age, *_: 2 * age**2, lambda age, site, _: 2 * age * site],
    ids=["square", "product"],
)
def test_all_confounders_learn_an_effect_that_a_linear_model_misses(compute_risk, suffix, minimum):
    visits = draw_visits(0, compute_risk)
    assert score_run(f"control/all{suffix}", visits) > minimum
    assert score_run(f"control/demographics{suffix}", visits) < minimum - 0.15


@pytest.mark.parametrize("suffix", ["", "-score"])
def test_fold_in_which_no_confounder_varies_predicts_like_chance(suffix):
    visits = create_visits(0, 20).assign(age=[90] + [70] * 19, site=np.nan)
    variants = map(select_variant, [f"control/all{suffix}", f"control/chance{suffix}"])
    actual, expected = (evaluate_variant(v, load_data(v, visits)).predictions[0] for v in variants)
    is_constant = actual["fold"] == actual.query("speaker == 's0000'")["fold"].item()
    pd.testing.assert_frame_equal(actual[is_constant], expected[is_constant])


def test_audio_while_nobody_speaks_suffices_without_a_table_of_confounders():
    variant = replace(select_variant("control/all"), inputs=["confounders", "background"])
    inputs = {"confounders": lambda rows: rows[[]]}
    data = create_dataset(create_visits(0, signal=5), variant, inputs=inputs)
    assert cross_validate(variant, data)["auc"] > 0.85


@pytest.mark.parametrize("suffix", ["", "-score"])
def test_noise_added_to_demographics_keeps_their_performance(suffix):
    cohorts = [draw_visits(seed, lambda age, *_: age) for seed in range(3)]
    base, nested = (
        np.array([score_run(f"control/demographics{name}{suffix}", visits) for visits in cohorts])
        for name in ("", "-plus-speech")
    )
    assert base.min() > 0.3
    assert nested.mean() == pytest.approx(base.mean(), abs=0.015)


@pytest.mark.parametrize("name", ["demographics{}", "demographics{}-score", "all{}"])
def test_speech_with_its_own_signal_adds_to_the_control(name):
    visits = draw_visits(0, lambda age, _, vectors: 2 * age + 2 * vectors[:, 0])
    base, nested = (score_run("control/" + name.format(s), visits) for s in ("", "-plus-speech"))
    speech_alone = score_run("baseline/sbert" + name.partition("{}")[2], visits)
    assert nested > max(base, speech_alone) + 0.07


def test_speech_that_only_reflects_age_adds_nothing():
    visits = draw_visits(0, lambda age, *_: age)
    visits["vector"] = visits["vector"] + (visits["age"] - 70) / 8
    assert score_run("baseline/sbert", visits) > 0.7
    nested = score_run("control/demographics-plus-speech", visits)
    assert nested == pytest.approx(score_run("control/demographics", visits), abs=0.015)
