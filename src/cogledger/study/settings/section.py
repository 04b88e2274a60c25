"""The base class and the field types that all sections share."""

from collections.abc import Iterable, Sized
from math import prod
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

# Marks a setting that cannot change a result. No plan records it, so it makes no stage rerun.
OPERATIONAL = "operational"

Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v or [])]
# A contrast's or an external corpus's name, which becomes part of paths and metric names.
NAME_PATTERN = r"\w[\w-]{0,63}"
Name = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
ClassList = list[str | list[str]]
TextView = Literal["verbatim", "clean"]
MAX_GRID_SIZE = 10_000


def check_grid_size(axes: Iterable[Sized]) -> None:
    """Raise ValueError if the parameter grid with these `axes` exceeds MAX_GRID_SIZE points."""
    if prod(map(len, axes)) > MAX_GRID_SIZE:
        raise ValueError(
            f"the grid has more than {MAX_GRID_SIZE:,} combinations. List fewer values"
        )


class Section(BaseModel):
    """The base of every section. Unknown keys are refused, and null means all defaults."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _replace_null_section(cls, value: Any) -> Any:
        return {} if value is None else value
