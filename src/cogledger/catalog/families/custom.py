"""The `custom` family: the user's own scikit-learn estimators."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import Field, JsonValue, model_validator

from cogledger.catalog.inputs import INPUTS, TABULAR_INPUTS, USER_TABLE_PREFIX, list_outputs
from cogledger.catalog.specs import Family, TargetName, Variant, strip_contrast
from cogledger.core.english import join_words
from cogledger.core.errors import UserError
from cogledger.study.schemas.corpus import EXTERNAL_DIRECTORY
from cogledger.study.settings.section import Names, Section, check_grid_size


class CustomRun(Section):
    estimator: str = Field(
        pattern=r"^\w+([.:]\w+)+$",
        description="The import path of a class or a factory, installed or in the study's root.",
    )
    features: Names = Field(
        min_length=1, description="Names of tabular inputs, or paths of your tables in `data/raw/`."
    )
    target: TargetName = Field("label", description="`label` or `score`.")
    params: dict[str, JsonValue] = Field({}, description="The estimator's constructor arguments.")
    search: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = Field(
        {}, description="A parameter grid, searched on the inner folds."
    )

    @model_validator(mode="after")
    def _check_grid_size(self) -> Self:
        check_grid_size(self.search.values())
        return self


CustomRuns = dict[Annotated[str, Field(pattern=r"^[\w-]+$")], CustomRun]


def create_variants(runs: CustomRuns | None) -> Iterator[Variant]:
    """Yield the family's runs."""
    for name, run in (runs or {}).items():
        for feature in run.features:
            if feature not in TABULAR_INPUTS and not _is_user_table(feature):
                raise UserError(
                    f"params.yaml: custom.{name}.features names {feature}. Give one of "
                    f"{', '.join(TABULAR_INPUTS)}; or put your own table in {USER_TABLE_PREFIX}, "
                    "which DVC versions and git ignores, and give its path from the study's root."
                )
        settings = run.model_dump(include={"estimator", "params", "search"})
        yield Variant(f"custom/{name}", run.target, "Custom", run.features, settings)


def describe_methods(runs: list[Variant], _citation: str) -> Iterator[str]:
    """Yield the sentences of the methods text that describe these runs."""
    for name, run in sorted({strip_contrast(run.name): run for run in runs}.items()):
        # A table's path is private.
        inputs = (INPUTS[n].description if n in INPUTS else "our own features" for n in run.inputs)
        parameters = join_words(sorted(run.settings["search"]))
        search = f", with a grid search of {parameters} on the inner folds" if parameters else ""
        yield (
            f"The run {name} fitted {run.settings['estimator']} to "
            f"{join_words(list(dict.fromkeys(inputs)))}{search}."
        )


def _is_user_table(path: str) -> bool:
    return path.startswith(USER_TABLE_PREFIX) and ".." not in PurePosixPath(path).parts


CUSTOM = Family(
    name="custom",
    description="Your own scikit-learn estimators",
    methods={"Custom": "cogledger.methods.custom:Custom"},
    create_variants=create_variants,
    describe_methods=describe_methods,
    additional_outputs=[
        *list_outputs(TABULAR_INPUTS),
        USER_TABLE_PREFIX.rstrip("/"),
        EXTERNAL_DIRECTORY,
    ],
)
