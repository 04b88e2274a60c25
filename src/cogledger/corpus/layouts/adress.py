"""ADReSS (2020): CHAT and audio, with one table for each class."""

from dataclasses import replace

from cogledger.corpus.files import get_recording_key
from cogledger.corpus.layouts.challenge import CONTROL_AND_AD_ALIASES, parse_split, read_label_rows
from cogledger.corpus.source import CorpusSource, Manifest

NAME = "ADReSS"
LABELS_BY_TABLE = {"cc_meta_data": "Control", "cd_meta_data": "AD"}


def matches_layout(source: CorpusSource) -> bool:
    """Return whether `source` contains an ADReSS class table or class directory."""
    return source.has_path(
        r"c[cd]_meta_data\.txt|(transcription|full_wave_enhanced_audio)/c[cd]/.*"
    )


def read_manifest(source: CorpusSource) -> Manifest:
    """Return the full recordings, labeled by the class table that lists them."""
    chunks = [file for file in source.list_media_files() if "audio-chunks/" in file.lower()]
    source.exclude_files(chunks, "chunk of a full recording")
    rows = [
        replace(row, cells=row.cells | {"label": label})
        if (label := LABELS_BY_TABLE.get(get_recording_key(row.table)))
        else row
        for row in read_label_rows(source, CONTROL_AND_AD_ALIASES)
    ]
    return Manifest(
        NAME,
        source.list_media_files(),
        rows,
        task="cookie-theft",
        classes=["Control", "AD"],
        parse_path=parse_split,
    )
