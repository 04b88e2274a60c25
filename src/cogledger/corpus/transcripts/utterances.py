"""Building a transcript from turns: roles, sentence splitting and time marks."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.cells import normalize_apostrophes
from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.model import Transcript, Utterance
from cogledger.corpus.transcripts.remarks import PAUSE_MARK, remove_remarks
from cogledger.corpus.transcripts.roles import assign_roles
from cogledger.corpus.transcripts.turns import Dialogue, Turn, join_texts

# A Latin terminator must precede whitespace, so that 3.5 is not split. (...) is a pause mark.
SENTENCE_END = re.compile(
    r"""([.?!…؟।](?<!\(\.)(?<!\(\.\.)(?<!\(\.\.\.)["'”’»)]*(?=\s)"""
    r"""|(?:[。？！｡]|．(?!\d))[。？！」』）]*)"""
)
# The longest gap between two timed turns within one utterance, with and without punctuation.
MAX_SENTENCE_GAP_MS = 5000
MAX_WORD_GAP_MS = 700
MIN_TERMINATED_SHARE = 0.2  # of the turns in a transcript that has punctuation
MIN_SINGLE_WORD_SHARE = 0.9  # of the turns in a transcript that is aligned word by word


def build_transcript(dialogue: Dialogue, participant: str | None) -> Transcript:
    """Return the participant's and the examiner's utterances.

    Raises:
        CorpusFileError: The participant is ambiguous, or a turn ends before it starts.
    """
    speakers = dict.fromkeys(turn.speaker for turn in dialogue.turns)
    roles = assign_roles(speakers, participant, dialogue.aliases)
    turns = [
        Turn(turn.speaker, text, turn.start_ms, turn.end_ms)
        for turn in dialogue.turns
        if any(map(str.isalnum, text := remove_remarks(turn.text)))
    ]
    notes = dialogue.notes
    if not (is_timed := _check_times(turns)):
        if any(turn.start_ms is not None for turn in turns):
            notes = [*notes, ("Some turns have no times, so no time is used.", "Align every turn.")]
        turns = [Turn(turn.speaker, turn.text) for turn in turns]
    # Of two speakers, the one who is not the participant is the examiner.
    if len(speakers) == 2 and not (is_timed and _are_simultaneous(turns)):
        roles = {speaker: role or "examiner" for speaker, role in roles.items()}
    if omitted := [speaker for speaker, role in roles.items() if role is None]:
        message = f"These speakers have no role, and are omitted: {format_truncated_list(omitted)}."
        notes = [*notes, (message, "If one is the participant or the examiner, rename it so.")]
    turn_roles = [roles[turn.speaker] for turn in turns]

    def build_utterances(role: str) -> tuple[Utterance, ...]:
        indices = [index for index, turn_role in enumerate(turn_roles) if turn_role == role]
        if is_timed:
            sentences = _join_sentences(turns, indices)
        else:
            sentences = (s for index in indices for s in _split_sentences(turns[index]))
        return tuple(map(_create_utterance, sentences))

    names = (name for s in speakers if s for name in (s, *dialogue.aliases.get(s, [])))
    return Transcript(
        build_utterances("participant"),
        build_utterances("examiner"),
        has_other_speakers=any(role != "participant" for role in turn_roles),
        speakers=tuple(dict.fromkeys(names)),
        notes=tuple(notes),
    )


def is_terminated(text: str) -> bool:
    """Return whether `text` ends with a sentence terminator."""
    return SENTENCE_END.sub("\n", text + " ").rstrip(" ").endswith("\n")


def _check_times(turns: list[Turn]) -> bool:
    """Return whether every turn has both times. Raises CorpusFileError if they are reversed."""
    for turn in turns:
        if turn.start_ms is None or turn.end_ms is None:
            return False
        if turn.end_ms < turn.start_ms:
            raise CorpusFileError(
                f"A turn ends at {turn.end_ms / 1000} s, before its start at "
                f"{turn.start_ms / 1000} s.",
                "Correct its times.",
            )
    return True


def _get_span(turn: Turn) -> tuple[int, int]:
    return turn.start_ms or 0, turn.end_ms or 0


def _are_simultaneous(turns: list[Turn]) -> bool:
    """Return whether the turns mostly overlap, as a tier and its translation do."""
    total_ms = overlap_ms = latest_end = 0
    for start, end in sorted(map(_get_span, turns)):
        total_ms += end - start
        overlap_ms += max(0, min(end, latest_end) - start)
        latest_end = max(latest_end, end)
    return overlap_ms > total_ms / 3


def _split_sentences(turn: Turn) -> list[Turn]:
    """Return the sentences of `turn`, which share its time in proportion to their length."""
    parts = SENTENCE_END.sub("\\1\n", turn.text).split("\n")
    texts = [part for part in parts if any(map(str.isalnum, part))]
    if turn.start_ms is None:
        return [Turn(turn.speaker, text) for text in texts]
    start, end = _get_span(turn)
    offsets = [0]
    for text in texts:
        offsets.append(offsets[-1] + len(text.strip()))
    times = [start + (end - start) * offset // offsets[-1] for offset in offsets]
    return [Turn(turn.speaker, t, *span) for t, span in zip(texts, pairwise(times), strict=True)]


def _join_sentences(turns: list[Turn], indices: list[int]) -> Iterator[Turn]:
    """Yield the sentences of the turns at `indices`. A sentence may extend over several turns."""
    max_gap_ms = _get_max_gap_ms([turns[index].text for index in indices])
    groups: list[list[Turn]] = []
    for previous_index, index in pairwise([-1, *indices]):
        sentences = _split_sentences(turns[index])
        if groups and max_gap_ms and not is_terminated(groups[-1][-1].text):
            gap = range(_get_span(groups[-1][-1])[1], _get_span(turns[index])[0])
            others = turns[previous_index + 1 : index]
            is_interrupted = any(_get_span(other)[0] in gap for other in others)
            if len(gap) <= max_gap_ms and not is_interrupted:
                groups[-1].append(sentences.pop(0))
        groups += [[sentence] for sentence in sentences]
    for group in groups:
        starts, ends = zip(*map(_get_span, group), strict=True)
        yield Turn("", join_texts([part.text for part in group]), min(starts), max(ends))


def _get_max_gap_ms(texts: list[str]) -> int:
    """Return the longest gap within an utterance, or 0 if each turn ends one."""
    terminated_count = sum(SENTENCE_END.search(text + " ") is not None for text in texts)
    # A text without spaces may be a whole Japanese or Chinese sentence.
    word_count = sum(len(t.split()) == 1 and (len(t) < 5 or max(t) < "\u0e00") for t in texts)
    if word_count >= MIN_SINGLE_WORD_SHARE * len(texts):
        return MAX_SENTENCE_GAP_MS if terminated_count else MAX_WORD_GAP_MS
    return MAX_SENTENCE_GAP_MS if terminated_count >= MIN_TERMINATED_SHARE * len(texts) else 0


def _create_utterance(sentence: Turn) -> Utterance:
    verbatim = " ".join(sentence.text.split())
    if not verbatim.isascii():
        verbatim = normalize_apostrophes(unicodedata.normalize("NFC", verbatim))
    clean = " ".join(PAUSE_MARK.sub(" ", verbatim).split()) if "(." in verbatim else verbatim
    return Utterance(verbatim, clean, sentence.start_ms, sentence.end_ms)
