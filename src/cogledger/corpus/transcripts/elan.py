"""Parsing ELAN annotation files (.eaf)."""

import codecs
import re
from pathlib import Path

from cogledger.corpus.decoding import MAX_TEXT_MB
from cogledger.corpus.files import CorpusFileError, check_readable_file
from cogledger.corpus.transcripts.tiers import Tier, get_content, merge_tiers
from cogledger.corpus.transcripts.turns import Dialogue, Turn, convert_to_ms

# In Toolbox's convention, the top tier numbers the utterances, and a dependent one has the text.
REFERENCE_TIER = re.compile(r"(?<![^\W_])(?:ref|segnum)(?![^\W_])", re.I)
REFERENCE_TAG = re.compile(r"<REF_ANNOTATION\s([^<>]*)")
REFERENCE_ATTRIBUTE = re.compile(r"""ANNOTATION_(ID|REF)\s*=\s*["']([^"']*)""")
MAX_REFERENCE_DEPTH = 30


def read_elan(path: Path, participant: str | None) -> Dialogue:
    """Return the turns of the independent tiers that hold speech.

    Raises:
        CorpusFileError: The file is unreadable or malformed, or has no tier of speech.
    """
    from rustling.elan import ELAN

    check_readable_file(path, MAX_TEXT_MB)
    content = path.read_bytes()
    is_utf_16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf_16 else "utf-8-sig")
        if "</ANNOTATION_DOCUMENT>" not in text:
            raise ValueError("it has no closing ANNOTATION_DOCUMENT tag")
        _check_references(text)
        sources = ELAN.from_strs([text], parallel=False).tiers()[0]  # It expands no entities.
    except ValueError as error:
        raise CorpusFileError(
            f"The file is not a valid ELAN document: {str(error)[:100]}.",
            "Open it in ELAN, and save it again.",
        ) from None
    containers = {
        name
        for name, source in sources.items()
        if source.child_ids and not source.parent_id
        if REFERENCE_TIER.search(name) or not any(a.value.strip() for a in source.annotations)
    }
    tiers = []
    for name, source in sources.items():
        parent = sources.get(source.parent_id or "")
        holds_text = source.parent_id in containers and get_content(name) in ("utterances", "words")
        turns = [
            Turn("", a.value, _convert_time(a.start_time), _convert_time(a.end_time))
            for a in source.annotations
        ]
        speaker = source.participant or (parent.participant if parent else "")
        if parent and holds_text and not (speaker or REFERENCE_TIER.search(parent.id)):
            speaker = parent.id
        is_dependent = name in containers or bool(source.parent_id and not holds_text)
        tiers.append(Tier(name, turns, speaker, is_dependent))
    return merge_tiers(tiers, participant)


def _check_references(text: str) -> None:
    """Raise ValueError for a cycle of annotation references, on which rustling does not return."""
    tags = (dict(REFERENCE_ATTRIBUTE.findall(tag)) for tag in REFERENCE_TAG.findall(text))
    parents = {tag.get("ID"): tag.get("REF") for tag in tags}
    ancestors = set(parents)
    for _ in range(MAX_REFERENCE_DEPTH):
        ancestors = {parents[name] for name in ancestors if name in parents}
    if ancestors:
        raise ValueError(f"annotation references nest deeper than {MAX_REFERENCE_DEPTH} levels")


def _convert_time(time_ms: int | None) -> int | None:
    return None if time_ms is None else convert_to_ms(time_ms, unit_ms=1)
