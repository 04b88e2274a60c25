"""The sets of speakers on which a run is scored."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from cogledger.results.types import Metrics, RunMetrics, Verdict


@dataclass(frozen=True)
class EvaluationSet:
    """`corpus` is the name of an external set."""

    kind: Literal["cv", "test", "site", "external"]
    corpus: str = ""

    @property
    def title(self) -> str:
        """A noun phrase, as in "the official test set"."""
        return {
            "cv": "cross-validation",
            "test": "the official test set",
            "site": "leave-one-site-out validation",
            "external": f"the external corpus {self.corpus}",
        }[self.kind]

    @property
    def location(self) -> str:
        """`title` with its preposition, as in "on the official test set"."""
        return f"{'in' if self.kind in ('cv', 'site') else 'on'} {self.title}"

    @property
    def key(self) -> str:
        """A name for files and tags, as in "external-pitt". Empty for cross-validation."""
        return "" if self.kind == "cv" else "-".join(filter(None, [self.kind, self.corpus]))

    def get_metrics(self, run: RunMetrics) -> Metrics:
        """Return the run's metrics on this set, without a prefix. Empty if it has none."""
        if self.kind == "external":
            return run["external"].get(self.corpus, {})
        if self.kind == "cv":
            return run["metrics"]
        prefix = f"{self.kind}_"
        return {
            k.removeprefix(prefix): v for k, v in run["metrics"].items() if k.startswith(prefix)
        }

    def get_verdict(self, verdict: Verdict | None) -> Verdict | None:
        """Return the part of a run's `verdict` that concerns this set, if there is one."""
        if verdict is None or self.kind == "cv":
            return verdict
        if self.kind == "external":
            return verdict.get("external", {}).get(self.corpus)
        return verdict.get(self.kind)


CROSS_VALIDATION = EvaluationSet("cv")
TEST_SET = EvaluationSet("test")
HELD_OUT_SITES = EvaluationSet("site")


def list_evaluation_sets(runs: Iterable[RunMetrics]) -> list[EvaluationSet]:
    """Return the sets on which any of `runs` was scored, beginning with cross-validation."""
    runs = list(runs)
    names = sorted({name for run in runs for name in run["external"]})
    sets = [
        CROSS_VALIDATION,
        TEST_SET,
        HELD_OUT_SITES,
        *(EvaluationSet("external", n) for n in names),
    ]
    return [s for s in sets if any(s.get_metrics(run) for run in runs)]
