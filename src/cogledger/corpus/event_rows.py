"""Longitudinal tables such as REDCap's, in which some of a speaker's rows have no file."""

import re
from collections import defaultdict
from dataclasses import replace

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.context import ReadContext
from cogledger.corpus.missing_values import is_missing
from cogledger.corpus.tables import Row

KEY_COLUMNS = {"file", "speaker", "visit"}
CONSTANT_COLUMNS = {"sex", "education"}
# These are measured at a visit, so they do not describe the speaker's other visits.
VISIT_COLUMNS = {"score", "written", "written_file"}


def merge_event_rows(context: ReadContext, rows: list[Row], has_events: bool) -> list[Row]:
    """Return the rows that name a file, with empty cells filled from the speaker's other rows.

    The rows are unchanged unless a speaker has rows both with and without a file, or the table
    `has_events`. Each row must have the same columns, including `speaker`.
    """
    recorded = [row for row in rows if row.cells["file"]]
    unrecorded = [row for row in rows if not row.cells["file"] and row.cells["speaker"]]
    speakers = {row.cells["speaker"] for row in recorded}
    if not recorded or not (has_events or speakers & {r.cells["speaker"] for r in unrecorded}):
        return rows
    for row in unrecorded:
        if row.overflows:
            message = f"Line {row.line} has more cells than the header."
            context.report_problem("error", row.table, message, "Quote each cell with a comma.")
    filled = [dict(row.cells) for row in recorded]
    for column in sorted({column for row in rows for column in row.cells} - KEY_COLUMNS):
        for cells, value in zip(
            filled, _resolve_column(context, recorded, unrecorded, column), strict=True
        ):
            if value:
                cells[column] = value
    if unrecorded:
        context.report_problem(
            "note",
            rows[0].table,
            "These lines have no file, and only fill the empty cells of their speaker's other "
            f"lines: {format_truncated_list(row.line for row in unrecorded)}.",
            "If one has a recording, enter its file name.",
        )
    # The pairing reports the rows with neither a file nor a speaker.
    invalid = [row for row in rows if not (row.cells["file"] or row.cells["speaker"])]
    return [replace(row, cells=c) for row, c in zip(recorded, filled, strict=True)] + invalid


def _resolve_column(
    context: ReadContext, recorded: list[Row], unrecorded: list[Row], column: str
) -> list[str | None]:
    """Return the value for each empty cell of `column` in `recorded`, or None to leave it."""
    recorded_events = {_get_event(row) for row in recorded} - {""}
    sources = [row for row in recorded + unrecorded if not is_missing(row.cells.get(column, ""))]
    # A field of one form, such as demographics, has values at one event only.
    is_entered_once = len(events := {_get_event(row) for row in sources}) == 1 and "" not in events
    is_measured_with_files = any(row.cells["file"] for row in sources)
    visits: dict[str, set[str]] = defaultdict(set)
    for row in recorded:
        visits[row.cells["speaker"]].add(row.cells.get("visit") or row.cells["file"])

    # Each maps a value to the line that has it.
    by_visit: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    by_speaker: dict[str, dict[str, int]] = defaultdict(dict)
    described_speakers = set()
    for row in sources:
        speaker, value = row.cells["speaker"], row.cells[column]
        by_speaker[speaker].setdefault(value, row.line)
        if not row.cells["file"] and row.cells.get("visit"):
            by_visit[speaker, row.cells["visit"]].setdefault(value, row.line)
        is_enrolment = not row.cells["file"] and _get_event(row) not in recorded_events
        if column in VISIT_COLUMNS:
            if is_enrolment and len(visits[speaker]) == 1 and not is_measured_with_files:
                described_speakers.add(speaker)
        elif is_enrolment or is_entered_once or column in CONSTANT_COLUMNS:
            described_speakers.add(speaker)

    values: list[str | None] = []
    for row in recorded:
        speaker = row.cells["speaker"]
        candidates = by_visit.get((speaker, row.cells.get("visit", "")), {})
        if not is_missing(own_value := row.cells.get(column, "")):
            candidates = {own_value: row.line} | candidates
        elif not candidates and speaker in described_speakers:
            candidates = by_speaker[speaker]
        if len(candidates) > 1:
            is_target = column in ("label", "score", "split")
            conflicts = (f"`{value}` on line {line}" for value, line in candidates.items())
            context.report_problem(
                "error" if is_target else "note",
                row.table,
                f"Line {row.line}: the {column} of speaker {speaker} is ambiguous at this visit: "
                f"{format_truncated_list(conflicts)}.",
                "Enter the visit's value on this line, and on no other line of the visit.",
            )
        values.append(next(iter(candidates)) if len(candidates) == 1 else None)
    return values


def _get_event(row: Row) -> str:
    return re.sub(r"_arm_\d+$", "", row.cells.get("visit", ""))
