"""The terminal and JSON output of `cogledger inspect`."""

from collections import Counter, defaultdict
from dataclasses import asdict
from statistics import median
from typing import cast

from rich.table import Table

from cogledger.core.console import LiteralConsole
from cogledger.core.errors import UserError, format_truncated_list
from cogledger.corpus.cell_text import escape_controls
from cogledger.corpus.cells import SCALE_NAMES
from cogledger.corpus.checks import group_recordings
from cogledger.corpus.decoding import is_unicode_encoding
from cogledger.corpus.model import Corpus, CorpusSummary, Problem, Recording
from cogledger.corpus.time_marks import compute_timed_share

SEVERITY_HEADINGS = {
    "error": ("Errors: invalid input", "bold red"),
    "bias": ("Risks of bias: these stop the pipeline", "bold yellow"),
    "note": ("Notes: these do not stop the pipeline", "bold"),
}
OPTIONAL_FIELDS = (
    "label",
    "score",
    "age",
    "sex",
    "education",
    "site",
    "split",
    "written",
    "language",
)
MAX_NOTES_PER_REMEDY = 10


def serialize_corpus(corpus: Corpus) -> CorpusSummary:
    """Return `corpus` as JSON-compatible dicts and lists."""
    # dataclasses.asdict deep-copies each utterance, which takes longer than reading the corpus.
    recordings = [
        vars(recording)
        | {
            "utterances": [dict(vars(utterance)) for utterance in recording.utterances],
            "examiner": [dict(vars(utterance)) for utterance in recording.examiner],
            "timed_share": compute_timed_share(recording),
            "segments": [list(segment) for segment in recording.segments],
            "examiner_segments": [list(segment) for segment in recording.examiner_segments],
        }
        for recording in corpus.recordings
    ]
    summary = vars(corpus) | {
        "recordings": recordings,
        "excluded": [asdict(exclusion) for exclusion in corpus.excluded],
        "problems": [asdict(problem) for problem in corpus.problems],
    }
    return cast(CorpusSummary, summary)


def format_problems(problems: list[Problem]) -> str:
    """Return one line for each problem: the file, if any, the message and the remedy."""
    lines = (f"{p.file}{': ' if p.file else ''}{p.message} {p.remedy}" for p in problems)
    return escape_controls("\n".join(lines))


def require_readable_corpus(corpus: Corpus) -> None:
    """Raise UserError if the corpus has problems of severity "error"."""
    if errors := [problem for problem in corpus.problems if problem.severity == "error"]:
        raise UserError(f"The corpus cannot be used as it is.\n{format_problems(errors)}")


def print_corpus(corpus: Corpus) -> None:
    """Print an overview, statistics for each label, the exclusions and the problems."""
    console = LiteralConsole()
    overview = Table.grid(padding=(0, 2))
    overview.add_column(style="bold")
    overview.add_column(overflow="fold")
    for name, value in _build_overview(corpus).items():
        if value:
            overview.add_row(name, escape_controls(value))
    console.print(overview)
    if corpus.recordings:
        console.print()
        console.print(_build_label_table(corpus))

    files_by_reason = defaultdict(list)
    for exclusion in corpus.excluded:
        files_by_reason[exclusion.reason].append(exclusion.file)
    if files_by_reason:
        console.print("\nExcluded", style="bold")
    for reason, files in files_by_reason.items():
        line = f"  {reason} ({len(files)}): {format_truncated_list(files, 3)}"
        console.print(escape_controls(line), soft_wrap=True)

    for severity, (heading, style) in SEVERITY_HEADINGS.items():
        if problems := [problem for problem in corpus.problems if problem.severity == severity]:
            console.print(f"\n{heading}", style=style)
            lines = _format_problem_lines(problems)
            console.print("\n".join(f"  {line}" for line in lines), soft_wrap=True)
    if not corpus.problems:
        console.print("\nNo problems found.")


