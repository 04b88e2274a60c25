"""How a table is declared, and the columns that many share."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Column:
    """An `object` column holds a list or a vector in each cell."""

    name: str
    type: Literal["str", "float64", "Int64", "bool", "object"]
    meaning: str
    optional: bool = False
    between: tuple[float, float | None] | None = None
    pattern: str | None = None


@dataclass(frozen=True)
class Schema:
    """`row` says what a row is. `calls` is the file that must have each id in the column `call`."""

    name: str
    path: str
    row: str
    key: tuple[str, ...]
    columns: tuple[Column, ...]
    calls: str | None = None


# Finite, since a range check is what catches an infinity.
NUMBER = (-1e12, 1e12)
CALL_ID = "^[0-9a-f]{24}$"
HASH = "^[0-9a-f]{64}$"
SPEAKER = Column("speaker", "str", "The person", pattern=r"\S")
VISIT = Column("visit", "str", "The visit, unique within a speaker", pattern=r"\S")
RECORDING = Column("recording", "str", "The file's stem", pattern=r"\S")
POSITION = Column("position", "Int64", "Its index in the recording, from 0", between=(0, None))
LANGUAGE = Column("language", "str", "ISO 639 code", optional=True, pattern="^[a-z]{2,3}$")
