"""An adapter for the user's scikit-learn estimator."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pkgutil import resolve_name
from typing import Any
from zipfile import ZipFile, ZipInfo

import numpy as np
import skops.io
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.model_selection import GridSearchCV
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from cogledger.core.errors import UserError
from cogledger.core.files import JsonValue
from cogledger.evaluation.contract import FitResult, ModelArrays, Rows, TrainingData
from cogledger.methods.scaling import concatenate_features, fit_scalers

TRUSTED_PACKAGES = ("sklearn", "numpy", "scipy", "collections")


@dataclass(frozen=True)
class Custom:
    """A scikit-learn estimator on the scaled and concatenated inputs.

    `fit` raises UserError if the estimator cannot be constructed or fitted.

    Attributes:
        estimator: The import path of a class or a factory.
        params: Its constructor arguments.
        search: A parameter grid, searched on the inner folds.
    """

    estimator: str
    params: dict[str, JsonValue]
    search: dict[str, list[JsonValue]]
    is_balanced = False

    def fit(self, training: TrainingData) -> FitResult:
        estimator = self._create_estimator(training)
        scalers = _fit_unit_variance_scalers(training.rows, training.weights)
        x = _prepare_features(estimator, scalers, training.rows)
        fit_params = _create_fit_params(estimator, training.weights)
        chosen = {}
        try:
            if self.search:
                search = self._create_grid_search(estimator, training)
                search.fit(x, training.targets, **fit_params)
                estimator, chosen = search.best_estimator_, search.best_params_
            else:
                estimator.fit(x, training.targets, **fit_params)
        except (TypeError, ValueError) as error:
            raise UserError(f"{self.estimator} could not be fitted. {error}") from None
        model = scalers | {"estimator": _serialize_estimator(estimator)}
        held_out = _predict_inner_folds(estimator, training) if training.class_count else None
        return FitResult(model, chosen, held_out=held_out)

    def predict(self, model: ModelArrays, rows: Rows) -> np.ndarray:
        estimator = self._deserialize_estimator(model["estimator"].tobytes())
        return _apply_estimator(estimator, model, rows)

    def _create_estimator(self, training: TrainingData) -> Any:
        try:
            estimator = resolve_name(self.estimator)(**self.params)
            matches_target = (is_classifier if training.class_count else is_regressor)(estimator)
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise UserError(f"{self.estimator} could not be built. {error}") from None
        if not matches_target:
            kind, other_target = (
                ("classifier", "score") if training.class_count else ("regressor", "label")
            )
            raise UserError(
                f"{self.estimator} is not a {kind}. Name one, or set its target to {other_target}."
            )
        unset_seeds = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        return estimator.set_params(**dict.fromkeys(unset_seeds, training.seed % 2**31))

    def _create_grid_search(self, estimator: Any, training: TrainingData) -> GridSearchCV:
        scoring = "balanced_accuracy" if training.class_count else "neg_mean_squared_error"
        return GridSearchCV(
            estimator, self.search, scoring=scoring, cv=training.inner_folds, error_score="raise"
        )

    def _deserialize_estimator(self, archive: bytes) -> Any:
        """Load a skops archive, trusting only TRUSTED_PACKAGES and the estimator's package."""
        packages = (*TRUSTED_PACKAGES, re.split("[.:]", self.estimator)[0])
        types = skops.io.get_untrusted_types(data=archive)
        return skops.io.loads(archive, [t for t in types if t.partition(".")[0] in packages])


def _fit_unit_variance_scalers(rows: Rows, weights: np.ndarray) -> ModelArrays:
    """Estimators expect unit-variance columns, whereas `fit_scalers` produces unit-norm rows."""
    scalers = fit_scalers(rows, weights)
    for name in scalers:
        if name.endswith(":spread"):
            scalers[name] = scalers[name] / np.sqrt(max(1, np.isfinite(scalers[name]).sum()))
    return scalers


def _create_fit_params(estimator: Any, weights: np.ndarray) -> dict[str, np.ndarray]:
    return {"sample_weight": weights} if has_fit_parameter(estimator, "sample_weight") else {}


def _predict_inner_folds(estimator: Any, training: TrainingData) -> np.ndarray:
    """Return held-out probabilities under the estimator's parameters, or NaN where a fit fails."""
    held_out = np.full((len(training.targets), training.class_count), np.nan)
    for train, validation in training.inner_folds:
        rows, targets = training.rows.take(train), training.targets[train]
        if len(set(targets)) < training.class_count:
            continue
        scalers = _fit_unit_variance_scalers(rows, training.weights[train])
        fit_params = _create_fit_params(estimator, training.weights[train])
        # An estimator may need more rows than an inner fold has, or not support cloning.
        with suppress(ValueError, TypeError, RuntimeError):
            refitted = clone(estimator)
            refitted.fit(_prepare_features(refitted, scalers, rows), targets, **fit_params)
            validation_rows = training.rows.take(validation)
            held_out[validation] = _apply_estimator(refitted, scalers, validation_rows)
    return held_out


def _apply_estimator(estimator: Any, scalers: ModelArrays, rows: Rows) -> np.ndarray:
    x = _prepare_features(estimator, scalers, rows)
    if is_regressor(estimator):
        return estimator.predict(x).ravel().astype(float)
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(x).astype(float)
    margins = estimator.decision_function(x)
    return softmax(margins if margins.ndim > 1 else np.outer(margins, [0, 1]), axis=1)


def _prepare_features(estimator: Any, scalers: ModelArrays, rows: Rows) -> Any:
    x = concatenate_features(scalers, rows)
    return x.toarray() if sparse.issparse(x) and not get_tags(estimator).input_tags.sparse else x


def _serialize_estimator(estimator: Any) -> np.ndarray:
    """Return a reproducible skops archive, without memory addresses and timestamps."""
    source, buffer = ZipFile(BytesIO(skops.io.dumps(estimator))), BytesIO()
    ids: dict[object, int] = {}
    files = {}

    def renumber_node(node: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if "__id__" in node:
            node["__id__"] = ids.setdefault(node["__id__"], len(ids) + 1)
        if isinstance(name := node.get("file"), str):
            new_name = f"{ids.setdefault(name, len(ids) + 1)}.{name.partition('.')[2]}"
            node["file"], files[new_name] = new_name, source.read(name)
        return node

    schema = json.dumps(json.loads(source.read("schema.json"), object_hook=renumber_node))
    with ZipFile(buffer, "w") as archive:
        for name, content in (files | {"schema.json": schema.encode()}).items():
            archive.writestr(ZipInfo(name), content)
    return np.frombuffer(buffer.getvalue(), np.uint8)
