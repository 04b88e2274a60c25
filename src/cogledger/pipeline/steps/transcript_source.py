"""Choosing between a corpus's own transcripts and Whisper's."""

import pandas as pd

from cogledger.core.errors import UserError, format_truncated_list
from cogledger.pipeline.preprocessing import ListenConfig
from cogledger.study.schemas.speech import TranscriptSource

EXCLUDE_REMEDY = "list them in data/raw/exclude.csv"


def select_own_recordings(recordings: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that are from no external corpus. Only they may decide what is computed."""
    return recordings[recordings["corpus"].isna()]


def select_transcript_source(
    config: ListenConfig, recordings: pd.DataFrame, transcripts: pd.DataFrame | None
) -> TranscriptSource | None:
    """Return the one source of all text, or None if no text is needed.

    Whisper drops fillers and repetitions, so its text is never mixed with manual transcripts.

    Raises:
        UserError: No source that `config.transcripts` allows covers every recording.
    """
    if not config.text:
        return None
    recordings = select_own_recordings(recordings)
    files = recordings["transcript"].fillna(recordings["audio"])
    transcribed = [] if transcripts is None else transcripts["recording"]
    no_text = format_truncated_list(files[~recordings["recording"].isin(transcribed)])
    no_audio = format_truncated_list(files[recordings["audio"].isna()])
    if config.transcripts != "asr" and not no_text:
        return "manual"
    if config.transcripts != "manual" and not no_audio:
        return "asr"
    messages = {
        "manual": f"corpus.transcripts is manual, but there is no transcript of {no_text}. "
        f"Add the transcripts, set it to auto, or {EXCLUDE_REMEDY}.",
        "asr": f"corpus.transcripts is asr, but there is no audio for {no_audio}. "
        f"Add the audio, set it to auto, or {EXCLUDE_REMEDY}.",
        "auto": f"There is no transcript of {no_text}, and no audio for {no_audio}. Manual and "
        "Whisper's transcripts cannot be mixed. For either group of files, "
        f"add what is missing or {EXCLUDE_REMEDY}.",
    }
    raise UserError(messages[config.transcripts or "auto"])
