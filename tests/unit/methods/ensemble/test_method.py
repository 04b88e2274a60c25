"""The label and score ensembles."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load
from support.synthetic_data import (
    create_dataset,
    create_target,
    create_visits,
    evaluate_variant,
    fit_split,
    is_same_model,
)

from cogledger.catalog.methods import create_method
from cogledger.catalog.specs import Variant
from cogledger.core.errors import UserError
from cogledger.evaluation.contract import Rows, TrainingError
from cogledger.evaluation.targets import Target
from cogledger.methods.ensemble.members import MEMBERS

parametrize_targets = pytest.mark.parametrize("target", ["label", "score"])


def create_noise(rows, column_count, missing_fraction=0.0):
    random = np.random.default_rng([column_count, *map(int, rows["score"])])
    values = random.normal(size=(len(rows), column_count))
    return pd.DataFrame(np.where(random.random(values.shape) < missing_fraction, np.nan, values))


NOISE_INPUTS = {
    "perplexity": partial(create_noise, column_count=5),
    "discourse": partial(create_noise, column_count=46, missing_fraction=0.3),
    "whisper": lambda rows: create_noise(rows, 64).to_numpy(np.float32),
    "timing": partial(create_noise, column_count=8),
}
ALL_INPUTS = sorted({member.input_name for member in MEMBERS.values()})


def create_variant(target, inputs=ALL_INPUTS):
    return Variant(f"ensemble/{target}", target, f"{target.title()}Ensemble", list(inputs))


def evaluate_visits(variant, visits):
    return evaluate_variant(variant, create_dataset(visits, variant, inputs=NOISE_INPUTS)).metrics


def fit_final_split(variant, visits):
    data = create_dataset(visits, variant, inputs=NOISE_INPUTS)
    return fit_split(variant, data, list(data.iterate_splits())[-1]), Rows(data.inputs)


def create_visits_with_signal_in_embedding(seed, speaker_count, signal):
    texts = create_visits(seed + 1000, speaker_count, signal=0)["text"]
    return create_visits(seed, speaker_count, signal).assign(text=texts)


@pytest.mark.parametrize("input_name", ["text", "words", "characters", "embedding", "measures"])
@parametrize_targets
def test_any_single_input_is_sufficient(target, input_name):
    metrics = evaluate_visits(create_variant(target, [input_name]), create_visits(1, 40, signal=3))
    assert metrics["auc"] > 0.85 if target == "label" else metrics["r2"] > 0.2


@parametrize_targets
def test_fit_is_deterministic_and_prediction_is_independent_of_the_batch(target):
    variant, visits = create_variant(target), create_visits(2)
    visits.loc[3, "text"] = ""
    result, rows = fit_final_split(variant, visits)
    assert is_same_model(result.model, fit_final_split(variant, visits)[0].model)
    batched = create_method(variant).predict(result.model, rows)
    assert np.isfinite(batched).all()
    for row in (0, 3, 29):
        single = create_method(variant).predict(result.model, rows.take(np.array([row])))
        assert np.array_equal(single[0], batched[row])


@parametrize_targets
def test_unknown_stored_member_raises_user_error(target):
    variant = create_variant(target, ["embedding", "measures"])
    result, rows = fit_final_split(variant, create_visits(2))
    model = {key.replace("measures/", "prosody/"): array for key, array in result.model.items()}
    with pytest.raises(UserError, match=r"does not implement: prosody\. .*upgrade cogledger"):
        create_method(variant).predict(model, rows)


def test_informative_member_gets_most_of_the_weight():
    visits = create_visits_with_signal_in_embedding(0, 120, 2)
    chosen = fit_final_split(create_variant("label"), visits)[0].chosen
    assert sum(chosen[f"weight_{name}"] for name in MEMBERS) == pytest.approx(1, abs=1e-3)
    assert chosen["weight_embedding"] > 0.7
    assert max(MEMBERS, key=lambda name: chosen[f"inner_r_{name}"]) == "embedding"


@pytest.mark.slow
@pytest.mark.parametrize(("target", "metric"), [("label", "auc"), ("score", "r2")])
@pytest.mark.parametrize(("speaker_count", "signal"), [(40, 0.7), (40, 2), (120, 0.7)])
def test_uninformative_members_cost_less_than_the_interval(target, metric, speaker_count, signal):
    def compute_mean_metrics(variant):
        cohorts = (
            create_visits_with_signal_in_embedding(seed, speaker_count, signal) for seed in range(4)
        )
        return pd.DataFrame(evaluate_visits(variant, visits) for visits in cohorts).mean()

    best_member = compute_mean_metrics(create_variant(target, ["embedding"]))
    all_members = compute_mean_metrics(create_variant(target))
    assert all_members[metric] > best_member[f"{metric}_low"]
    assert speaker_count < 100 or all_members[metric] > best_member[metric] - 0.03


@pytest.mark.slow
def test_similar_visits_with_random_labels_score_at_chance():
    variant = create_variant("label", ["text", "words", "characters", "embedding", "measures"])
    cohorts = (create_visits(seed, signal=0, visit_count=3) for seed in range(20))
    metrics = pd.DataFrame(evaluate_visits(variant, visits) for visits in cohorts).mean()
    assert 0.42 < metrics["auc"] < 0.58
    assert metrics["brier"] < 0.28


def test_rare_class_is_recalled():
    visits = create_visits(2, 120, signal=1)
    visits = visits.drop(visits[visits["label"] == "AD"].index[10:])
    metrics = evaluate_visits(create_variant("label", ["words", "embedding"]), visits)
    assert min(metrics["recall_AD"], metrics["recall_Control"]) >= 0.7


def test_three_classes_are_separated():
    visits, classes = create_visits(3, 60, signal=0), ["Control", "MCI", "AD"]
    visits["label"] = classes * 20
    visits["text"] += " " + visits["label"]
    variant = create_variant("label", ["words", "embedding"])
    target = Target("label", 5, 1, 0, {name: [name] for name in classes})
    result = evaluate_variant(variant, create_dataset(visits, variant, target))
    assert result.predictions[0].filter(like="p_").sum(axis=1).tolist() == pytest.approx([1] * 60)
    assert min(result.metrics[f"recall_{name}"] for name in classes) > 0.8


def test_predicted_scores_scale_with_the_targets_and_stay_in_their_range():
    variant, visits = create_variant("score", ["embedding"]), create_visits(4, signal=2)
    result, rows = fit_final_split(variant, visits)
    rescaled = fit_final_split(variant, visits.assign(score=visits["score"] * 1024))[0]
    predict = create_method(variant).predict
    assert predict(rescaled.model, rows) == pytest.approx(predict(result.model, rows) * 1024)
    outliers = predict(result.model, Rows({"embedding": rows.inputs["embedding"] * 1e6}))
    assert visits["score"].min() <= outliers.min() < outliers.max() <= visits["score"].max()


@parametrize_targets
def test_speaker_with_many_visits_has_the_weight_of_one(target):
    variant, visits = create_variant(target, ["embedding", "words"]), create_visits(5)
    copies = [visits[:1].assign(visit=str(visit)) for visit in range(1, 30)]
    original, rows = fit_final_split(variant, visits)
    duplicated = fit_final_split(variant, pd.concat([visits, *copies], ignore_index=True))[0]
    predict = create_method(variant).predict
    expected = predict(original.model, rows)
    # Approximate, because the scalers are unweighted.
    assert predict(duplicated.model, rows) == pytest.approx(expected, abs=np.ptp(expected) / 15)


@parametrize_targets
def test_minimal_corpus_with_empty_inputs_gives_finite_predictions(target):
    visits = create_visits(6, 8).assign(label=["AD", "Control"] * 4, text=["", "so"] + [""] * 6)
    variant = create_variant(target)
    data = create_dataset(visits, variant, create_target(target, folds=4), inputs=NOISE_INPUTS)
    all_missing = {"discourse": data.inputs["discourse"] * np.nan}
    result = evaluate_variant(variant, replace(data, inputs=data.inputs | all_missing))
    assert np.isfinite(result.predictions[0].select_dtypes(float)).all(axis=None)
    assert not any(name.startswith("discourse") for name in load(result.model))


def test_constant_inputs_raise_training_error():
    variant = create_variant("label", ["text", "words", "measures"])
    with pytest.raises(TrainingError, match="do not differ"):
        fit_final_split(variant, create_visits(7).assign(text="no ."))
