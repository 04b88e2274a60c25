"""Assigning the roles `participant`, `examiner` and `other` to the speakers of a file."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import groupby

from cogledger.core.errors import format_truncated_list
from cogledger.corpus.files import CorpusFileError

ROLE_PATTERNS = {
    "participant": "pat|par|pt|patient|participant|subject|interviewee|respondent|(?-i:P)"
    "|pa[cz]iente|part[ie]cipante|sujeito|entrevistad[oa]|patient(?:e|in)|proband(?:in)?"
    "|teilnehmer(?:in)?|befragter?|patiënt|deelnemer|пациентка|пациент|участник|испытуемый"
    "|患者|参加者|被験者|対象者|受试者|受試者|被试|受访者|受訪者|환자|참가자|참여자",
    "examiner": "oth|inv|exa|int|examiner|interviewer(?:in)?|investigator|researcher|experimenter"
    "|clinician|therapist|tester|(?-i:I)|(?:entrevist|examin|pesquis|investig|avali|evalu)adora?"
    "|(?:untersuch|versuchsleit|prüf)er(?:in)?|(?:examina|enquê|expérimenta)t(?:eur|rice)"
    "|(?:esamina|intervista)t(?:ore|rice)|onderzoeker|интервьюер|исследователь"
    "|検査者|面接者|質問者|主试|主試|访谈者|訪談者|검사자|면접자",
    "other": r"(?:\w{1,20}['’]s )?(?:caregiver|carer|spouse|wife|husband|companion|informant)"
    "|cuidadora?|acompanhante|介護者",
}
SPEAKER_NUMBER = r"[ _#-]{0,2}\d{1,6}"
ROLE_NAME = rf"(?:{'|'.join(ROLE_PATTERNS.values())})(?:{SPEAKER_NUMBER})?"
ROLE_GROUPS = "|".join(f"(?P<{role}>{pattern})" for role, pattern in ROLE_PATTERNS.items())
# A parenthesis after the name, as in "Participant (P07)", does not change the role.
ROLE = re.compile(rf"(?:{ROLE_GROUPS})(?:{SPEAKER_NUMBER})?(?: ?\([^()]{{1,30}}\))?", re.I)
PARENTHESIS = re.compile(r" ?\([^()]*\)")
SPEAKER_WORD = (
    "speaker|spk|sprecher(?:in)?|falante|orador|locutor|hablante|locuteur|intervenant"
    "|parlante|oratore|spreker|talare|taler|puhuja|mówca|mluvčí|konuşmacı|говорящий|спикер"
    "|докладчик|ομιλητής|المتحدث|דובר|वक्ता|話者|スピーカー|说话人|說話人|发言人|화자|발표자|참석자"
)
# What diarizers and transcription services call a speaker whose name they do not know.
NUMBERED_SPEAKER = rf"(?i:{SPEAKER_WORD})[ _#-]{{0,2}}(?:\d{{1,6}}|[A-Z?])"
PARTICIPANT_REMEDY = (
    "Set corpus.participant to the participant's name in the file, or give that name in a "
    "`participant` column of the label table."
)


@lru_cache(maxsize=4096)
def get_role(name: str) -> str | None:
    """Return "participant", "examiner" or "other", or None if `name` is not a role name."""
    match = ROLE.fullmatch(unicodedata.normalize("NFKC", name))
    return match.lastgroup if match else None


@lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    """Return `name` without differences of case, width, spacing and enclosing punctuation."""
    name = unicodedata.normalize("NFKC", name).casefold().replace("’", "'")
    return " ".join(name.strip(" :*[]【】").split())


def matches_name(speaker: str, name: str | None) -> bool:
    """Return whether `name` is `speaker`, with or without a parenthesis such as `(she/her)`."""
    if not (speaker and name):
        return False
    full_name = normalize_name(speaker)
    return normalize_name(name) in (full_name, PARENTHESIS.sub("", full_name))


@lru_cache(maxsize=4096)
def is_known_name(name: str, participant: str | None) -> bool:
    """Return whether `name` is `participant`, a numbered speaker, or one of the two main roles."""
    is_role = len(name) > 1 and get_role(name) in ("participant", "examiner")
    return bool(is_role or re.fullmatch(NUMBERED_SPEAKER, name) or matches_name(name, participant))


def is_alternating(names: Sequence[str]) -> bool:
    """Return whether a name recurs after a different one, as speakers do in a dialogue."""
    return sum(1 for _ in groupby(names)) > len(set(names))


def assign_roles(
    speakers: Collection[str], participant: str | None, aliases: Mapping[str, list[str]]
) -> dict[str, str | None]:
    """Return each speaker's role, or None for one who is not the participant and has no role name.

    Args:
        speakers: The file's speakers. The empty name is the participant.
        participant: The participant's name. If the file lacks it, the role names decide.
        aliases: Further names of each speaker.

    Raises:
        CorpusFileError: Not exactly one speaker can be the participant.
    """
    names = {speaker: [speaker, *aliases.get(speaker, [])] for speaker in speakers if speaker}
    roles = {speaker: next(filter(None, map(get_role, names[speaker])), None) for speaker in names}
    if matches := _find_named_speakers(names, participant):
        roles = {speaker: "other" if r == "participant" else r for speaker, r in roles.items()}
        return roles | dict.fromkeys([*matches, ""], "participant")

    candidates = [speaker for speaker, role in roles.items() if role == "participant"]
    numbers = {int(digits) for name in candidates for digits in re.findall(r"\d{1,9}", name)}
    # Tiers with one PARTICIPANT attribute may hold speech and, for example, gestures.
    if len(numbers) > 1 or (len(candidates) > 1 and not all(map(get_role, candidates))):
        raise _create_ambiguity_error(candidates)
    unnamed = [speaker for speaker, role in roles.items() if role is None]
    if unnamed and not candidates:
        if len(speakers) > 1 or participant:
            raise create_unknown_role_error(
                format_truncated_list(f"`{speaker}`" for speaker in unnamed), participant
            )
        roles[unnamed[0]] = "participant"
    return roles | {"": "participant"}


def create_unknown_role_error(speakers: str, participant: str | None) -> CorpusFileError:
    """Return the error for the formatted `speakers`, none of whom is `participant`."""
    mismatch = f", and no speaker is `{participant}`" if participant else ""
    return CorpusFileError(
        f"The speaker role is unknown for {speakers}{mismatch}.", PARTICIPANT_REMEDY
    )


def _find_named_speakers(names: dict[str, list[str]], participant: str | None) -> list[str]:
    """Return the spellings of the speaker that `participant` names, preferring an exact match."""
    if not participant:
        return []
    exact = [speaker for speaker in names if normalize_name(speaker) == normalize_name(participant)]
    matches = [s for s in names if any(matches_name(name, participant) for name in names[s])]
    if not exact and len({normalize_name(speaker) for speaker in matches}) > 1:
        raise _create_ambiguity_error(matches)
    return exact or matches


def _create_ambiguity_error(speakers: list[str]) -> CorpusFileError:
    return CorpusFileError(
        f"The participant is ambiguous: {format_truncated_list(speakers)}.",
        "Set corpus.participant to the one that holds the participant's speech, or give that "
        "name in a `participant` column of the label table.",
    )
