"""The fusion method: its training stages, prediction and explanation.

An example is a segment with its visit's discourse features, or a whole visit if it has no audio.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cogledger.catalog.families.fusion import FusionParams, TrainingRecipe
from cogledger.core.device import get_device
from cogledger.core.files import JsonValue
from cogledger.evaluation.contract import (
    FitResult,
    FusionExplanation,
    ModelArrays,
    Rows,
    Segment,
    TrainingData,
)
from cogledger.methods.fusion.aggregation import aggregate_probabilities
from cogledger.methods.fusion.network import (
    EMBEDDING_SIZE,
    AcousticBranch,
    FusionHead,
    TemporalNetwork,
)
from cogledger.methods.fusion.projection import fit_projection, project_frames
from cogledger.methods.fusion.selection import (
    FeatureSelection,
    fit_feature_scaler,
    select_features,
    standardize_features,
)
from cogledger.methods.fusion.training import compute_example_weights, train_network, use_torch_seed

DEFAULTS = FusionParams()
# The probability of zeroing an acoustic embedding in the second stage. The first stage overfits
# the training speakers, so without this the linguistic branch would learn nothing.
MODALITY_DROPOUT = 0.6


class _VisitOutput(NamedTuple):
    """The network's outputs for the examples of one visit."""

    probabilities: Tensor
    gate: Tensor | None
    attention: list[Tensor]


