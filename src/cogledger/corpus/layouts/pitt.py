"""DementiaBank's Pitt corpus: labels in the CHAT headers, and several visits per speaker."""

import re

from cogledger.corpus.files import get_stem
from cogledger.corpus.source import CorpusSource, Manifest

NAME = "Pitt"


def matches_layout(source: CorpusSource) -> bool:
    """Return whether `source` contains a Pitt Cookie Theft transcript."""
    return source.has_path(r"(control|dementia)/cookie/\d+-\d+\.cha")


def read_manifest(source: CorpusSource) -> Manifest:
    """Return the Cookie Theft recordings, whose metadata is in the @ID headers."""
    other_task_files = [
        file
        for file in source.list_media_files()
        if re.search("(^|/)(fluency|recall|sentence)/", file, re.I)
    ]
    source.exclude_files(other_task_files, "not the Cookie Theft task")
    return Manifest(
        NAME,
        source.list_media_files(),
        [],
        task="cookie-theft",
        classes=["Control", ["ProbableAD", "PossibleAD"]],
        parse_path=_parse_path,
        header_columns={"group": "label", "education": "score", "age": "age", "sex": "sex"},
    )


def _parse_path(path: str) -> dict[str, str]:
    speaker, _, visit = get_stem(path).partition("-")
    # With a label table, the directory may also contain recordings that are not Pitt's.
    is_pitt_file = speaker.isdigit() or re.search("(^|/)(control|dementia)/cookie/", path, re.I)
    return {"speaker": speaker, "visit": visit} if is_pitt_file else {}
