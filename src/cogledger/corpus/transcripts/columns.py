"""Parsing transcripts in columns: exports of ELAN, Audacity, Praat and Whisper, and Word tables."""

import csv
import re
from collections import Counter, defaultdict
from typing import NamedTuple

from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.transcripts.speaker_fields import find_speaker_field
from cogledger.corpus.transcripts.tiers import Tier, merge_tiers
from cogledger.corpus.transcripts.timestamps import RANGE_CLOCK, parse_clock
from cogledger.corpus.transcripts.turns import Dialogue, Turn, convert_to_ms, infer_unit_ms

HEADING_PATTERNS = {
    "start": r"(?:start|begin|onset|tmin|xmin|from|time|in[ií]cio|début|anfang|beginn|zeit|tempo"
    r"|開始|时间|時間).{0,30}",
    "end": r"(?:end|stop|offset|tmax|xmax|fi[mn]\b|終了|结束).{0,30}",
    "duration": r"(?:dur|dauer).{0,30}",
    "speaker": r"(?:speaker|spk)(?:[ _]?(?:name|id|label))?|tier|who|role|sprecher|falante|locuteur"
    "|hablante|話者|说话人",
    "text": r"text[eo]?|transcri\w{1,8}|transkript|utterance|content|speech|annotation|dialogue"
    "|sentence|words?|fala|発話|文本",
}
HEADING = re.compile("|".join(f"(?P<{k}>{v})" for k, v in HEADING_PATTERNS.items()), re.I)
NUMBER = r"\d{1,9}(?:[.,]\d{1,20})?"
# The last field of a timecode, hh:mm:ss:ff, counts frames.
TIME_CELL = re.compile(rf"[\[(#]?(?:({RANGE_CLOCK})(?:[:;]\d\d)?|({NUMBER}) ?s?)[\])#]?")
SPACED_ROW = re.compile(r"^(\d{1,6}\.\d+) +(\d{1,6}\.\d+) +(?=\S)", re.M)
MAX_PREAMBLE_LINES = 30
MAX_TITLE_LINES = 6
REMEDY = "Add a header row that names the columns `speaker`, `start`, `end` and `text`."


class Row(NamedTuple):
    number: int
    cells: list[str]


def parse_columns(text: str, participant: str | None) -> Dialogue | None:
    """Return a turn for each row, or None if `text` is not in columns.

    Raises:
        CorpusFileError: The text is in columns, but their meaning is unknown.
    """
    if not (table := _find_table(text)):
        return None
    header, rows, preamble_count = table
    width = len(header) or max(len(row.cells) for row in rows)
    for row in rows:
        if any(row.cells[width:]):
            raise CorpusFileError(
                f"Line {row.number} has more cells than the header.", "Quote its text."
            )
    padded_rows = [(row.cells + [""] * width)[:width] for row in rows]
    columns = [[cells[index] for cells in padded_rows] for index in range(width)]
    indices = _map_header(header) if header else _infer_columns(columns)
    if "text" in indices and "speaker" not in indices:
        unknown = {name: i for i, name in enumerate(header) if i not in indices.values()}
        fields = {name: columns[index] for name, index in unknown.items()}
        if (name := find_speaker_field(fields, participant)) is not None:
            indices["speaker"] = unknown[name]
    spans = _parse_spans(rows, {key: columns[index] for key, index in indices.items()})

    if "text" in indices:
        speakers, aliases = (
            columns[indices[key]] if key in indices else [""] * len(rows)
            for key in ("speaker", "alias")
        )
        turns: dict[tuple[str, str], list[Turn]] = defaultdict(list)
        entries = zip(speakers, aliases, columns[indices["text"]], spans, strict=True)
        ordered = [Turn(name.rstrip(":："), cell, *span) for name, _, cell, span in entries]
        if not all(speakers) or any(start is None for start, _ in spans):
            return _add_preamble_note(Dialogue(ordered), preamble_count)
        for turn, alias in zip(ordered, aliases, strict=True):
            turns[turn.speaker, alias].append(turn._replace(speaker=""))
        tiers = [Tier(name, tier_turns, alias) for (name, alias), tier_turns in turns.items()]
    else:  # ELAN can export each tier as a column.
        tiers = [
            Tier(name, [Turn("", cell, *span) for cell, span in zip(cells, spans, strict=True)])
            for name, cells in zip(header, columns, strict=False)
            if not _is_numeric(cells) and not HEADING.fullmatch(name)
        ]
        if not (tiers and header[indices.get("start", 0)].startswith("Begin Time")):
            raise CorpusFileError("The content is a table without a column of speech.", REMEDY)
    return _add_preamble_note(merge_tiers(tiers, participant), preamble_count)