@dataclass(frozen=True)
class Fusion:
    """A network with a branch for each of the inputs `frames` and `discourse` that it receives.

    `temporal` selects the acoustic branch's layers, and `features` the discourse features. Without
    `gate`, the branches are concatenated. `FusionParams` documents the other attributes.
    """

    temporal: TemporalNetwork = "lstm"
    gate: bool = True
    features: FeatureSelection = "all"
    recipe: TrainingRecipe = DEFAULTS.recipe
    projection: int | None = DEFAULTS.projection
    width: int = DEFAULTS.width
    dropout: float = DEFAULTS.dropout
    noise: float = DEFAULTS.noise
    learning_rate: float = DEFAULTS.learning_rate
    batch_size: int = DEFAULTS.batch_size
    patience: int = DEFAULTS.patience
    max_epochs: int = DEFAULTS.max_epochs

    @property
    def params(self) -> FusionParams:
        return FusionParams(**{name: getattr(self, name) for name in FusionParams.model_fields})

    def fit(self, training: TrainingData) -> FitResult:
        result = self._fit_stages(training)
        # The network is trained without the first inner fold, on which it stops early.
        validation = training.inner_folds[0][1]
        held_out = np.full((len(training.targets), training.class_count), np.nan)
        held_out[validation] = self.predict(result.model, training.rows.take(validation))
        return replace(result, held_out=held_out)

    def _fit_stages(self, training: TrainingData) -> FitResult:
        if self.recipe == "paper" or "frames" not in training.rows.inputs:
            return self._fit_network(training)
        settings = {"fusion": self.temporal} | self.params.model_dump()
        fit_first_stage = partial(self._fit_first_stage, training)
        arrays = dict(training.compute_shared(["frames"], settings, fit_first_stage))
        metadata, embeddings = json.loads(arrays.pop("notes").tobytes()), arrays.pop("sound")
        first = FitResult(arrays, **metadata)
        if "discourse" not in training.rows.inputs:
            return first
        second = self._fit_network(training, embeddings)
        return FitResult(
            {name: a for name, a in arrays.items() if not name.startswith("head.")} | second.model,
            {**second.chosen, "acoustic_epochs": first.chosen["epochs"]},
            curves=second.curves | {f"acoustic_{name}": c for name, c in first.curves.items()},
        )

    def predict(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        by_visit = (output.probabilities.numpy() for output in self._run_network(model, rows))
        return np.array([aggregate_probabilities(p, self.recipe == "paper") for p in by_visit])

    def explain(self, model: ModelArrays, rows: Rows) -> list[FusionExplanation]:
        """Return each row's class probabilities, gate values and attention, by segment."""
        explanations = []
        for probabilities, gate, attention in self._run_network(model, rows):
            explanation = FusionExplanation(probabilities=list(map(_round_values, probabilities)))
            if gate is not None:
                explanation["gate"] = _round_values(gate.mean(dim=1))
            if attention:
                explanation["attention"] = list(map(_round_values, attention))
            explanations.append(explanation)
        return explanations

    def _fit_first_stage(self, training: TrainingData) -> ModelArrays:
        """Return the acoustic-only model, with its metadata and the examples' embeddings."""
        rows = Rows({"frames": training.rows.inputs["frames"]})
        result = self._fit_network(replace(training, rows=rows))
        with use_torch_seed():
            network = self._load_network(result.model)
            embeddings, _ = self._embed_segments(network, result.model, _list_examples(rows)[0])
        metadata = json.dumps({"chosen": result.chosen, "curves": result.curves}).encode()
        return result.model | {
            "sound": embeddings.cpu().numpy(),
            "notes": np.frombuffer(metadata, np.uint8),
        }

    def _fit_network(
        self, training: TrainingData, frozen_embeddings: np.ndarray | None = None
    ) -> FitResult:
        """Train all branches jointly. `frozen_embeddings` replace the acoustic branch."""
        inputs = training.rows.inputs
        segments, example_rows = _list_examples(training.rows)
        model: ModelArrays = {}
        chosen: dict[str, JsonValue] = {}
        features = None
        if "discourse" in inputs:
            names, chosen = select_features(training, self.features)
            model |= fit_feature_scaler(inputs["discourse"][names], training.weights)
            features = _to_tensor(standardize_features(model, inputs["discourse"])[example_rows])
        if segments and frozen_embeddings is None:
            weights = compute_example_weights(example_rows, training.weights)
            model |= fit_projection(segments, weights, self.projection)
        load_frames: Callable[[Segment], np.ndarray] = partial(project_frames, model)
        # Only projected frames are small enough to cache. Others are read for each batch.
        if self.projection:
            load_frames = cache(load_frames)

        def compute_logits(batch: np.ndarray) -> Tensor:
            embeddings = None
            if frozen_embeddings is not None:
                embeddings = _to_tensor(frozen_embeddings[batch])
                if network.training:
                    embeddings *= torch.rand_like(embeddings[:, :1]) >= MODALITY_DROPOUT
            elif segments:
                embeddings, _ = _embed_batch(network, [segments[i] for i in batch], load_frames)
            return network["head"](embeddings, None if features is None else features[batch])[0]

        with use_torch_seed(training.seed):
            network = self._create_network(model, bool(segments), training.class_count)
            if features is not None and self.recipe == "staged":
                # Training takes too few steps to overcome the default initialization's scale.
                network["head"].linguistic[0][0].weight.data /= 10
            best_epoch, curves = train_network(
                network, compute_logits, example_rows, training, self.params
            )
        model |= {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
        return FitResult(model, chosen | {"epochs": best_epoch}, curves=curves)

    def _create_network(
        self, model: ModelArrays, has_audio: bool, class_count: int
    ) -> nn.ModuleDict:
        feature_count = len(model.get("discourse.mean", ()))
        head = FusionHead(
            has_audio, feature_count, self.gate, class_count, self.dropout, self.noise
        )
        network = nn.ModuleDict({"head": head})
        if "frames.dimensions" in model:
            input_size = model["frames.dimensions"].item()
            network["acoustic"] = AcousticBranch(self.temporal, input_size, self.width, self.noise)
        return network.to(get_device())

    def _load_network(self, model: ModelArrays) -> nn.ModuleDict:
        class_count = len(model["head.classifier.2.bias"])
        network = self._create_network(model, "frames.dimensions" in model, class_count)
        network.load_state_dict({name: _to_tensor(model[name]) for name in network.state_dict()})
        return network.requires_grad_(False).eval()

    def _embed_segments(
        self, network: nn.ModuleDict, model: ModelArrays, segments: Sequence[Segment | None]
    ) -> tuple[Tensor, list[Tensor]]:
        """Return the outputs of `_embed_batch`, computed in batches of `batch_size`."""
        load_frames = partial(project_frames, model)
        outputs = [
            _embed_batch(network, segments[start : start + self.batch_size], load_frames)
            for start in range(0, len(segments), self.batch_size)
        ]
        embeddings = torch.cat([embeddings for embeddings, _ in outputs])
        return embeddings, [weights for _, attention in outputs for weights in attention]

    def _run_network(self, model: ModelArrays, rows: Rows) -> list[_VisitOutput]:
        features = None
        if "discourse.mean" in model:
            features = standardize_features(model, rows.inputs["discourse"])
        segments, example_rows = _list_examples(rows)
        outputs = []
        with use_torch_seed():
            network = self._load_network(model)
            # One visit at a time, so that its rounding does not depend on the other rows.
            for row in np.unique(example_rows):
                examples = np.flatnonzero(example_rows == row)
                embeddings, attention = None, list[Tensor]()
                if segments:
                    row_segments = [segments[i] for i in examples]
                    embeddings, attention = self._embed_segments(network, model, row_segments)
                row_features = None
                if features is not None:
                    row_features = _to_tensor(features[example_rows[examples]])
                logits, gate = network["head"](embeddings, row_features)
                outputs.append(_VisitOutput(logits.softmax(dim=1).cpu(), gate, attention))
        return outputs


def _list_examples(rows: Rows) -> tuple[list[Segment | None], np.ndarray]:
    """Return each example's segment and row index. A visit without speech has the segment None."""
    if "frames" not in rows.inputs:
        return [], np.arange(len(rows.inputs["discourse"]))
    visits = [[s for s in visit if s.frame_count] or [None] for visit in rows.inputs["frames"]]
    example_rows = np.repeat(np.arange(len(visits)), [len(visit) for visit in visits])
    return [segment for visit in visits for segment in visit], example_rows


def _embed_batch(
    network: nn.ModuleDict,
    segments: Sequence[Segment | None],
    load_frames: Callable[[Segment], np.ndarray],
) -> tuple[Tensor, list[Tensor]]:
    """Return each example's embedding, which is zero for None, and each segment's attention."""
    embeddings, attention = torch.zeros(len(segments), EMBEDDING_SIZE, device=get_device()), []
    if frames := {i: load_frames(segment) for i, segment in enumerate(segments) if segment}:
        embeddings[list(frames)], attention = network["acoustic"](list(frames.values()))
    return embeddings, attention


def _to_tensor(array: np.ndarray) -> Tensor:
    return torch.tensor(array, device=get_device())


def _round_values(values: Tensor) -> list[float]:
    """Round to three significant digits, since a long segment's attention weights are small."""
    return [float(f"{value:.3g}") for value in values.tolist()]
