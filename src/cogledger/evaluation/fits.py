"""The serialized form in which the executor caches the fit of one split."""

import json
from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
from safetensors.numpy import load, save

from cogledger.core.files import JsonValue
from cogledger.evaluation.contract import ModelArrays
from cogledger.evaluation.dataset import Predictions
from cogledger.evaluation.lineage import CallOrigin


class FitMetadata(TypedDict):
    """The JSON part of a cached fit. Parsing turns each origin into a list."""

    calibration: Mapping[str, Any] | None
    chosen: Mapping[str, JsonValue]
    curves: Mapping[str, list[float]]
    explanations: list[Mapping[str, JsonValue]]
    read: list[CallOrigin]
    trained: list[CallOrigin]


def serialize_fit(model: ModelArrays, predictions: Predictions, metadata: FitMetadata) -> bytes:
    """Return the arguments as one safetensors file."""
    notes = np.frombuffer(json.dumps(metadata).encode(), np.uint8)
    return serialize_predictions(predictions, model | {"notes": notes})


def parse_fit(serialized_fit: bytes) -> tuple[ModelArrays, Predictions, FitMetadata]:
    """Return the arguments of `serialize_fit`."""
    predictions, arrays = parse_predictions(serialized_fit)
    metadata = json.loads(arrays.pop("notes").tobytes())
    return arrays, predictions, metadata


def serialize_predictions(predictions: Predictions, arrays: ModelArrays) -> bytes:
    """Return `predictions` and further `arrays` as one safetensors file."""
    return serialize_arrays(
        arrays | {"predictions": predictions.values, "predicted_classes": predictions.classes}
    )


def parse_predictions(serialized_predictions: bytes) -> tuple[Predictions, ModelArrays]:
    """Return the arguments of `serialize_predictions`."""
    arrays = load(serialized_predictions)
    return Predictions(arrays.pop("predictions"), arrays.pop("predicted_classes")), arrays


def serialize_arrays(arrays: ModelArrays) -> bytes:
    """Return `arrays` as a safetensors file, whatever their memory order."""
    return save({name: np.asarray(array, order="C") for name, array in arrays.items()})
