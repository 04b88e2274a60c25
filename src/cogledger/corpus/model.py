"""The records that every corpus layout is parsed into, and their JSON form."""

from dataclasses import dataclass, field
from typing import Literal, TypedDict

# A corpus that contains this file is synthetic, and every output is labeled accordingly.
SYNTHETIC_MARKER = "SYNTHETIC.md"

Scale = Literal["mmse", "moca", "hds", "score"]
Severity = Literal["error", "bias", "note"]


@dataclass(frozen=True)
class Utterance:
    """One utterance in both text views, with its timestamps if the transcript has them."""

    verbatim: str
    clean: str
    start_ms: int | None = None
    end_ms: int | None = None


@dataclass(frozen=True)
class Transcript:
    """A parsed transcript. `utterances` are the participant's."""

    utterances: tuple[Utterance, ...] = ()
    examiner: tuple[Utterance, ...] = ()
    language: str | None = None
    header: dict[str, str] = field(default_factory=dict)  # fields of the participant's @ID
    has_other_speakers: bool = False
    is_excerpt: bool = False  # whether the participant speaks outside the selected gem too
    implicit_gem: str | None = None  # the file's only gem, if corpus.gem is not set
    speakers: tuple[str, ...] = ()  # the codes, tags or tiers that `participant` may name
    notes: tuple[tuple[str, str], ...] = ()  # (message, remedy) pairs


class AudioInfo(TypedDict, total=False):
    """The fields of `Recording` that its audio file defines."""

    duration_s: float
    sample_rate: int
    codec: str
    channel: str


@dataclass(frozen=True)
class Recording:
    """A transcript, an audio file or both, with their metadata.

    `transcript` and `audio` are POSIX paths relative to the corpus directory.
    """

    recording: str
    speaker: str
    visit: str
    label: str | None = None
    score: float | None = None
    age: float | None = None
    sex: Literal["female", "male"] | None = None
    education: float | None = None
    site: str | None = None
    split: Literal["train", "test"] | None = None
    language: str | None = None
    written: str | None = None
    transcript: str | None = None
    audio: str | None = None
    duration_s: float | None = None
    sample_rate: int | None = None
    codec: str | None = None
    # The participant's own channel or track, as in `channel 2`, if `participant` names one.
    channel: str | None = None
    # The cells of the columns that `corpus.confounders` names. A missing one has no key.
    confounders: dict[str, str] = field(default_factory=dict, hash=False)
    utterances: tuple[Utterance, ...] = ()
    examiner: tuple[Utterance, ...] = ()
    is_excerpt: bool = False
    # (start_ms, end_ms) intervals from an RTTM file or a segment table. They replace the
    # transcript's time marks.
    segments: tuple[tuple[int, int], ...] = ()
    examiner_segments: tuple[tuple[int, int], ...] = ()

    @property
    def file(self) -> str:
        """The path that identifies the recording in messages."""
        return self.transcript or self.audio or self.recording


@dataclass(frozen=True)
class Exclusion:
    """A file that is not used, and the reason."""

    file: str
    reason: str


@dataclass(frozen=True)
class Problem:
    """A diagnostic: an `error` is invalid input, a `bias` distorts results, a `note` is advisory.

    `file` is empty if the problem concerns the whole corpus.
    """

    severity: Severity
    file: str
    message: str
    remedy: str


@dataclass
class Corpus:
    """The recordings of a corpus, with the exclusions and problems found while reading it."""

    layout: str
    recordings: list[Recording]
    excluded: list[Exclusion] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    scale: Scale = "score"
    # A built-in layout defines the speech task and the default for `target.classes`.
    task: str | None = None
    classes: list[str | list[str]] | None = None
    synthetic: bool = False
    # Text file -> codec that decoded it. Corpora with equal content are equal in any encoding.
    encodings: dict[str, str] = field(default_factory=dict, compare=False)


class UtteranceSummary(TypedDict):
    """The JSON form of `Utterance`."""

    verbatim: str
    clean: str
    start_ms: int | None
    end_ms: int | None


class RecordingSummary(TypedDict):
    """The JSON form of `Recording`."""

    recording: str
    speaker: str
    visit: str
    label: str | None
    score: float | None
    age: float | None
    sex: Literal["female", "male"] | None
    education: float | None
    site: str | None
    split: Literal["train", "test"] | None
    language: str | None
    written: str | None
    transcript: str | None
    audio: str | None
    duration_s: float | None
    sample_rate: int | None
    codec: str | None
    channel: str | None
    confounders: dict[str, str]
    utterances: list[UtteranceSummary]
    examiner: list[UtteranceSummary]
    is_excerpt: bool
    segments: list[list[int]]
    examiner_segments: list[list[int]]
    timed_share: float | None


class ExclusionSummary(TypedDict):
    """The JSON form of `Exclusion`."""

    file: str
    reason: str


class ProblemSummary(TypedDict):
    """The JSON form of `Problem`."""

    severity: Severity
    file: str
    message: str
    remedy: str


class CorpusSummary(TypedDict):
    """The JSON form of `Corpus`, which `cogledger inspect --json` prints."""

    layout: str
    recordings: list[RecordingSummary]
    excluded: list[ExclusionSummary]
    problems: list[ProblemSummary]
    scale: Scale
    task: str | None
    classes: list[str | list[str]] | None
    synthetic: bool
    encodings: dict[str, str]
