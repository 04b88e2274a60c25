"""The prediction targets of a study: the label and the score."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from cogledger.catalog.specs import format_target_key
from cogledger.core.errors import UserError, format_suggestion, format_truncated_list
from cogledger.evaluation.labels import find_reference_label, is_control_label, sort_labels
from cogledger.study.settings.evaluation import EvaluationParams, TargetParams
from cogledger.study.settings.section import ClassList

MINORITY_THRESHOLDS = {"mmse": 28, "hds": 28, "moca": 26}


@dataclass(frozen=True)
class Target:
    """What is predicted, and how it is cross-validated.

    Attributes:
        name: The column of the visits table.
        folds: The number of outer folds, or "loo" for one per speaker.
        repeats: The number of repeats of the cross-validation.
        seed: The seed from which the folds and every fit derive theirs.
        classes: The labels of each class, the reference class first. Empty for a score.
        minority_below: Scores below this form the minority group. None for a label.
        contrast: The name in `target.contrasts` that selects the classes, if one does.
        operating_point: The `sensitivity` or `specificity` that sets the decision threshold.
    """

    name: Literal["label", "score"]
    folds: int | str
    repeats: int
    seed: int
    classes: dict[str, list[str]] = field(default_factory=dict)
    minority_below: float | None = None
    contrast: str | None = None
    operating_point: dict[str, float] | None = None

    @property
    def key(self) -> str:
        """Identifies the target among a study's, as in "label@mci"."""
        return format_target_key(self.name, self.contrast)

    def covers_visits(self, visits: pd.DataFrame) -> np.ndarray:
        """Return whether each visit can be predicted: a label outside the classes cannot."""
        return ~np.isnan(self.encode_values(visits)) | visits[self.name].isna().to_numpy()

    def encode_values(self, visits: pd.DataFrame) -> np.ndarray:
        """Return each visit's score or class index as a float, or NaN if it has none."""
        if self.name == "score":
            return visits["score"].to_numpy(float)
        indices = {label: i for i, labels in enumerate(self.classes.values()) for label in labels}
        return np.array([indices.get(label, np.nan) for label in visits["label"]], float)


def find_targets(
    visits: pd.DataFrame,
    evaluation: EvaluationParams,
    target: TargetParams,
    default_classes: ClassList | None,
    scale: str,
) -> Iterator[Target]:
    """Yield the targets that vary among the training visits.

    Args:
        visits: The visits table.
        evaluation: The `evaluation` section of params.yaml.
        target: The `target` section of params.yaml.
        default_classes: The corpus layout's classes, used if `target.classes` is unset.
        scale: The cognitive test's name, as in "mmse", or "score" if it is unknown.

    Raises:
        UserError: The classes name an absent label, or a label twice.
    """
    train = visits[visits["split"] == "train"]
    folds, repeats, seed = evaluation.folds, evaluation.repeats, evaluation.seed
    # Pooling leave-one-out probabilities biases AUC toward zero.
    label_folds = 5 if folds == "loo" else folds
    operating_point = {str(k): v for k, v in (evaluation.operating_point or {}).items()} or None
    labels = set(train["label"].dropna())
    for contrast, classes in find_contrasts(labels, target, default_classes).items():
        if len(classes) > 1:
            yield Target(
                "label", label_folds, repeats, seed, classes, None, contrast, operating_point
            )
    if (scores := train["score"].dropna()).nunique() > 1:
        threshold = target.minority_below
        if threshold is None:
            threshold = _infer_minority_threshold(scores, scale)
        score_repeats = 1 if folds == "loo" else repeats
        yield Target("score", folds, score_repeats, seed, minority_below=threshold)


def find_contrasts(
    labels: set[str], target: TargetParams, default_classes: ClassList | None
) -> dict[str | None, dict[str, list[str]]]:
    """Return the classes of each contrast. Those of the runs without a contrast are under None."""
    return {
        name: find_classes(labels, target.contrasts[name], f"target.contrasts.{name}")
        if name
        else find_classes(labels, target.classes or default_classes)
        for name in target.contrast_names
    }


def ask_for_classes(
    labels: set[str], target: TargetParams, default_classes: ClassList | None
) -> str | None:
    """Return a question if nothing tells which of `labels` is the reference class.

    Classes that the settings state get one only if they seem to put the controls after a diagnosis.
    """
    stated = {f"target.contrasts.{name}": classes for name, classes in target.contrasts.items()}
    for setting, classes in (stated | {"target.classes": target.classes or []}).items():
        groups = [[group] if isinstance(group, str) else group for group in classes]
        is_control = [any(map(is_control_label, group)) for group in groups]
        if any(is_control) and not is_control[0]:
            controls = "_".join(groups[is_control.index(True)])
            return (
                f"Is {controls} the control group? In {setting} it is not first, so sensitivity "
                "and specificity count it as positive. If that is wrong, put it first."
            )
    is_stated = target.classes or target.contrasts or default_classes
    if is_stated or len(labels) < 2 or find_reference_label(labels):
        return None
    first, *others = find_classes(labels, None)
    return (
        f"Is {first} the control group? No label names one, so {first} is the negative class of "
        "sensitivity and specificity. If that is wrong, set target.classes with the controls "
        f"first, as in [{format_truncated_list([*others, first], 20)}]."
    )


def find_classes(
    labels: set[str], requested_classes: ClassList | None, setting: str = "target.classes"
) -> dict[str, list[str]]:
    """Return the labels of each class, by class name.

    Args:
        labels: The labels of the training visits.
        requested_classes: A label or a list of labels for each class, matched case-insensitively.
            With None, each label is a class, and the reference class comes first.
        setting: The source of `requested_classes`, for messages.

    Raises:
        UserError: `requested_classes` has a label that is not in `labels`, or a label twice.
    """
    if requested_classes is None:
        return {label: [label] for label in sort_labels(labels)}
    by_casefold = {label.casefold(): label for label in labels}
    classes = {}
    for group in requested_classes:
        names = [group] if isinstance(group, str) else group
        for name in names or ["[]"]:
            if name.casefold() not in by_casefold:
                valid_labels = format_truncated_list(sorted(labels), 20) or "no labels"
                raise UserError(
                    f"params.yaml: {setting} names {name}, but no training speaker has that "
                    f"label. The corpus has: {valid_labels}. {format_suggestion(name, labels)}"
                )
        members = [name if name in labels else by_casefold[name.casefold()] for name in names]
        classes["_".join(members)] = members
    assigned = [label for members in classes.values() for label in members]
    if len(classes) < len(requested_classes) or len(set(assigned)) < len(assigned):
        raise UserError(
            f"params.yaml: {setting} names a label twice. Assign each label to one class."
        )
    return classes


def _infer_minority_threshold(scores: pd.Series, scale: str) -> float:
    """Return the scale's cutoff, or the first quartile. An unnamed 30-point scale is the MMSE."""
    if scale == "score" and scores.min() >= 0 and 28 <= scores.max() <= 30:
        scale = "mmse"
    return float(MINORITY_THRESHOLDS.get(scale, scores.quantile(0.25)))
