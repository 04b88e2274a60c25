"""What is predicted, and how it is cross-validated."""

from typing import Annotated, Literal

from pydantic import (
    Field,
    field_validator,
)

from cogledger.study.settings.section import ClassList, Name, Names, Section


class TargetParams(Section):
    classes: ClassList | None = Field(
        None,
        min_length=2,
        description="The classes, controls first. `[Control, [AD, MCI]]` merges two as "
        "`AD_MCI`. Other labels stay in score runs only. null takes the layout's classes, or else "
        "every label, controls first.",
    )
    contrasts: dict[Name, Annotated[ClassList, Field(min_length=2)]] = Field(
        {},
        description="Several choices of classes, as in `{ad: [Control, AD], mci: [Control, MCI]}`. "
        "Each label run is made once for each, as `ensemble/label@mci`, and without a contrast "
        "only if `target.classes` is set too.",
    )
    minority_below: float | None = Field(
        None,
        description="`mae_minority` covers scores below this. null is 28 for MMSE and HDS, 26 for "
        "MoCA, and otherwise the lower quartile.",
    )

    @property
    def contrast_names(self) -> list[str | None]:
        """The contrast of each label target. None stands for `classes`."""
        return [*([None] if self.classes or not self.contrasts else []), *self.contrasts]


class EvaluationParams(Section):
    folds: int | Literal["loo"] = Field(
        5,
        description="The number of folds. `loo` leaves one speaker out, once, in score runs, and "
        "keeps five folds in label runs.",
    )
    repeats: int = Field(
        3, ge=1, le=1000, description="Repeats of cross-validation, each with new folds."
    )
    seed: int = Field(0, ge=0, description="Seeds the folds and every fit.")
    operating_point: dict[Literal["sensitivity", "specificity"], float] | None = Field(
        None,
        description="Sets each classifier's threshold on its training speakers, as in "
        "`{specificity: 0.9}` or `{sensitivity: 0.8}`. null weights the classes equally.",
    )
    test_runs: Names = Field(
        [], description="The runs to score on the official test set, with their controls."
    )
    permutations: int = Field(
        0, ge=0, le=100_000, description="Refits on shuffled targets, for a p-value."
    )
    permutation_runs: Names = Field(
        [], description="The families or runs to permute. Empty is all."
    )

    @field_validator("folds", mode="before")
    @classmethod
    def _check_fold_count(cls, folds: object) -> object:
        if folds != "loo" and not (isinstance(folds, int) and folds >= 2):
            raise ValueError("give an integer of 2 or more, or loo")
        return folds

    @field_validator("operating_point")
    @classmethod
    def _check_operating_point(cls, point: dict[str, float] | None) -> dict[str, float] | None:
        if point and (len(point) > 1 or not 0 < min(point.values()) < 1):
            raise ValueError("give one rate between 0 and 1, as in {specificity: 0.9}")
        return point or None
