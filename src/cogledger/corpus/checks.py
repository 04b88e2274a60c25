"""Consistency and completeness checks across recordings."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.model import Problem, Recording
from cogledger.corpus.source import EXCLUSION_TABLE

TIMESTAMP_TOLERANCE_S = 1  # Timestamps are entered manually.
UNSORTABLE_DATE = re.compile(r"\d\d?[-./ ]\w+[-./ ]\d\d|[A-Z][a-z]{2,8}\.? \d\d?,? \d{4}")


def group_recordings[Key: Hashable](
    recordings: Iterable[Recording], key: Callable[[Recording], Key]
) -> dict[Key, list[Recording]]:
    """Return the recordings by `key`, in their original order."""
    groups = defaultdict(list)
    for recording in recordings:
        groups[key(recording)].append(recording)
    return groups


def check_recordings(recordings: list[Recording], first_visit_only: bool) -> Iterator[Problem]:
    """Yield the problems with visits, speakers, missing data and truncated audio."""
    yield from _check_visit_targets(recordings)
    yield from _check_speakers(recordings)
    yield from _check_visit_order(recordings, first_visit_only)
    yield from _check_completeness(recordings)
    yield from _check_audio_durations(recordings)


def _check_visit_targets(recordings: list[Recording]) -> Iterator[Problem]:
    visits = group_recordings(recordings, lambda r: (r.speaker, r.visit))
    for (speaker, visit), group in visits.items():
        for column in ("label", "score"):
            values = {getattr(r, column) for r in group} - {None}
            if len(values) > 1:
                names = format_truncated_list(r.recording for r in group)
                yield Problem(
                    "error",
                    group[0].file,
                    f"The recordings of speaker {speaker} at visit {visit} ({names}) have "
                    f"conflicting {column} values: {format_truncated_list(sorted(values))}.",
                    "Correct the table, or assign them to different visits.",
                )


def _check_speakers(recordings: list[Recording]) -> Iterator[Problem]:
    relabeled_speakers = []
    for group in group_recordings(recordings, lambda r: _fold_speaker(r.speaker)).values():
        speaker = group[0].speaker
        if len(spellings := sorted({r.speaker for r in group})) > 1:
            is_case = len({spelling.casefold() for spelling in spellings}) == 1
            yield Problem(
                "bias",
                group[0].file,
                f"The speaker IDs {format_truncated_list(spellings)} differ only in "
                f"{'letter case' if is_case else 'punctuation or accents'}.",
                "Use one spelling for each speaker, and distinct IDs for different speakers.",
            )
        elif len({r.split == "test" for r in group}) > 1:
            splits = format_truncated_list(f"{r.recording} ({r.split})" for r in group)
            yield Problem(
                "bias",
                group[0].file,
                f"Speaker {speaker} is in both the train and the test split: {splits}.",
                f"Assign the speaker to one split, or list the other's files in {EXCLUSION_TABLE}.",
            )
        if len({r.label for r in group} - {None}) > 1:
            relabeled_speakers.append(speaker)
    if relabeled_speakers:
        speakers = format_truncated_list(relabeled_speakers)
        message = f"The label changes between visits for speaker {speakers}."
        yield Problem("note", "", message, "To use first visits only, set corpus.visits to first.")


def _fold_speaker(speaker: str) -> str:
    """Return the form that `P-01` and `p01` share. `1-11` and `11-1` remain distinct."""
    if speaker.isascii() and speaker.isalnum():
        return speaker.casefold()
    # Only Latin accents: in other scripts, a mark makes another letter or syllable.
    text = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", speaker.lower()))
    return re.sub(r"(?<!\d)-|-(?!\d)", "", re.sub(r"[-_ .'’]+", "-", text.casefold()))


def _check_visit_order(recordings: list[Recording], first_visit_only: bool) -> Iterator[Problem]:
    """Report visit names whose natural sort order may not be chronological (`pre`, 01/02/2024)."""
    ambiguous_groups = [
        group
        for group in group_recordings(recordings, lambda r: r.speaker).values()
        if len(visits := {r.visit for r in group}) > 1
        and (
            len({re.sub(r"\d+", "0", visit.casefold()) for visit in visits}) > 1
            or any(UNSORTABLE_DATE.match(visit) for visit in visits)
        )
    ]
    if ambiguous_groups:
        speakers = format_truncated_list(group[0].speaker for group in ambiguous_groups)
        order = format_truncated_list(dict.fromkeys(r.visit for r in ambiguous_groups[0]))
        yield Problem(
            "error" if first_visit_only else "note",
            "",
            f"The visit order is ambiguous for speaker {speakers}. "
            f"Example of the assumed order: {order}.",
            "Number the visits in a `visit` column, or use ISO dates such as 2024-02-01.",
        )


def check_transcript_coverage(
    recordings: list[Recording], transcript_source: str
) -> Iterator[Problem]:
    """Yield a note if only some recordings have a transcript.

    Manual and ASR transcripts are never mixed, so one missing transcript affects all recordings.
    `transcript_source` is the value of `corpus.transcripts`.
    """
    untranscribed = [r.file for r in recordings if not r.transcript]
    if not 0 < len(untranscribed) < len(recordings) or transcript_source == "asr":
        return
    if transcript_source == "manual":
        effect = "corpus.transcripts is manual, so runs that read text will fail."
    elif all(r.audio for r in recordings):
        effect = (
            f"Whisper will transcribe all {len(recordings)} recordings, "
            "and the text of the manual transcripts will not be used."
        )
    else:
        effect = "Other recordings have no audio to transcribe, so runs that read text will fail."
    yield Problem(
        "note",
        "",
        f"There is no transcript for {len(untranscribed)} of {len(recordings)} recordings: "
        f"{format_truncated_list(untranscribed, 30)}. {effect}",
        "To use the manual transcripts, add the missing ones, "
        f"or list those files in {EXCLUSION_TABLE}.",
    )


def _check_completeness(recordings: list[Recording]) -> Iterator[Problem]:
    def check_field(
        name: str, is_present: Callable[[Recording], object], remedy: str
    ) -> Iterator[Problem]:
        incomplete = [r.recording for r in recordings if not is_present(r)]
        if 0 < len(incomplete) < len(recordings):
            count = f"{len(incomplete)} of {len(recordings)} recordings"
            message = f"There is no {name} for {count}: {format_truncated_list(incomplete)}."
            yield Problem("note", "", message, remedy)

    yield from check_field(
        "audio",
        lambda r: r.audio,
        f"Add the missing audio, or list those recordings in {EXCLUSION_TABLE}.",
    )
    yield from check_field("split", lambda r: r.split, "Enter train or test in each row.")
    yield from check_field(
        "label or score",
        _has_target,
        "They are not used for training. In an official test set, they get predictions "
        "but no metrics.",
    )
    if recordings and not any(map(_has_target, recordings)):
        message = "No recording has a label or a score."
        yield Problem("error", "", message, "Add them to the label table.")


def _check_audio_durations(recordings: list[Recording]) -> Iterator[Problem]:
    for r in recordings:
        ends_ms = [u.end_ms or 0 for u in r.utterances] + [end_ms for _, end_ms in r.segments]
        last_timestamp_s = max(ends_ms, default=0) / 1000
        if r.audio and r.duration_s and last_timestamp_s > r.duration_s + TIMESTAMP_TOLERANCE_S:
            yield Problem(
                "note",
                r.audio,
                f"The audio may be truncated: duration {r.duration_s:.1f} s, last timestamp "
                f"{last_timestamp_s:.1f} s, tolerance {TIMESTAMP_TOLERANCE_S:.1f} s.",
                "Check that the file is complete.",
            )


def _has_target(recording: Recording) -> bool:
    return recording.label is not None or recording.score is not None
