"""Parsing Praat TextGrid files, in the long and the short text format."""

import re

from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.transcripts.tiers import Tier, merge_tiers
from cogledger.corpus.transcripts.turns import Dialogue, Turn, convert_to_ms

TIER_COUNT = re.compile(r"<exists>\s+(?:size ?= ?)?(\d{1,9})")
INTERVAL_COUNT = re.compile(
    r'"IntervalTier"\s+(?:name ?= ?)?"[^\n]{0,200}"\s+(?:xmin ?= ?)?\S{1,40}\s+'
    r"(?:xmax ?= ?)?\S{1,40}\s+(?:intervals: ?size ?= ?)?(\d{1,9})"
)
ENTRY_START = re.compile(r"(?:intervals|points) ?\[")
TEXT_FIELD = re.compile(r'(?:text|mark|name) ?= ?"')
MAX_TEXT_FIELDS = 100  # An entry's text extends over the names of the empty tiers after it.


def parse_textgrid(text: str, participant: str | None) -> Dialogue:
    """Return the turns of the interval tiers that hold speech. Point tiers are ignored.

    Raises:
        CorpusFileError: The file is malformed or truncated, or has no tier of speech.
    """
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    remedy = "Open it in Praat, and save it as a text file."
    if not (tier_count := TIER_COUNT.search(text)):
        raise CorpusFileError("The file is not a TextGrid with tiers.", remedy)
    # praatio takes quadratic time to reject an entry that repeats its text field.
    if any(len(TEXT_FIELD.findall(entry)) > MAX_TEXT_FIELDS for entry in ENTRY_START.split(text)):
        raise CorpusFileError("An entry of the TextGrid has several texts.", remedy)
    try:
        # Without a final line break, praatio omits the last interval of a short TextGrid.
        entries = parseTextgridStr(text.strip() + "\n", includeEmptyIntervals=True)["tiers"]
        tiers = [
            Tier(
                entry["name"],
                [
                    Turn("", label, convert_to_ms(float(start)), convert_to_ms(float(end)))
                    for start, end, label in entry["entries"]
                ],
            )
            for entry in entries
            if entry["class"] == "IntervalTier"
        ]
    except PraatioException, ValueError, IndexError:
        raise CorpusFileError("The TextGrid is malformed or truncated.", remedy) from None
    declared_counts = [int(tier_count[1]), *map(int, INTERVAL_COUNT.findall(text))]
    if declared_counts != [len(entries), *(len(tier.turns) for tier in tiers)]:
        raise CorpusFileError(
            "The TextGrid does not have the tiers and intervals that it declares, so it may be "
            "truncated.",
            "Copy the file again.",
        )
    return merge_tiers(tiers, participant)