def _format_problem_lines(problems: list[Problem]) -> list[str]:
    """Return the formatted problems, with at most `MAX_NOTES_PER_REMEDY` notes for each remedy."""
    remedy_counts: Counter[str] = Counter()
    displayed = []
    for problem in problems:
        remedy_counts[problem.remedy] += 1
        if problem.severity != "note" or remedy_counts[problem.remedy] <= MAX_NOTES_PER_REMEDY:
            displayed.append(problem)
    lines = format_problems(displayed).splitlines()
    if omitted_count := len(problems) - len(displayed):
        lines.append(f"Similar notes omitted: {omitted_count}. --json lists all of them.")
    return lines


def _build_overview(corpus: Corpus) -> dict[str, str]:
    recordings = corpus.recordings
    durations_s = [r.duration_s for r in recordings if r.duration_s]
    utterance_counts = [len(r.utterances) for r in recordings if r.transcript]
    missing_counts = {
        name: sum(getattr(r, name) is None for r in recordings) for name in OPTIONAL_FIELDS
    }
    splits = group_recordings(recordings, lambda r: r.split)
    classes = [
        entry if isinstance(entry, str) else " + ".join(entry) for entry in corpus.classes or []
    ]
    transcripts = f"{len(utterance_counts)}, with {_format_range(utterance_counts)} utterances"
    total_minutes = sum(durations_s) / 60
    audio = f"{len(durations_s)}, of {_format_range(durations_s)} s; {total_minutes:.1f} min total"
    return {
        "Layout": "directory with a label table" if corpus.layout == "table" else corpus.layout,
        "Synthetic": "yes: the speakers are invented" if corpus.synthetic else "",
        "Task": corpus.task or "",
        "Default classes": ", ".join(classes),
        "Speakers": str(_count_speakers(recordings)),
        "Visits": str(len({(r.speaker, r.visit) for r in recordings})),
        "Recordings": str(len(recordings)),
        "Transcripts": transcripts if utterance_counts else "none",
        "Audio": audio if durations_s else "none",
        "Encodings": _format_encodings(corpus.encodings),
        "Languages": ", ".join(sorted({r.language for r in recordings if r.language})),
        "Speakers by split": ", ".join(
            f"{split} {_count_speakers(splits[split])}"
            for split in ("train", "test")
            if split in splits
        ),
        "Missing values": ", ".join(
            f"{name} {count}"
            for name, count in missing_counts.items()
            if 0 < count < len(recordings)
        ),
        "Absent fields": ", ".join(
            name for name, count in missing_counts.items() if count == len(recordings) > 0
        ),
    }


def _format_encodings(encodings: dict[str, str]) -> str:
    """Return one line for each encoding. Non-Unicode files are named: detection can be wrong."""
    lines = []
    for encoding, count in Counter(encodings.values()).most_common():
        files = format_truncated_list((f for f in encodings if encodings[f] == encoding), 3)
        examples = "" if is_unicode_encoding(encoding) else f": {files}"
        lines.append(f"{encoding} ({count}){examples}")
    return "\n".join(lines)


def _build_label_table(corpus: Corpus) -> Table:
    scale = SCALE_NAMES.get(corpus.scale, "Score")
    table = Table(box=None, pad_edge=False)
    for heading in ("Label", "Speakers", "Recordings", scale, "Age"):
        table.add_column(heading, overflow="fold")
    recordings_by_label = group_recordings(corpus.recordings, lambda r: r.label or "(none)")
    for label, recordings in sorted(recordings_by_label.items()):
        scores = _format_range([r.score for r in recordings if r.score is not None])
        ages = _format_range([r.age for r in recordings if r.age is not None])
        table.add_row(label, str(_count_speakers(recordings)), str(len(recordings)), scores, ages)
    return table


def _count_speakers(recordings: list[Recording]) -> int:
    return len({r.speaker for r in recordings})


def _format_range(values: list[float] | list[int]) -> str:
    if not values:
        return "-"
    minimum, midpoint, maximum = (
        f"{round(statistic(values), 1):g}" for statistic in (min, median, max)
    )
    return minimum if minimum == maximum else f"{minimum} to {maximum} (median {midpoint})"
