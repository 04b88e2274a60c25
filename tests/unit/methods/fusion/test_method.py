"""The fusion method, on synthetic frames and discourse features."""

import json
import subprocess
import sys
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import load, save
from support.synthetic_data import (
    UncachedExecutor,
    create_dataset,
    create_target,
    create_visits,
    evaluate_variant,
    fit_split,
    is_same_model,
)

from cogledger.catalog.families.fusion import PAPER_SETTINGS, FusionParams
from cogledger.catalog.methods import create_method
from cogledger.catalog.specs import Variant
from cogledger.core.hashing import hash_values
from cogledger.evaluation.contract import Rows, Segment, TrainingError
from cogledger.evaluation.folds import create_outer_folds
from cogledger.evaluation.runner import Runner
from cogledger.methods.fusion.method import Fusion

BOTH_INPUTS = ["frames", "discourse"]
FEATURE_NAMES = [*(f"C{i}_ratio" for i in range(1, 9)), "avg_fluency", "min_fluency", "meta_ratio"]


def create_variant(inputs=BOTH_INPUTS, **settings):
    return Variant("fusion/test", "label", "Fusion", inputs, settings)


@dataclass(frozen=True)
class SharingExecutor(UncachedExecutor):
    """Caches the results of `compute_shared` in memory."""

    results: dict = field(default_factory=dict)

    def run_task(self, kind, task):
        if task.key not in self.results:
            self.results[task.key] = task.function()
        return self.results[task.key]


@pytest.fixture
def inputs(tmp_path):
    """Frames are a visit's `vector` plus noise. Features are its `features`, or else `vector`."""

    def create_segments(row):
        random = np.random.default_rng([int(row.speaker[1:]), int(row.visit)])
        counts = random.integers(1, 9, size=3)
        frames = row.vector + random.normal(size=(counts.sum(), len(row.vector)))
        path = tmp_path / f"{hash_values(frames.tobytes())}.npy"
        np.save(path, frames.astype(np.float16))
        return [Segment(path, int(counts[:i].sum()), int(n)) for i, n in enumerate(counts)]

    def create_features(rows):
        values = np.stack(rows.get("features", rows["vector"]))[:, :11]
        table = pd.DataFrame(values, columns=FEATURE_NAMES)
        return table.assign(clarity_score=np.nan, num_sentences=3.0)

    return {
        "frames": lambda rows: np.fromiter(map(create_segments, rows.itertuples()), object),
        "discourse": create_features,
    }


def fit_first_split(variant, visits, inputs, **options):
    data = create_dataset(visits, variant, inputs=inputs, **options)
    return fit_split(variant, data, next(data.iterate_splits())), Rows(data.inputs)


def test_fusion_beats_each_branch_when_their_signals_are_complementary(inputs):
    visits = create_visits(0, 60, signal=0)
    signal = np.outer(np.where(visits["label"] == "AD", 1.5, -1.5), np.arange(12) < 4)
    is_in_audio = (np.arange(60) % 2 == 0)[:, None]
    noise = np.random.default_rng(0).normal(size=(60, 12))
    visits["features"] = list(noise + signal * ~is_in_audio)
    visits["vector"] = list(np.stack(visits["vector"]) + signal * is_in_audio)
    executor = SharingExecutor(None)

    def compute_auc(input_names):
        variant = create_variant(input_names)
        data = create_dataset(visits, variant, inputs=inputs)
        return Runner(variant, data, "code", executor).evaluate().metrics["auc"]

    acoustic, linguistic, fused = map(compute_auc, (["frames"], ["discourse"], BOTH_INPUTS))
    assert min(acoustic, linguistic) > 0.7
    assert fused > max(acoustic, linguistic) + 0.05


@pytest.mark.parametrize(
    "settings",
    [{"features": "searched"}, {"temporal": "cnn", "gate": False}, PAPER_SETTINGS],
    ids=["searched", "cnn", "paper"],
)
def test_model_depends_only_on_training_speakers(inputs, settings):
    variant, visits = (
        create_variant(**settings | {"max_epochs": 2}),
        create_visits(1, 15, visit_count=2),
    )
    folds = create_outer_folds(visits, create_target("label"))
    data = create_dataset(visits, variant, folds=folds, inputs=inputs)
    split = next(data.iterate_splits())

    def fit_altered(speakers):
        vectors = visits["vector"] + 9.0 * visits["speaker"].isin(speakers)
        return fit_first_split(variant, visits.assign(vector=vectors), inputs, folds=folds)[0].model

    model = fit_altered([])
    assert is_same_model(model, fit_altered(data.speakers[split.test]))
    assert not is_same_model(model, fit_altered(data.speakers[split.train[:1]]))


@pytest.mark.slow
@pytest.mark.parametrize("input_names", [["frames"], ["discourse"], BOTH_INPUTS], ids=str)
def test_similar_visits_with_random_labels_score_at_chance(inputs, input_names):
    variant = create_variant(input_names)
    datasets = [
        create_dataset(create_visits(seed, signal=0, visit_count=2), variant, inputs=inputs)
        for seed in range(12)
    ]
    assert np.mean([evaluate_variant(variant, data).metrics["auc"] for data in datasets]) < 0.6


