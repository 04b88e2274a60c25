"""Detecting a transcript's format, and reading it with that format's parser."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from cogledger.corpus.cell_text import ESCAPE_SEQUENCE
from cogledger.corpus.cells import normalize_apostrophes
from cogledger.corpus.context import ReadContext
from cogledger.corpus.files import CorpusFileError, get_suffix
from cogledger.corpus.model import Transcript
from cogledger.corpus.transcripts.chat import read_chat
from cogledger.corpus.transcripts.columns import parse_columns
from cogledger.corpus.transcripts.elan import read_elan
from cogledger.corpus.transcripts.plain_text import parse_plain_text, resolve_tags
from cogledger.corpus.transcripts.salt import parse_salt
from cogledger.corpus.transcripts.subtitles import parse_subtitles
from cogledger.corpus.transcripts.textgrid import parse_textgrid
from cogledger.corpus.transcripts.timestamps import complete_times
from cogledger.corpus.transcripts.turns import Dialogue
from cogledger.corpus.transcripts.utterances import build_transcript
from cogledger.corpus.transcripts.whisper_json import parse_whisper_json
from cogledger.corpus.transcripts.word import read_word_text

SIGNATURE_LENGTH = 2000
# The content decides before the suffix, because any of these may be saved as .txt.
SIGNATURES = {
    "textgrid": r'File type ?= ?"ooTextFile[^\n]*\s+(?:Object class ?= ?)?"TextGrid"',
    "vtt": r"WEBVTT",
    "srt": r"\d+ *\n\d+:\d\d:\d\d[,.]\d+ *-->",
    "sbv": r"\d+:\d\d:\d\d\.\d+,\d+:\d\d:\d\d\.\d+ *\n",
    "json": r'(?:\[\s*)?\{\s*["}]|\[\s*(?:"[^"\n]*"\s*(?:,|\]\s*\Z)|\[\s*[\d"])',
    "salt": r"\$ ?[^\W\d][^\n.?!]{0,100}\n",
}
UNSUPPORTED_SIGNATURES = {
    "a Praat object other than a TextGrid": r'File type ?= ?"oo|"Praat chronological',
    "ASS or SSA subtitles": r"\[Script Info\]|Dialogue: ?\d+,\d:",
    "MicroDVD subtitles": r"\{\d+\}\{\d+\}",
    "XML or HTML": r"<[!?]|<[\w:-]+(?: [^<>]{0,500})?>\s*<|<[\w:-]+\s+[\w:-]+=|<(\w+)>.*</\1>",
    "RTTM, which has no words": r"(?:SPEAKER|SPKR-INFO) \S+ \d+ ",
    "CTM or STM": r"(?:;;.*\n)*\S+ [\dAB] (?:\S+ )?\d+\.\d+ \d+\.\d+ ",
    "a Markdown code block": "```",
    "CoNLL-U": r"# (?:sent_id|newdoc|text =|global\.columns)",
    "a printed Python object": r"\[?(?:\{'\w+':|\w*Segment\()",
    "YAML": r"(?:---\n)?(?:\w+:.*\n){0,10} *- \w+: .*\n +\w+: ",
}
FORMAT_SUFFIXES = {".textgrid": "textgrid", ".vtt": "vtt", ".srt": "srt", ".sbv": "sbv"}
FORMAT_SUFFIXES |= {".json": "json", ".slt": "salt", ".tsv": "table", ".csv": "table"}
SIGNATURE = re.compile("|".join(f"(?P<{name}>{regex})" for name, regex in SIGNATURES.items()))
UNSUPPORTED = {name: re.compile(regex) for name, regex in UNSUPPORTED_SIGNATURES.items()}
CHAT_LINE = re.compile(r"\n(?:@Begin|\*[A-Z]{3}\d?:)")
CUE_NUMBER = re.compile(r"^\d+(?=\n\d+:[\d:.,]+ ?-->)", re.M)


class FormatError(CorpusFileError):
    """The file is not a transcript in a supported format."""


def read_transcript(
    context: ReadContext, file: str, participant: str | None, duration_ms: int | None = None
) -> Transcript:
    """Return the transcript in `file`.

    Args:
        participant: The participant's speaker code, tag or tier. Ignored if the file lacks it.
        duration_ms: The duration of the audio, at which a last turn without an end time ends.

    Raises:
        FormatError: The file is unreadable, malformed or in an unsupported format.
        CorpusFileError: A speaker is ambiguous, or a line may be either header or speech.
    """
    suffix, path = get_suffix(file), context.directory / file
    with _raise_as_format_error():
        if suffix == ".eaf":
            dialogue = read_elan(path, participant)
        else:
            text = read_word_text(path) if suffix == ".docx" else context.read_text(file)
    if suffix == ".eaf":
        return build_transcript(resolve_tags(dialogue, participant), participant)
    # The bracket in a terminal colour code would start a remark, which is removed with its words.
    text = ESCAPE_SEQUENCE.sub("", text)
    # CHAT saved as .txt is not speech: its headers often contain the diagnosis.
    if suffix == ".cha" or CHAT_LINE.search(f"\n{text}"):
        return read_chat(normalize_apostrophes(text), participant, context.settings.gem)
    return parse_transcript(text, suffix, participant, duration_ms)


def parse_transcript(
    text: str, suffix: str, participant: str | None = None, duration_ms: int | None = None
) -> Transcript:
    """Return the transcript in `text`, which is not CHAT. See `read_transcript`."""
    with _raise_as_format_error():
        structured = _parse_structured_text(text, suffix, participant)
    if structured:
        dialogue = resolve_tags(structured, participant)
    else:
        dialogue = parse_plain_text(
            CUE_NUMBER.sub("", text) if "-->" in text else text, participant
        )
    # Where a format has end times, a turn without them is not part of the one before it.
    if not structured or all(turn.end_ms is None for turn in structured.turns):
        dialogue.turns = complete_times(dialogue.turns, duration_ms)
    return build_transcript(dialogue, participant)


@contextmanager
def _raise_as_format_error() -> Iterator[None]:
    try:
        yield
    except CorpusFileError as error:
        raise FormatError(error.message, error.remedy) from None


def _parse_structured_text(text: str, suffix: str, participant: str | None) -> Dialogue | None:
    """Return the turns in `text`, or None if it is plain text."""
    if not (start := text.lstrip()[:SIGNATURE_LENGTH]):
        return None
    signature = SIGNATURE.match(start)
    for name, pattern in () if signature else UNSUPPORTED.items():
        if pattern.match(start):
            raise CorpusFileError(
                f"The content is {name}, and is not a supported transcript.",
                "Export the transcript as plain text, WebVTT or SubRip. An ELAN file needs the "
                "suffix .eaf.",
            )
    match format_name := signature.lastgroup if signature else FORMAT_SUFFIXES.get(suffix):
        case "textgrid":
            return parse_textgrid(text, participant)
        case "vtt" | "srt" | "sbv":
            return parse_subtitles(text, format_name)
        case "json":
            return parse_whisper_json(text, participant)
        case "salt":
            return parse_salt(text)
    dialogue = parse_columns(text, participant)
    if format_name == "table" and not dialogue:
        raise CorpusFileError(
            "The content is not a table of turns.",
            "Name its columns `speaker`, `start`, `end` and `text`.",
        )
    return dialogue
