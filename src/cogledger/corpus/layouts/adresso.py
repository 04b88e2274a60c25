"""ADReSSo (2021): audio, with speaker segmentation tables."""

import re

from cogledger.corpus.files import get_recording_key, get_suffix
from cogledger.corpus.layouts.challenge import CONTROL_AND_AD_ALIASES, parse_split, read_label_rows
from cogledger.corpus.source import CorpusSource, Manifest

NAME = "ADReSSo"


def matches_layout(source: CorpusSource) -> bool:
    """Return whether `source` contains the ADReSSo score table or audio directories."""
    return source.has_path(r"adresso-train-mmse-scores\.csv|train/audio/(ad|cn)/adrso.*")


def read_manifest(source: CorpusSource) -> Manifest:
    """Return the recordings, labels and segment tables of the diagnosis task."""
    other_task_files = [file for file in source.files if re.search("(^|/)progression/", file, re.I)]
    source.exclude_files(other_task_files, "progression task")
    segment_tables = {
        get_recording_key(file): file
        for file in source.files
        if get_suffix(file) == ".csv" and "segmentation/" in file.lower()
    }
    rows = read_label_rows(source, CONTROL_AND_AD_ALIASES)
    return Manifest(
        NAME,
        source.list_media_files(),
        rows,
        task="cookie-theft",
        classes=["Control", "AD"],
        parse_path=parse_split,
        segment_tables=segment_tables,
    )
