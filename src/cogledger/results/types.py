"""The results of the public functions. Each is also what the command prints with `--json`."""

from typing import Literal, NotRequired, TypedDict

from cogledger.core.files import JsonValue
from cogledger.core.fingerprint import CodeFingerprint
from cogledger.evaluation.lineage import CallUse, LineageEntry

RunStatus = Literal["current", "superseded"]
Metrics = dict[str, float | None]
TableRow = dict[str, JsonValue]


class PairedTest(TypedDict):
    """The first run's metric minus the second's, with its 95% interval and two-sided p-value."""

    metric: str
    difference: float
    low: float
    high: float
    p: float


class Verdict(PairedTest):
    """Whether a run beats each of `controls`. The figures are against `control`, the hardest.

    `p` is corrected for the number of runs, and `beats` is whether it is below 0.05. `test`,
    `site` and `external` have the verdicts on the other sets of speakers. A verdict that an
    earlier cogledger stored has no `p_uncorrected`, and its `p` is not corrected.
    """

    control: str
    controls: NotRequired[list[str]]
    beats: bool
    p_uncorrected: NotRequired[float]
    test: NotRequired[Verdict]
    site: NotRequired[Verdict]
    external: NotRequired[dict[str, Verdict]]


class LearningCurvePoint(TypedDict):
    """An entry of learning-curve.json: the AUC or RMSE after training on `speakers` per fold."""

    speakers: float
    value: float | None
    low: float | None
    high: float | None


class RunReference(TypedDict):
    """The identity of a run."""

    id: str
    name: str
    status: RunStatus


class RunMetrics(RunReference):
    """A run with its metrics. Each metric has `_low` and `_high`, the ends of its 95% interval.

    `external` has the metrics on each external corpus, with its number of `speakers` and the
    `unlike_share` of its visits that are unlike the training speech.
    """

    target: Literal["label", "score"]
    synthetic: bool
    metrics: Metrics
    external: dict[str, Metrics]


class RunOverview(RunMetrics):
    """A run with its numbers of speakers and its verdict."""

    cohort: dict[str, int]
    against_control: Verdict | None


class RunSummary(RunOverview):
    """All of run.json. `data` and `files` hold hashes, and `selected` shares of folds.

    `unscored` has the reason for each external corpus that the run could not score.
    """

    format: int
    params: dict[str, JsonValue]
    data: dict[str, str]
    code: CodeFingerprint
    selected: NotRequired[dict[str, float]]
    unscored: NotRequired[dict[str, str]]
    files: dict[str, str]


class SkippedRun(TypedDict):
    """A run without a result."""

    name: str
    status: Literal["skipped", "failed"]
    reason: str


class WorkspaceVersions(TypedDict):
    """DVC's hashes, the git commit and the time at which a run was first registered."""

    dvc: dict[str, str]
    git_commit: str | None
    time: str | None


class DataVersions(WorkspaceVersions):
    """`read` has a hash of each kind of value that the run read."""

    read: dict[str, str]


class CallSummary(TypedDict):
    """One LLM request and its reply."""

    id: str
    model: str
    snapshot: str
    host: str
    time: str
    prompt_tokens: int | None
    completion_tokens: int | None
    finish: str
    request: dict[str, JsonValue]
    prompt: str
    reply: str


class AuditedCall(LineageEntry, CallSummary):
    """A call that a run read, with the rejected attempts that preceded it."""

    rejected: list[CallSummary]


class RunAudit(TypedDict):
    """What produced a run. The last four keys appear when a speaker is given."""

    run: RunOverview
    data: DataVersions
    code: CodeFingerprint
    params: dict[str, JsonValue]
    chosen: list[dict[str, JsonValue]]
    selected: dict[str, float]
    calls: list[AuditedCall]
    speaker: NotRequired[str]
    predictions: NotRequired[list[TableRow]]
    features: NotRequired[list[TableRow]]
    sentences: NotRequired[list[TableRow]]


class CallWithSpeakers(CallSummary):
    """A call, with the speakers whose text it contained."""

    speakers: list[str]


class RunUsingCall(RunReference, CallUse):
    """A run that read a call's reply, and the folds in which it did."""

    stage: str
    speaker: str | None


class CallAudit(TypedDict):
    """A call, and every run that read its reply."""

    call: CallWithSpeakers
    runs: list[RunUsingCall]


class SpeakerAudit(TypedDict):
    """All that derives from a speaker. `hosts` counts calls, and `stored` the store's entries."""

    speaker: str
    hosts: dict[str, int]
    calls: list[CallSummary]
    runs: list[RunReference]
    stored: dict[str, int]


class CallOverlap(TypedDict):
    """The number of calls that two runs share, and the ids of the others."""

    shared: int
    only_first: list[str]
    only_second: list[str]


class Comparison(PairedTest):
    """Two runs compared. `data`, `params` and `code` have the pairs of values that differ.

    The test is of cross-validation. `test`, `site` and `external` have those on the other sets of
    speakers on which both runs were scored.
    """

    test: NotRequired[PairedTest]
    site: NotRequired[PairedTest]
    external: dict[str, PairedTest]
    runs: list[RunMetrics]
    data: dict[str, list[JsonValue]]
    params: dict[str, list[JsonValue]]
    code: dict[str, list[JsonValue]]
    feature_agreement: dict[str, float]
    calls: CallOverlap


class Prediction(TypedDict):
    """A class with `probabilities`, or a score with a 95% `interval`.

    The probabilities assume each class's share in `prevalence`, and are `calibrated` unless an
    earlier cogledger fitted the model. `interval` is None if the run had fewer than 19 speakers.
    `unlike_training` is whether the speech lies outside the training corpus.
    `synthetic` is whether the run's corpus was. `apply_model`, which has no run, omits it.
    """

    file: str
    prediction: str | float
    probabilities: NotRequired[dict[str, float]]
    prevalence: NotRequired[dict[str, float]]
    calibrated: NotRequired[bool]
    interval: NotRequired[list[float] | None]
    unlike_training: NotRequired[bool]
    synthetic: NotRequired[bool]