@pytest.mark.parametrize("settings", [{"temporal": "cnn"}, {"gate": False}], ids=str)
def test_three_imbalanced_classes_are_learned(inputs, settings):
    visits = create_visits(2, 60, signal=0)
    targets = np.repeat([0, 1, 2], [30, 22, 8])
    visits["label"] = np.array(["A", "B", "C"])[targets]
    signal = 3 * (np.arange(12) % 3 == targets[:, None])
    visits["vector"] = list(np.stack(visits["vector"]) + signal)
    target = replace(create_target("label"), classes={name: [name] for name in "ABC"})
    variant = create_variant(**settings)
    data = create_dataset(visits, variant, target, inputs=inputs)
    split = next(data.iterate_splits())
    result = fit_split(variant, data, split)
    probabilities = create_method(variant).predict(result.model, Rows(data.inputs).take(split.test))
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.argmax(axis=1).tolist() == targets[split.test].tolist()
    assert result.curves["validation_loss"][result.chosen["epochs"] - 1] < 0.5


def test_stored_model_predicts_and_explains_independently_of_the_batch(inputs):
    variant = create_variant(max_epochs=2)
    result, rows = fit_first_split(variant, create_visits(3, 15), inputs)
    method, model = create_method(variant), load(save(result.model))
    batched = method.predict(result.model, rows)
    reordered = Rows(rows.inputs | {"discourse": rows.inputs["discourse"].iloc[:, ::-1]})
    assert np.array_equal(method.predict(model, reordered.take(np.array([7]))), batched[[7]])
    explanations = json.loads(json.dumps(method.explain(model, rows)))
    for segments, explanation, expected in zip(
        rows.inputs["frames"], explanations, batched, strict=True
    ):
        assert list(map(len, explanation["attention"])) == [s.frame_count for s in segments]
        assert list(map(sum, explanation["attention"])) == pytest.approx([1] * 3, abs=0.01)
        assert [0 < gate < 1 for gate in explanation["gate"]] == [True] * 3
        assert np.mean(explanation["probabilities"], axis=0) == pytest.approx(expected, abs=1e-3)


def test_ablations_share_one_acoustic_fit_without_changing_the_model(inputs):
    visits, executor = create_visits(4, 15), SharingExecutor(None)
    for settings in ({"inputs": ["frames"]}, {"gate": False}, {"features": "curated"}):
        variant = create_variant(**settings)
        data = create_dataset(visits, variant, inputs=inputs)
        split = next(data.iterate_splits())
        model = Runner(variant, data, "code", executor).fit(split).model
    assert len(executor.results) == 1
    assert is_same_model(model, fit_split(variant, data, split).model)


@pytest.mark.parametrize("recipe", ["staged", "paper"])
def test_visit_without_audio_is_predicted_from_its_features(inputs, recipe):
    def create_frames(rows):
        visits = inputs["frames"](rows)
        return np.fromiter((visit if i > 3 else [] for i, visit in enumerate(visits)), object)

    def predict_without_audio(input_names):
        variant = create_variant(input_names, recipe=recipe, max_epochs=2, batch_size=1)
        visits = create_visits(5, 12)
        result, rows = fit_first_split(variant, visits, inputs | {"frames": create_frames})
        return create_method(variant).predict(result.model, rows)[:4, 1]

    assert predict_without_audio(["frames"]).tolist() == [0.5] * 4
    assert len(set(predict_without_audio(BOTH_INPUTS))) == 4


def test_fit_restores_the_global_state_of_torch(inputs):
    rng_state, thread_count = torch.get_rng_state(), torch.get_num_threads()
    fit_first_split(create_variant(["discourse"], max_epochs=1), create_visits(6, 15), inputs)
    assert torch.equal(rng_state, torch.get_rng_state())
    assert thread_count == torch.get_num_threads()


def test_divergence_and_degenerate_inputs_raise_training_error(inputs):
    visits = create_visits(7, 15)
    acoustic, linguistic = create_variant(["frames"]), create_variant(["discourse"])
    with pytest.raises(TrainingError, match="not finite"):
        fit_first_split(create_variant(["discourse"], learning_rate=1e30), visits, inputs)
    with pytest.raises(TrainingError, match="not finite"):
        fit_first_split(acoustic, visits.assign(vector=visits["vector"] * np.nan), inputs)
    with pytest.raises(TrainingError, match="No discourse feature varies"):
        fit_first_split(linguistic, visits.assign(vector=visits["vector"] * 0), inputs)
    no_segments = {"frames": lambda rows: np.fromiter(([] for _ in rows.index), object)}
    with pytest.raises(TrainingError, match="No training speaker"):
        fit_first_split(acoustic, visits, no_segments)


def test_paper_preset_has_the_published_layers(inputs):
    assert FusionParams(**PAPER_SETTINGS).model_dump() == PAPER_SETTINGS
    variant = create_variant(**PAPER_SETTINGS | {"max_epochs": 1})
    result, _ = fit_first_split(variant, create_visits(8, 15), inputs)
    shapes = {name: array.shape for name, array in result.model.items()}
    assert "frames.axes" not in shapes
    assert "acoustic_epochs" not in result.chosen
    assert shapes["acoustic.temporal.layers.1.weight_hh_l0_reverse"] == (4 * 128, 128)
    assert shapes["acoustic.output.0.weight"] == (128, 256)
    assert shapes["head.linguistic.1.0.weight"] == (128, 32)
    assert shapes["head.gate.weight"] == (128, 256)
    assert shapes["head.classifier.0.0.weight"] == (64, 128)


def test_paper_preset_stops_thirty_epochs_after_the_best_f1(inputs):
    variant = create_variant(["discourse"], **PAPER_SETTINGS)
    result, _ = fit_first_split(variant, create_visits(9, signal=3), inputs)
    f1 = result.curves["validation_f1"]
    assert result.chosen["epochs"] == np.argmax(f1) + 1 == len(f1) - 30


def test_settings_import_no_numerical_library():
    code = "import sys, cogledger.catalog.families.fusion; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "torch"} & set(modules)


def test_method_and_settings_have_the_same_defaults():
    assert Fusion().params == FusionParams()
