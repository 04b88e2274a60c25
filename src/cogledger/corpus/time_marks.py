"""How much of the participant's speech a transcript locates in the audio."""

from collections.abc import Iterator

from cogledger.corpus.model import Problem, Recording, Severity, Utterance
from cogledger.corpus.source import EXCLUSION_TABLE

# Transcribers often leave a few short utterances without time marks.
MIN_TIMED_SHARE = 0.8
REMEDY = (
    "Add the missing time marks or an RTTM file with the same stem, "
    f"or list the file in {EXCLUSION_TABLE}."
)


def list_timed_spans(recording: Recording) -> list[tuple[int, int]]:
    """Return the (start_ms, end_ms) of each of the participant's utterances that has both."""
    return [span for utterance in recording.utterances if (span := _get_span(utterance))]


def compute_timed_share(recording: Recording) -> float | None:
    """Return the share of the participant's characters that have time marks, if there are any."""
    lengths = [(len(u.verbatim), _get_span(u)) for u in recording.utterances]
    if not lengths:
        return None
    return sum(length for length, span in lengths if span) / sum(length for length, _ in lengths)


def check_time_marks(recordings: list[Recording], reads_audio: bool) -> Iterator[Problem]:
    """Yield a problem for each recording whose audio would differ in extent from its text.

    Args:
        recordings: Those without audio, or with a turn file, have no problem.
        reads_audio: Whether any run reads the audio. If not, every problem is a note.
    """
    severity: Severity = "bias" if reads_audio else "note"
    for recording in recordings:
        if not recording.audio or recording.segments:
            continue
        share = compute_timed_share(recording)
        if share == 0 and recording.is_excerpt:
            message = "The gem has no time marks, so it cannot be located in the audio."
            yield Problem(severity, recording.file, message, REMEDY)
        elif share and share < 1:
            message = (
                f"Only {int(100 * share)}% of the participant's speech has time marks, and the "
                f"audio of the rest is not used. The minimum is {MIN_TIMED_SHARE:.0%}."
            )
            is_biased = share < MIN_TIMED_SHARE
            yield Problem(severity if is_biased else "note", recording.file, message, REMEDY)


def _get_span(utterance: Utterance) -> tuple[int, int] | None:
    start, end = utterance.start_ms, utterance.end_ms
    return (start, end) if start is not None and end and end > start else None
