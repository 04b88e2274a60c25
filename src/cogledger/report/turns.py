"""How the participant's speech was located in the audio, for the report and the methods text."""

from collections.abc import Iterator

import pandas as pd

from cogledger.core.english import format_count, join_words
from cogledger.report.blocks import Block, Row, Table
from cogledger.report.data import ReportData
from cogledger.report.privacy import MIN_GROUP_SIZE
from cogledger.study.schemas.corpus import RECORDINGS
from cogledger.study.schemas.speech import GIVEN_BASES, TURNS, TWO_VOICE_BASES
from cogledger.study.tables import find_table, parse_table, read_table

BASIS_HEADINGS = {
    "time marks": "Time marks in the transcript",
    "turn file": "An RTTM file or segment table",
    "setting": "All speech (corpus.speakers is single)",
    "one voice": "One voice found",
    "own channel": "Two voices: the one on the named channel or track",
    "recurring examiner": "Two voices: the one that does not recur",
    "speaking time": "Two voices: the one that speaks longer",
}
CHOICE_DESCRIPTIONS = {
    "own channel": "was alone or louder on a channel or track named as theirs",
    "recurring examiner": "did not recur in other speakers' recordings",
    "speaking time": "spoke longer",
}


def build_turn_blocks(data: ReportData) -> Iterator[Block]:
    """Yield a table of the recordings by how their participant was identified."""
    if (recordings := _summarize_recordings(data)) is None:
        return
    groups = dict(list(recordings.groupby("basis")))
    # With the total, the other rows would disclose a small one.
    is_withheld = _is_withheld(data, recordings)
    rows: list[Row] = []
    for basis, heading in BASIS_HEADINGS.items():
        if (group := groups.get(basis)) is not None:
            rows.append({"Participant's speech": heading})
            if not is_withheld:
                rows[-1] |= _summarize_group(group)
    caption = (
        "How each recording's participant was located in the audio. Seconds are means per "
        "recording. Timed share is the mean share of the participant's text with time marks."
    )
    if not recordings["basis"].isin([*GIVEN_BASES, "setting"]).all():
        caption += " Automatic separation can err: data/audio/turns has its turns as RTTM files."
    if is_withheld:
        caption += f" Figures are withheld, as a row has fewer than {MIN_GROUP_SIZE} speakers."
    yield Table("turns", "Speakers in the audio", caption, rows)


def describe_turns(data: ReportData) -> Iterator[str]:
    """Yield the sentences of the methods text on which audio counted as the participant's."""
    if (recordings := _summarize_recordings(data)) is None:
        yield from _describe_without_turns_table(data)
        return
    bases, is_withheld = recordings["basis"], _is_withheld(data, recordings)

    def format_share(*selected: str) -> str:
        if (count := int(bases.isin(selected).sum())) == len(bases):
            return "every recording"
        return "some recordings" if is_withheld else f"{count:,} of {len(bases):,} recordings"

    if bases.isin(GIVEN_BASES).any():
        yield (
            "The participant's audio was located by the corpus's time marks in "
            f"{format_share(*GIVEN_BASES)}."
        )
    if (bases == "setting").any():
        yield (
            f"In {format_share('setting')}, all speech that Silero VAD detected counted as the "
            "participant's, including any of the examiner's."
        )
    if bases.isin(separated := ["one voice", *TWO_VOICE_BASES]).any():
        yield (
            f"In {format_share(*separated)}, speech was detected with Silero VAD and tested for a "
            "second voice, by spectral clustering of mel-frequency cepstra and without any label."
        )
        choices = [
            f"{description} ({format_share(basis)})"
            for basis, description in CHOICE_DESCRIPTIONS.items()
            if (bases == basis).any()
        ]
        yield (
            f"Of two voices, the participant's was the one that {join_words(choices, 'or')}, and "
            "the other was left out of the participant's audio and of any generated transcript."
            if choices
            else "None was found."
        )


def _summarize_recordings(data: ReportData) -> pd.DataFrame | None:
    """Return each recording's basis, speaker, timed share and seconds of each role."""
    if (turns := find_table(data.study, TURNS)) is None:
        return None
    seconds = (turns["end_ms"] - turns["start_ms"]).astype(float) / 1000
    for role in ("participant", "examiner"):
        turns[role] = seconds.where(turns["role"] == role, 0)
    sums = turns.groupby(["recording", "speaker", "basis"])[["participant", "examiner"]].sum()
    shares = read_table(data.study, RECORDINGS)[["recording", "timed_share"]]
    return sums.reset_index().merge(shares)


def _is_withheld(data: ReportData, recordings: pd.DataFrame) -> bool:
    return data.should_withhold(*recordings.groupby("basis")["speaker"].nunique())


def _summarize_group(group: pd.DataFrame) -> Row:
    basis = group["basis"].iloc[0]
    is_timed = basis == "time marks"
    return {
        "Recordings": len(group),
        "Participant (s)": f"{group['participant'].mean():.1f}",
        "Others (s)": None if is_timed or basis == "setting" else f"{group['examiner'].mean():.1f}",
        "Timed share": f"{group['timed_share'].mean():.0%}" if is_timed else None,
    }


def _describe_without_turns_table(data: ReportData) -> Iterator[str]:
    """The stored results of an earlier release had no speaker separation."""
    if not (path := data.study.root / RECORDINGS.path).exists():
        return
    # Not validated, since that release's table lacks newer columns.
    is_timed = parse_table(path.read_bytes()).dropna(subset="audio")["turns"].map(len) > 0
    if is_timed.all():
        yield "The participant's audio was located by the corpus's time marks."
    else:
        yield (
            f"Of {format_count(len(is_timed), 'audio recording')}, {(~is_timed).sum():,} had no "
            "time marks. There, all detected speech counted as the participant's, including any "
            "of the examiner's."
        )
