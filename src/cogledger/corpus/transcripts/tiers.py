"""Selecting the tiers that hold speech, in TextGrid and ELAN files and their exports."""

import re
from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.transcripts.roles import normalize_name
from cogledger.corpus.transcripts.turns import Dialogue, Turn, sort_turns

# The words of a tier's name that state its content. The other words name the speaker.
CONTENT_PATTERNS = {
    "annotation": r"phon(?:e|eme|etic)?s?|fon(?:e|ema)s?|pho|mau|kan|mas|ipa|syll(?:able)?s?"
    r"|comments?|coment[aá]rios?|commentaires?|kommentare?|notes?|notas?|remarks?|translations?"
    r"|tradu(?:ção|cción|ction)|übersetzung|ft|gloss(?:es)?|gls|pos|morph(?:eme)?s?"
    r"|gest(?:ures?|ik|e[ns]?|os?)"
    r"|gaze|noises?|events?|silences?|pauses?|tasks?|diagnosis|group|metadata|tones?|errors?",
    "speakers": "speakers|spk|speaker(?= *$)",
    "utterances": r"utterances?|utts?|sentences?|phrases?|text|txt|tx|transcri\w+|speech|ortho\w*"
    "|trn|turns?|ipus?|default",
    "words": "words?|ort|tokens?|palavras?|palabras?|mots?|wörter",
}
CONTENT_WORDS = {
    content: re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", re.I)
    for content, pattern in CONTENT_PATTERNS.items()
}
SILENCE_LABELS = {"sil", "sp", "spn", "silent", "sounding", "<p:>", "<p>", "<eps>"}


class Tier(NamedTuple):
    """A sequence of annotations. The turns' `speaker` is empty."""

    name: str
    turns: list[Turn]
    participant: str = ""  # ELAN's PARTICIPANT attribute
    is_dependent: bool = False


def get_content(name: str) -> str | None:
    """Return the key in `CONTENT_PATTERNS` that a tier's name states, or None."""
    return next((key for key, pattern in CONTENT_WORDS.items() if pattern.search(name)), None)


def merge_tiers(tiers: list[Tier], participant: str | None) -> Dialogue:
    """Return the turns of the speech tiers. A tier that `participant` names is always speech.

    Raises:
        CorpusFileError: The file has annotations, but no tier of speech.
    """
    tiers = [
        tier._replace(turns=[t for t in tier.turns if t.text.strip() not in {"", *SILENCE_LABELS}])
        for tier in tiers
    ]
    is_empty = not any(tier.turns for tier in tiers)
    selected = _select_speech_tiers(tiers, participant)
    if not any(tier.turns for tier in selected) and not is_empty:
        raise CorpusFileError(
            "No tier holds a transcription: "
            f"{format_truncated_list(tier.name for tier in tiers if tier.turns)}.",
            "If one does, set corpus.participant to its name.",
        )
    dialogue = Dialogue([])
    selected_names = {tier.name for tier in selected}
    if ignored := [tier.name for tier in tiers if tier.turns and tier.name not in selected_names]:
        message = f"These tiers are not read as speech: {format_truncated_list(ignored)}."
        dialogue.notes.append((message, "To read one, set corpus.participant to its name."))

    speaker_tiers = [tier for tier in tiers if get_content(tier.name) == "speakers" and tier.turns]
    if len(selected) == 1 and speaker_tiers and speaker_tiers[0].name not in selected_names:
        dialogue.turns = _label_turns(selected[0].turns, sort_turns(speaker_tiers[0].turns))
        return dialogue
    for tier in selected:
        names = [name for name in (_get_speaker(tier.name), tier.participant) if name]
        is_named = names or len(selected) > 1 or _has_name(tier, participant)
        speaker = (tier.name or "unnamed") if is_named else ""
        dialogue.aliases[speaker] = names
        dialogue.turns += [turn._replace(speaker=speaker) for turn in tier.turns]
        if not tier.turns and _has_name(tier, participant):
            dialogue.turns.append(Turn(speaker, "..."))  # The participant is present, but silent.
    dialogue.turns = sort_turns(dialogue.turns)
    return dialogue


def _has_name(tier: Tier, participant: str | None) -> bool:
    return participant is not None and normalize_name(tier.name) == normalize_name(participant)


def _get_speaker(name: str) -> str:
    """Return `A` for the tier names `A - words` and `tx@A`, and "" for `words`."""
    for content in ("utterances", "words"):
        name = CONTENT_WORDS[content].sub("", name)
    return name.strip(" _@.:-()")


def _select_speech_tiers(tiers: list[Tier], participant: str | None) -> list[Tier]:
    """Return each speaker's tiers of utterances or, failing that, of words."""
    tiers_by_speaker = defaultdict(list)
    has_utterances = any(get_content(tier.name) in ("utterances", "words") for tier in tiers)
    for tier in tiers:
        content = get_content(tier.name)
        # A tier named "speaker" holds names if another one holds the text.
        is_speech = content != "annotation" and not (content == "speakers" and has_utterances)
        if _has_name(tier, participant) or (is_speech and tier.turns and not tier.is_dependent):
            tiers_by_speaker[tier.participant or _get_speaker(tier.name)].append(tier)
    selected = []
    for candidates in tiers_by_speaker.values():
        selected += (
            [tier for tier in candidates if _has_name(tier, participant)]
            or [tier for tier in candidates if get_content(tier.name) == "utterances"][:1]
            or [tier for tier in candidates if get_content(tier.name) != "words"]
            or candidates[:1]
        )
    return selected


def _label_turns(turns: list[Turn], labels: list[Turn]) -> list[Turn]:
    """Return `turns`, each with the last of the sorted `labels` that starts before its middle."""
    starts = [label.start_ms or 0 for label in labels]
    middles = [((turn.start_ms or 0) + (turn.end_ms or 0)) / 2 for turn in turns]
    return [
        turn._replace(speaker=labels[max(0, bisect_right(starts, middle) - 1)].text.strip())
        for turn, middle in zip(turns, middles, strict=True)
    ]
