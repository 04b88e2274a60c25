"""TAUKADIAL (2024): three picture descriptions per speaker, in English or Mandarin."""

import re

from cogledger.corpus.layouts.challenge import CONTROL_ALIASES, parse_split, read_label_rows
from cogledger.corpus.source import CorpusSource, Manifest

NAME = "TAUKADIAL"
RECORDING_NAME = r"taukdial-(\d+)-\d\.\w+"


def matches_layout(source: CorpusSource) -> bool:
    """Return whether `source` contains a TAUKADIAL recording."""
    return source.has_path(RECORDING_NAME)


def read_manifest(source: CorpusSource) -> Manifest:
    """Return the recordings, which form one visit for each speaker."""
    rows = read_label_rows(source, CONTROL_ALIASES | {"1": "MCI", "mci": "MCI"})
    return Manifest(
        NAME, source.list_media_files(), rows, classes=["Control", "MCI"], parse_path=_parse_path
    )


def _parse_path(path: str) -> dict[str, str]:
    match = re.search(RECORDING_NAME, path, re.I)
    return parse_split(path) | ({"speaker": match[1], "visit": "1"} if match else {})