def _add_preamble_note(dialogue: Dialogue, line_count: int) -> Dialogue:
    if line_count:
        message = f"The lines above the table are ignored: {line_count}."
        dialogue.notes.append((message, "If one is speech, move it into the table."))
    return dialogue


def _find_table(text: str) -> tuple[list[str], list[Row], int] | None:
    """Return the header, if any, the rows, and the number of lines that precede both."""
    lines = text.split("\n")
    first_lines = text.lstrip().split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES]
    is_quoted = False
    if "\t" in text:
        cells = [line.split("\t") for line in lines]
    elif SPACED_ROW.match(first_lines[0]):
        cells = [line.split("\t") for line in SPACED_ROW.sub("\\1\t\\2\t", text).split("\n")]
    elif delimiter := next(filter(None, map(_detect_delimiter, first_lines)), None):
        is_quoted = True
        try:
            cells = list(csv.reader((f"{line}\n" for line in lines), delimiter=delimiter))
        except csv.Error as error:
            raise CorpusFileError(f"The CSV content is invalid: {error}.", REMEDY) from None
    else:
        return None
    rows = [
        Row(number, [cell.strip() if is_quoted else _unquote(cell.strip()) for cell in row])
        for number, row in enumerate(cells, 1)
        if any(map(str.strip, row)) and row[0] != "\\"  # Audacity's frequency range
    ]
    for index, row in enumerate(rows[:MAX_PREAMBLE_LINES]):
        if _is_header(row.cells):
            return row.cells, rows[index + 1 :], index
    widths = Counter(len(row.cells) for row in rows if _is_table_row(row.cells))
    if widths.total() <= len(rows) / 2:
        return None
    width = widths.most_common(1)[0][0]
    start = next(i for i, r in enumerate(rows) if len(r.cells) == width and _is_table_row(r.cells))
    # A header in an unknown language has no time where the other rows have one.
    has_time = [any(map(TIME_CELL.fullmatch, row.cells)) for row in rows]
    if not has_time[start] and len(rows) > start + 1 and all(has_time[start + 1 :]):
        start += 1
    return [], rows[start:], start


