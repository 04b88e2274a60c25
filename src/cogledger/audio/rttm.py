"""Writing turns as an RTTM file, which a user can correct and add to the corpus."""

from collections.abc import Mapping

from cogledger.audio.spans import Turns


def format_rttm(recording: str, turns_by_speaker: Mapping[str, Turns]) -> str:
    """Return one line for each turn, in time order."""
    name = "_".join(recording.split())
    turns = [
        (start, end, speaker) for speaker, spans in turns_by_speaker.items() for start, end in spans
    ]
    return "".join(
        f"SPEAKER {name} 1 {start / 1000:.3f} {(end - start) / 1000:.3f} "
        f"<NA> <NA> {speaker} <NA> <NA>\n"
        for start, end, speaker in sorted(turns)
    )
