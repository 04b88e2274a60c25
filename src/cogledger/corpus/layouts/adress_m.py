"""ADReSS-M (2023): English audio for training, and Greek audio for testing."""

from contextlib import suppress

from cogledger.corpus.files import CorpusFileError, get_recording_key
from cogledger.corpus.layouts.challenge import CONTROL_AND_AD_ALIASES, parse_split, read_label_rows
from cogledger.corpus.source import CorpusSource, Manifest

NAME = "ADReSS-M"


def matches_layout(source: CorpusSource) -> bool:
    """Return whether `source` contains an ADReSS-M ground truth table."""
    for file in source.files:
        if get_recording_key(file).endswith("groundtruth"):
            with suppress(CorpusFileError):
                source.read_table(file, {"adressfname": "file", "addressfname": "file"})
                return not source.has_path(r"audio/(ad|cn)/.*")  # ADReSSo has that column too
    return False


def read_manifest(source: CorpusSource) -> Manifest:
    """Return the recordings and the rows of the ground truth tables."""
    rows = read_label_rows(source, CONTROL_AND_AD_ALIASES)
    # The task is unset, because the Greek speakers describe a different picture.
    return Manifest(
        NAME, source.list_media_files(), rows, classes=["Control", "AD"], parse_path=parse_split
    )
