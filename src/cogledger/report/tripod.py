"""The TRIPOD+AI checklist, with the parts of one export that answer each item."""

from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import BaseModel

from cogledger.core.yaml_files import read_yaml
from cogledger.report.blocks import Row, Sections, Table
from cogledger.report.document import METHODS_SECTION

TRIPOD_SECTION = "TRIPOD+AI checklist"
CAPTION = (
    "The reporting items of Collins and others (BMJ 2024;385:e078378, "
    "doi:10.1136/bmj-2023-078378), paraphrased. “Methods: Data” is a paragraph of methods.txt, and "
    "* stands for any text in a file's name. Check the manuscript against the original checklist."
)
# A pattern that matches more files is shown instead of them.
MAX_LISTED_FILES = 2


class ChecklistItem(BaseModel, extra="forbid", frozen=True, coerce_numbers_to_str=True):
    """An entry of tripod.yaml.

    Attributes:
        item: Its number in the checklist.
        text: What a paper must report.
        sources: Patterns of the parts that answer it: a file, a section of the page, or
            "Methods: TOPIC".
        requires: Patterns of which one must match for `sources` to count. Empty for no condition.
        remainder: What the authors must add to the sources, if anything.
    """

    item: str
    text: str
    sources: list[str] = []
    requires: list[str] = []
    remainder: str | None = None


def load_checklist() -> list[ChecklistItem]:
    """Return every item and sub-item, in order."""
    return [ChecklistItem(**entry) for entry in read_yaml(Path(__file__).with_suffix(".yaml"))]


def build_tripod_table(sections: Sections, file_names: Collection[str]) -> Table:
    """Return the checklist of the export that has `sections` and the files `file_names`."""
    topics = (str(paragraph).partition(". ")[0] for paragraph in sections[METHODS_SECTION])
    parts = [*sections, *(f"{METHODS_SECTION}: {topic}" for topic in topics), *sorted(file_names)]
    rows = [_build_row(item, parts) for item in load_checklist()]
    return Table("tripod-ai", "TRIPOD+AI items", CAPTION, rows)


def _build_row(item: ChecklistItem, parts: list[str]) -> Row:
    row: Row = {"Item": item.item, "What to report": item.text}
    is_applicable = not item.requires or any(_find_parts(item.requires, parts))
    if not (is_applicable and (sources := "; ".join(_find_parts(item.sources, parts)))):
        return row | {"Answered by": "authors", "Where": "The authors must report this."}
    if item.remainder:
        where = f"{sources}. The authors must add {item.remainder}."
        return row | {"Answered by": "both", "Where": where}
    return row | {"Answered by": "export", "Where": sources}


def _find_parts(patterns: list[str], parts: list[str]) -> Iterator[str]:
    for pattern in patterns:
        matches = [part for part in parts if fnmatchcase(part, pattern)]
        yield from [pattern] if len(matches) > MAX_LISTED_FILES and "/" in pattern else matches
