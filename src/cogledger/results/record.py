"""The record of one run, which run.json stores."""

from dataclasses import dataclass, field
from typing import cast

from cogledger.catalog.specs import TargetName, Variant, format_target_key, get_contrast
from cogledger.core.files import JsonValue, encode_json
from cogledger.core.fingerprint import CodeFingerprint
from cogledger.core.hashing import hash_values
from cogledger.core.store import FORMAT
from cogledger.results.types import (
    Metrics,
    RunMetrics,
    RunOverview,
    RunReference,
    RunStatus,
    RunSummary,
    Verdict,
)

HEADLINE_METRICS: dict[TargetName, str] = {"label": "auc", "score": "rmse"}


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    """A run. `status` and `against_control` change with other runs, so run.json omits them.

    Attributes:
        params: Flat, and named alike in every run, so that MLflow can show runs side by side.
        data: A hash of each kind of value that the run read.
        cohort: Numbers of speakers and visits.
        external: The metrics on each external corpus.
        unscored: The reason for each external corpus without metrics.
        selected: The share of folds that chose each feature, if the method selects features.
        files: The hash of each other file in the run's directory.
    """

    format: int = FORMAT
    id: str = ""
    name: str
    target: TargetName
    synthetic: bool
    params: dict[str, JsonValue]
    data: dict[str, str]
    code: CodeFingerprint
    cohort: dict[str, int]
    metrics: Metrics
    external: dict[str, Metrics] = field(default_factory=dict)
    unscored: dict[str, str] = field(default_factory=dict)
    selected: dict[str, float] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    status: RunStatus = "current"
    against_control: Verdict | None = None

    @property
    def family(self) -> str:
        return self.name.partition("/")[0]

    @property
    def target_key(self) -> str:
        """The target with its contrast, as in "label@mci". Runs with one key share their folds."""
        return format_target_key(self.target, get_contrast(self.name))

    @property
    def classes(self) -> list[str]:
        """The class names, the reference class first. Empty for a score run."""
        return cast(list[str], self.params.get("target.classes") or [])

    @property
    def minority_below(self) -> float | None:
        return cast(float | None, self.params.get("target.minority_below"))

    @property
    def variant(self) -> Variant:
        """The run's declaration as it ran. Its `inputs` include those used in training alone."""
        settings = {
            key.removeprefix("method."): value
            for key, value in self.params.items()
            if key.startswith("method.") and key != "method.seeds"
        }
        inputs = cast(list[str], self.params["inputs"])
        return Variant(self.name, self.target, str(self.params["method"]), inputs, settings)

    @property
    def headline(self) -> str:
        return format_headline(self.target, self.metrics)

    def compute_id(self) -> str:
        """Return a hash of the run's own settings and code, and of the values that it read."""
        identity = [self.name, self.target, self.synthetic, self.params, self.data, self.code]
        return hash_values(identity)[:12]

    def to_json(self) -> bytes:
        """Return the contents of run.json."""
        transient = ("status", "against_control")
        return encode_json({k: v for k, v in self.to_summary().items() if k not in transient})

    def to_summary(self) -> RunSummary:
        fields = {k: v for k, v in vars(self).items() if v or k not in ("selected", "unscored")}
        return cast(RunSummary, fields)

    def to_reference(self) -> RunReference:
        return {"id": self.id, "name": self.name, "status": self.status}

    def to_metrics(self) -> RunMetrics:
        return {
            **self.to_reference(),
            "target": self.target,
            "synthetic": self.synthetic,
            "metrics": self.metrics,
            "external": self.external,
        }

    def to_overview(self) -> RunOverview:
        return {**self.to_metrics(), "cohort": self.cohort, "against_control": self.against_control}


def has_mixed_snapshots(params: dict[str, JsonValue]) -> bool:
    """Return whether more than one model snapshot annotated the run with these `params`."""
    snapshots = params.get("annotate.snapshots")
    return isinstance(snapshots, list) and len(snapshots) > 1


def format_headline(target: TargetName, metrics: Metrics) -> str:
    """Return the target's headline metric, as in "AUC 0.912 [0.80, 0.97]"."""
    name = HEADLINE_METRICS[target]
    return f"{name.upper()} {format_metric(metrics, name)}"


def format_metric(metrics: Metrics, name: str) -> str:
    """Return the metric with its interval, or "-" if it has no value."""
    value, low, high = (metrics.get(name + suffix) for suffix in ("", "_low", "_high"))
    if value is None:
        return "-"
    # A count is fractional if it is a mean over repeats or visits.
    if name.endswith(("_positives", "_negatives")):
        return f"{round(value, 1):g}"
    return f"{value:.3f}" if low is None else f"{value:.3f} [{low:.2f}, {high:.2f}]"
