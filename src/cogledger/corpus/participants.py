"""Checking that `corpus.participant` and the `participant` column name a speaker."""

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.context import ParticipantLookup
from cogledger.corpus.source import CorpusSource
from cogledger.corpus.transcripts.roles import get_role


def check_participant_names(source: CorpusSource) -> None:
    """Report the names that matched nothing in the recordings that were read."""
    by_setting = [lookup for lookup in source.participant_lookups if not lookup.is_cell]
    # An external corpus inherits the study's setting, which need not apply to it.
    if by_setting and not source.is_external and not any(x.is_match for x in by_setting):
        speakers = dict.fromkeys(name for lookup in by_setting for name in lookup.speakers)
        source.report_problem(
            "error",
            "",
            f"corpus.participant is `{source.settings.participant}`, but no file has such a "
            "speaker, tier or channel"
            + (f", only {format_truncated_list(speakers)}." if speakers else "."),
            "Correct the setting, or remove it.",
        )

    by_cell = [lookup for lookup in source.participant_lookups if lookup.is_cell]
    names_speakers = any(lookup.is_match for lookup in by_cell)
    unused = []
    for lookup in by_cell:
        if lookup.is_match:
            continue
        if _has_plain_roles(lookup) or not (names_speakers or _has_numbered_roles(lookup)):
            unused.append(lookup.file)
            continue
        source.report_problem(
            "error",
            lookup.file,
            f"The `participant` cell is `{lookup.name}`, but the speakers are "
            f"{format_truncated_list(lookup.speakers)}.",
            "Enter one of them, or leave the cell empty.",
        )
    if unused:
        source.report_problem(
            "note",
            source.label_table or "",
            "The `participant` cell names no speaker, tier or channel, and is ignored, for "
            f"{format_truncated_list(unused, 3)}.",
            "If the column holds speaker IDs, rename it `speaker` or set corpus.columns.speaker.",
        )


def _has_plain_roles(lookup: ParticipantLookup) -> bool:
    """Return whether the file has no speakers, or one such as `Participant` or `PAR`."""
    return not lookup.speakers or any(
        get_role(name) == "participant" and name.isalpha() for name in lookup.speakers
    )


def _has_numbered_roles(lookup: ParticipantLookup) -> bool:
    """Return whether the cell looks like a mistyped code, as `PAR2` does among PAR0 and PAR1."""
    prefix = lookup.name.rstrip("0123456789").casefold()
    return sum(name.rstrip("0123456789").casefold() == prefix for name in lookup.speakers) > 1
