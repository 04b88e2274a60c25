"""Parsing transcripts in the conventions of SALT (Systematic Analysis of Language Transcripts)."""

import re

from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.transcripts.roles import get_role
from cogledger.corpus.transcripts.turns import Dialogue, Turn

# These begin the speaker list, a header, a comment, a time and a pause.
NON_SPEECH_MARKS = "$+=-;:"
REPLACEMENTS = (
    (re.compile(r"\[[^\[\]]*\]|\{[^{}]*\}|\|[\w'/]+|/?(?<!\w)\*[\w']+|/\*[\w']+"), ""),
    (re.compile(r"\bX{1,3}\b|(?<!\S)\d{0,2}:\d\d\b|[()<>^~%*]|_"), " "),
    # A suffix follows the whole stem, as in take/ing and cry/ed.
    (re.compile(r"(?<=\w[^\Weioy])e/(?=ing\b)|e/(?=ed\b)"), ""),
    (re.compile(r"(?<=[^\Waeiou])y/ed\b"), "ied"),
    (re.compile(r"(?<=[^\Waeiou])y/3?s\b"), "ies"),
    (re.compile(r"/3s\b"), "s"),
    (re.compile(r"/z\b"), "'s"),
    (re.compile("/"), ""),
)


def parse_salt(text: str) -> Dialogue:
    """Return the utterances, with mazes and without codes and omitted words.

    Raises:
        CorpusFileError: A line begins with no declared speaker's initial.
    """
    declaration = text.lstrip().partition("\n")[0].removeprefix("$")
    names = [name.strip() for name in declaration.split(",") if name.strip()]
    speakers = {name[0].upper(): name for name in names}
    aliases = {name: [] if get_role(initial) else [initial] for initial, name in speakers.items()}
    if names and not any(get_role(name) == "participant" for name in names):
        aliases[speakers[names[0][0].upper()]].append("Participant")  # SALT's target speaker
    turns: list[Turn] = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.lstrip()[0] in NON_SPEECH_MARKS:
            continue
        initial, speech = [*line.split(maxsplit=1), ""][:2]
        speaker = speakers.get(initial.removesuffix(":").upper())
        if line[0].isspace() and turns and not speaker:  # An indented line continues an entry.
            speaker, speech = turns[-1].speaker, line
        if not speaker:
            raise CorpusFileError(
                f"Line {number} of the SALT transcript begins with no speaker's initial.",
                f"Begin it with one of {', '.join(speakers)}, or with = if it is a comment.",
            )
        for pattern, replacement in REPLACEMENTS:
            speech = pattern.sub(replacement, speech)
        turns.append(Turn(speaker, speech))
    return Dialogue(turns, aliases=aliases)