def _unquote(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _detect_delimiter(line: str) -> str | None:
    for delimiter in ";,|":
        if delimiter in line:
            cells = [cell.strip(' "') for cell in line.split(delimiter, 20)]
            # "1, 2, 3" is speech.
            has_times = sum(bool(TIME_CELL.fullmatch(cell)) for cell in cells[:4]) > 1
            is_table = (has_times and not _is_numeric(cells)) or _is_header(cells)
            is_spaced = delimiter != "|" and f"{delimiter} " in line[:12]
            if is_table and (not is_spaced or all(map(HEADING.fullmatch, cells))):
                return delimiter
    return None


def _is_header(cells: list[str]) -> bool:
    if any(map(TIME_CELL.fullmatch, cells)):
        return False
    keys = _map_header(cells).keys()
    return {"start", "end"} <= keys or ("text" in keys and len(keys) > 1)


def _is_table_row(cells: list[str]) -> bool:
    """A tag and its speech, as in `Examiner<tab>Go on`, are plain text."""
    filled = [cell for cell in cells if cell]
    return len(filled) > 2 or (len(filled) == 2 and bool(re.fullmatch(NUMBER, filled[0])))


def _map_header(header: list[str]) -> dict[str, int]:
    """Return the index of the first column for each key in `HEADING_PATTERNS`."""
    matches = [(HEADING.fullmatch(cell), index) for index, cell in enumerate(header)]
    indices = {match.lastgroup or "": index for match, index in reversed(matches) if match}
    if "speaker" in indices and "value" in header:  # Without speakers, it may be a measurement.
        indices.setdefault("text", header.index("value"))
    return indices


def _is_numeric(cells: list[str]) -> bool:
    return all(TIME_CELL.fullmatch(cell) for cell in cells if cell)


def _infer_columns(columns: list[list[str]]) -> dict[str, int]:
    """Return the column indices of a table without a header, from the form of its cells."""
    row_numbers = [str(number) for number in range(1, len(columns[0]) + 1)]
    filled = [i for i, cells in enumerate(columns) if any(cells) and cells != row_numbers]
    times = [index for index in filled if _is_numeric(columns[index])]
    texts = [
        index
        for index in filled
        if index not in times and not all(cell.endswith(".eaf") for cell in columns[index])
    ]
    # Names precede the speech, and repeat.
    if not texts or len(texts) > (3 if times else 2) or _has_misplaced_time(columns, texts):
        raise CorpusFileError("The content is a table whose columns are not understood.", REMEDY)
    indices = {"text": max(reversed(texts), key=lambda index: len(set(columns[index])))}
    if times and texts[-1] < times[0] and not any(columns[-1]):  # annotations without text
        indices["text"] = len(columns) - 1
    names = [index for index in texts if index != indices["text"]]
    indices |= dict(zip(("speaker", "alias"), names, strict=False))
    if times:
        indices["start"] = times[0]
        starts = [_parse_cell(cell) for cell in columns[times[0]]]
        for index in times[1:]:
            ends = [_parse_cell(cell) for cell in columns[index]]
            # ELAN can write each time in several formats, and the duration after them.
            if _get_format(columns[index]) == _get_format(columns[times[0]]) and ends != starts:
                is_end = all(e >= s for s, e in zip(starts, ends, strict=True) if s and e)
                return indices | ({"end": index} if is_end else {})
    return indices


def _has_misplaced_time(columns: list[list[str]], text_indices: list[int]) -> bool:
    """Return whether a column has mostly times, and also text, which is then no speaker."""
    shares = (sum(bool(TIME_CELL.fullmatch(c)) for c in columns[i]) for i in text_indices[:-1])
    return any(count >= len(columns[0]) / 2 for count in shares)


def _get_format(cells: list[str]) -> tuple[int, bool]:
    colon_count = max(cell.count(":") for cell in cells)
    return colon_count, max(map(len, cells)) > 3 and all(c.isdigit() for c in cells if c)


def _parse_cell(cell: str) -> float | None:
    """Return a clock time in seconds, a number as it is, or None for any other text."""
    if not (match := TIME_CELL.fullmatch(cell)):
        return None
    return parse_clock(match[1]) / 1000 if match[1] else float(match[2].replace(",", "."))


def _parse_spans(
    rows: list[Row], columns: dict[str, list[str]]
) -> list[tuple[int | None, int | None]]:
    """Return each row's start and end in milliseconds."""
    values = {}
    for key in ("start", "end", "duration"):
        cells = columns.get(key, [""] * len(rows))
        values[key] = [_parse_cell(cell) for cell in cells]
        for row, cell, value in zip(rows, cells, values[key], strict=True):
            if cell and value is None and key != "duration":
                raise CorpusFileError(
                    f"Line {row.number} has no valid {key} time.",
                    "Write it in seconds, in milliseconds or as hh:mm:ss.",
                )
    spans = [
        (start, start + duration if end is None and start is not None and duration else end)
        for start, end, duration in zip(*values.values(), strict=True)
    ]
    is_clock = any(":" in cell for cell in columns.get("start", []))
    complete = [(start, end) for start, end in spans if start is not None and end is not None]
    unit_ms = 1000 if is_clock else infer_unit_ms(complete)

    def convert(time: float | None) -> int | None:
        return None if time is None else convert_to_ms(time, unit_ms)

    return [(convert(start), convert(end)) for start, end in spans]
