"""The tables of speakers and of exclusions."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal

import pandas as pd

from cogledger.core.csv_files import parse_csv_table
from cogledger.corpus.cells import SCALE_NAMES
from cogledger.report.blocks import Block, Row, Table
from cogledger.report.data import ReportData
from cogledger.report.privacy import MIN_GROUP_SIZE, WITHHELD
from cogledger.report.turns import build_turn_blocks
from cogledger.study.schemas.corpus import EXTERNAL_EXCLUSIONS_PATH

SMALL_COUNT = f"<{MIN_GROUP_SIZE}"
NO_LABEL = "No label"
OTHER_LABELS = "Other labels"
MAX_LISTED_REASONS = 12


def build_cohort_blocks(data: ReportData) -> Iterator[Block]:
    """Yield a table of speakers by label and set, of exclusions by reason, and of audio turns."""
    caption = (
        "Each speaker is counted once, at their first visit. Values are the mean (SD) of those "
        "who have one. A difference between groups in age, sex or education is a possible confound."
    )
    yield Table("cohort", "Speakers", caption, list(_build_group_rows(data)))
    if rows := list(_build_exclusion_rows(data)):
        caption = "The study's excluded.csv files list each exclusion with its reason."
        yield Table("exclusions", "Exclusions", caption, rows)
    else:
        yield "Nothing was excluded."
    yield from build_turn_blocks(data)


def _build_group_rows(data: ReportData) -> Iterator[Row]:
    visits = data.all_visits
    own_sets = visits["split"].map({"train": "Training", "test": "Test"})
    speakers = visits.assign(
        set=own_sets.where(visits["corpus"] == "", "External: " + visits["corpus"]),
        visit_count=visits.groupby("speaker")["visit"].transform("size"),
    ).drop_duplicates("speaker")
    class_labels = [
        label
        for target in data.targets.values()
        for labels in target.classes.values()
        for label in labels
    ]
    labels = speakers["label"].fillna(NO_LABEL if speakers["label"].notna().any() else "All")
    # The name of a rare diagnosis may identify its speaker.
    is_rare = labels.map(labels.value_counts()).map(data.should_withhold)
    labels = labels.mask(is_rare & ~labels.isin([*class_labels, NO_LABEL]), OTHER_LABELS)
    order = dict.fromkeys([*class_labels, *sorted(set(labels) - {NO_LABEL}), NO_LABEL])
    columns = {
        "age": "Age",
        "education": "Education",
        "score": SCALE_NAMES.get(data.corpus["scale"], "Score"),
    }
    columns = {
        c: heading for c, heading in ({"sex": "Sex"} | columns).items() if speakers[c].notna().any()
    }
    set_names = sorted(
        set(speakers["set"]), key=lambda name: (name != "Training", name != "Test", name)
    )
    for set_name, label in product(set_names, order):
        if len(members := speakers[(speakers["set"] == set_name) & (labels == label)]):
            row: Row = {"Group": label, "Set": set_name if len(set_names) > 1 else None}
            yield row | _summarize_group(data, members, columns)


def _summarize_group(data: ReportData, speakers: pd.DataFrame, headings: dict[str, str]) -> Row:
    if data.should_withhold(len(speakers)):
        return {"Speakers": SMALL_COUNT}
    row: Row = {"Speakers": len(speakers), "Visits": int(speakers["visit_count"].sum())}
    counts = {sex.capitalize(): int((speakers["sex"] == sex).sum()) for sex in ("female", "male")}
    if any(counts.values()):
        row |= dict.fromkeys(counts, WITHHELD) if data.should_withhold(*counts.values()) else counts
    missing = []
    for column, heading in headings.items():
        values = speakers[column].dropna()
        if column != "sex":
            std = f" ({values.std():.1f})" if len(values) > 1 else ""
            text = f"{values.mean():.1f}{std}" if len(values) else None
            row[heading] = WITHHELD if data.should_withhold(len(values)) else text
        if count := len(speakers) - len(values):
            missing.append(f"{heading} {SMALL_COUNT if data.should_withhold(count) else count}")
    return row | {"Missing": ", ".join(missing) or "none"}


@dataclass(frozen=True)
class ExclusionGroup:
    """Excluded items of one kind. `corpus` names an external one, and `target` is a visit's."""

    noun: Literal["file", "visit", "rewrite"]
    reasons: pd.Series
    corpus: str = ""
    target: str = ""

    @property
    def label(self) -> str:
        corpus = f" of {self.corpus}" if self.corpus else ""
        target = f", from {self.target} runs" if self.target else ""
        return f"{self.noun.capitalize()}s{corpus}{target}"


def list_exclusions(data: ReportData) -> list[ExclusionGroup]:
    """Return each group that has an excluded item."""

    def read_rows(relative_path: str) -> pd.DataFrame:
        if not (path := data.study.root / relative_path).exists():
            return pd.DataFrame(columns=["corpus", "target", "reason"])
        return parse_csv_table(path.read_bytes(), dtype=str)

    groups = [ExclusionGroup("file", read_rows("data/corpus/excluded.csv")["reason"])]
    for target, rows in read_rows("data/folds/excluded.csv").groupby("target"):
        groups.append(ExclusionGroup("visit", rows["reason"], target=target))
    groups.append(ExclusionGroup("rewrite", read_rows("data/synthetic/excluded.csv")["reason"]))
    for (corpus, target), rows in read_rows(EXTERNAL_EXCLUSIONS_PATH).groupby(["corpus", "target"]):
        groups.append(ExclusionGroup("visit" if target else "file", rows["reason"], corpus, target))
    return [group for group in groups if len(group.reasons)]


def _build_exclusion_rows(data: ReportData) -> Iterator[Row]:
    for group in list_exclusions(data):
        label, reasons = group.label, group.reasons
        # A reason is free text, and may name a person.
        listed_counts = reasons.value_counts().head(0 if data.public else MAX_LISTED_REASONS)
        for reason, count in listed_counts.items():
            yield {"Left out": label, "Reason": reason, "Count": int(count)}
        if remaining_count := len(reasons) - int(listed_counts.sum()):
            reason = None if data.public else "other reasons"
            yield {"Left out": label, "Reason": reason, "Count": remaining_count}
