"""The Siamese and RQA methods."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from pydantic import ValidationError
from safetensors.numpy import load, save
from sklearn.metrics import roc_auc_score
from support.synthetic_data import (
    create_dataset,
    create_repetitive_visits,
    create_target,
    create_training_data,
    create_visits,
    evaluate_variant,
    fit_split,
    select_variant,
)

from cogledger.catalog.families.recurrence import RecurrenceParams
from cogledger.catalog.methods import create_method
from cogledger.evaluation.contract import FitResult, Rows, TrainingError
from cogledger.evaluation.metrics import compute_metrics
from cogledger.methods.recurrence.method import Siamese, count_active_dimensions
from cogledger.methods.recurrence.network import SiameseNetwork

VARIANT_NAMES = ["siamese-xgboost", "padded", "rqa"]


def create_variant(name="siamese-xgboost", **settings):
    return select_variant(f"recurrence/{name}", recurrence=settings)


@pytest.mark.parametrize("pattern", ["echoing", "retelling"])
def test_siamese_separates_texts_that_differ_only_in_repetition_order(pattern):
    method, aucs = create_method(create_variant()), []
    for seed in range(3):
        # As many training speakers as in a fold, and enough test speakers for a stable AUC.
        visits = create_repetitive_visits(seed, pattern, 132)
        result = method.fit(create_training_data(visits[:32], seed=seed))
        test = create_training_data(visits[32:])
        aucs.append(roc_auc_score(test.targets, method.predict(result.model, test.rows)[:, 1]))
        assert len(result.curves["loss"]) == method.epochs
        assert result.curves["loss"][-1] < result.curves["loss"][0]
    assert np.mean(aucs) >= 0.9


def test_rqa_detects_retelling():
    variant = create_variant("rqa")
    data = create_dataset(create_repetitive_visits(0, "retelling"), variant)
    assert evaluate_variant(variant, data).metrics["auc"] > 0.9


@pytest.mark.parametrize("name", VARIANT_NAMES)
def test_stored_model_predicts_three_classes_independently_of_the_batch(name):
    visits, targets = create_visits(0, 48, signal=0), np.arange(48) % 3
    visits["text"] += [" um" * 20 * target for target in targets]
    method = create_method(create_variant(name))
    model = load(save(method.fit(create_training_data(visits[:36], targets[:36])).model))
    rows = Rows({"text": np.array([*visits["text"][36:], "", "猫", "long " * 999], object)})
    batched = method.predict(model, rows)
    assert (batched[:12].argmax(axis=1) == targets[36:]).mean() > 0.8
    assert batched.sum(axis=1) == pytest.approx(1)
    single = [method.predict(model, rows.take(np.array([i]))) for i in range(len(batched))]
    assert np.array_equal(batched, np.vstack(single))


@pytest.mark.parametrize("pairs", ["all", "drawn"])
def test_seed_determines_the_model(pairs):
    method, visits = create_method(create_variant(epochs=2, pairs=pairs)), create_visits(0, 16)
    first, repeated, reseeded = (
        save(method.fit(create_training_data(visits, seed=seed)).model) for seed in (1, 1, 2**62)
    )
    assert first == repeated != reseeded


def test_padded_length_ignores_held_out_texts_and_an_outlier():
    visits, variant = create_visits(0, 40), create_variant("padded", epochs=1)
    split = next(create_dataset(visits, variant).iterate_splits())
    visits.loc[[*split.test, split.train[0]], "text"] *= 50
    lengths = sorted(visits["text"][split.train].str.len())
    result = fit_split(variant, create_dataset(visits, variant), split)
    assert result.chosen["length"] == lengths[-2]


def test_collapsed_embedding_raises_training_error(monkeypatch):
    visits, method = create_visits(0, 16, signal=0), create_method(create_variant(epochs=2))
    with pytest.raises(TrainingError, match="collapsed"):
        method.fit(create_training_data(visits.assign(text="all say the same")))
    monkeypatch.setattr(
        SiameseNetwork, "embed_images", lambda self, model, images: images[:, 0] * np.nan
    )
    with pytest.raises(TrainingError, match="collapsed"):
        method.fit(create_training_data(visits))


def test_one_outlier_does_not_hide_a_collapse():
    assert count_active_dimensions(np.eye(30), np.ones(30)) == 0


def test_embedding_does_not_collapse_without_signal():
    result = create_method(create_variant()).fit(create_training_data(create_visits(0, signal=0)))
    assert result.chosen["live_dimensions"] > 64


@pytest.mark.parametrize("invalid", [{"size": 8}, {"trees": []}, {"subsamples": 2}, {"delay": 0}])
def test_invalid_settings_are_rejected(invalid):
    with pytest.raises(ValidationError, match=next(iter(invalid))):
        RecurrenceParams(**invalid)


def test_settings_import_no_numerical_library():
    code = "import sys, cogledger.catalog.families.recurrence; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "torch", "xgboost", "pyts"} & set(modules)


@pytest.mark.slow
@pytest.mark.parametrize("name", VARIANT_NAMES)
def test_signal_is_learned_with_a_threshold(name):
    variant = create_variant(name, threshold=0.1)
    data = create_dataset(create_visits(1, 40, signal=3), variant)
    assert evaluate_variant(variant, data).metrics["auc"] > 0.8


@dataclass(frozen=True, kw_only=True)
class LeakySiamese(Siamese):
    """The paper's procedure: one network, trained on all speakers before cross-validation."""

    pretrained: FitResult

    def fit_network(self, training):
        return self.pretrained


@pytest.mark.slow
@pytest.mark.parametrize("name", [*VARIANT_NAMES, "leaky"])
def test_similar_visits_leak_only_with_the_papers_procedure(name):
    variant = create_variant() if name == "leaky" else create_variant(name)

    def compute_auc(seed):
        visits, method = create_visits(seed, signal=0, visit_count=3), create_method(variant)
        data = create_dataset(visits, variant, create_target("label", folds=2))
        if name == "leaky":
            pretrained = method.fit_network(create_training_data(visits, seed=seed))
            method = LeakySiamese(**variant.settings, pretrained=pretrained)
        results = []
        for split in (split for split in data.iterate_splits() if not split.is_final):
            model = method.fit(create_training_data(visits.iloc[split.train], seed=seed)).model
            results.append((split, method.predict(model, Rows(data.inputs).take(split.test))))
        return compute_metrics(data.create_prediction_table(results), data.target)["auc"]

    mean = np.mean([compute_auc(seed) for seed in range(20)])
    print(f"{name}: mean AUC {mean:.3f}")
    assert (mean > 0.58) == (name == "leaky")
