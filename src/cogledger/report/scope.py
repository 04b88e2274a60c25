"""One target's results on one set of speakers. Most of the report's blocks describe one scope."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from cogledger.catalog.families.control import CONTROL
from cogledger.catalog.families.ensemble import PRIMARY_RUNS
from cogledger.catalog.selection import is_reference_control
from cogledger.catalog.specs import format_target_key
from cogledger.core.english import join_words
from cogledger.evaluation.headline import Headline
from cogledger.evaluation.targets import Target
from cogledger.report.blocks import METRIC_LABELS, Chart, Row, Table, get_estimate
from cogledger.report.data import ReportData
from cogledger.report.privacy import WITHHELD
from cogledger.results.record import HEADLINE_METRICS, RunRecord
from cogledger.results.sets import EvaluationSet
from cogledger.results.types import Metrics, Verdict


@dataclass(frozen=True)
class Scope:
    """`runs` have a labeled prediction in `set`, and are ordered by cross-validation."""

    data: ReportData
    target: Target
    set: EvaluationSet
    runs: list[RunRecord]

    @property
    def metric(self) -> str:
        return HEADLINE_METRICS[self.target.name]

    @property
    def target_title(self) -> str:
        """A noun such as "score" or "label (mci)"."""
        contrast = self.target.contrast
        return f"{self.target.name} ({contrast})" if contrast else self.target.name

    @property
    def positive_title(self) -> str:
        """The classes that count as positive, as in "AD or MCI"."""
        return join_words(list(self.target.classes)[1:], "or")

    @cached_property
    def estimates(self) -> dict[str, Headline]:
        """By run. Empty if the set lacks a class."""
        estimates = self.data.estimates.get(self.set, {})
        return {run.name: estimates[run.name] for run in self.runs if run.name in estimates}

    @property
    def controls(self) -> list[RunRecord]:
        """The runs that a method must beat."""
        return [run for run in self.runs if is_reference_control(run.name)]

    @property
    def control_names(self) -> list[str]:
        return [run.name for run in self.controls]

    @property
    def methods(self) -> list[RunRecord]:
        """The runs outside the control family."""
        return [run for run in self.runs if run.family != CONTROL.name]

    @property
    def strongest_control(self) -> RunRecord | None:
        """The control with the best result on this set."""
        return max(
            (run for run in self.controls if run.name in self.estimates),
            key=lambda r: self.estimates[r.name].sign * self.estimates[r.name].value,
            default=None,
        )

    @property
    def primary_run(self) -> RunRecord | None:
        """The ensemble, which is named in advance."""
        return self.find_run(PRIMARY_RUNS[self.target.name])

    @property
    def lead_run(self) -> RunRecord:
        """The primary run, else the best method in cross-validation, else the best control."""
        return self.primary_run or (self.methods or self.controls or self.runs)[0]

    @cached_property
    def featured_runs(self) -> list[RunRecord]:
        """The lead run, each other family's best in cross-validation, and the strongest control."""
        by_family = {self.lead_run.family: self.lead_run}
        for run in filter(None, [*self.methods, self.strongest_control]):
            by_family.setdefault(run.family, run)
        return list(by_family.values())

    @cached_property
    def is_withheld(self) -> bool:
        """Whether an export omits the results, because the set or one of its classes is small."""
        if self.target.classes and self.set.kind != "cv":
            return self.has_withheld_class
        return self.data.should_withhold(self.get_predictions(self.runs[0])["speaker"].nunique())

    @property
    def has_withheld_class(self) -> bool:
        """Whether an export omits the results by class."""
        rows = self.get_predictions(self.runs[0])
        return self.data.should_withhold(*rows.groupby("truth")["speaker"].nunique())

    def find_run(self, name: str) -> RunRecord | None:
        """Return the run that has `name` in this scope's contrast, if it is among `runs`."""
        name = format_target_key(name, self.target.contrast)
        return next((run for run in self.runs if run.name == name), None)

    def get_metrics(self, run: RunRecord) -> Metrics:
        return self.set.get_metrics(run.to_metrics())

    def get_verdict(self, run: RunRecord) -> Verdict | None:
        return self.set.get_verdict(self.data.verdicts.get(run.name))

    def get_predictions(self, run: RunRecord) -> pd.DataFrame:
        """Return the run's predictions of this set's labeled visits."""
        return self.data.predictions[run.name][self.set].dropna(subset="truth")

    def build_metric_cells(self, run: RunRecord, *names: str) -> Row:
        """Return a table's row with the run's name, and each metric with its interval."""
        metrics = self.get_metrics(run)
        cells = {
            METRIC_LABELS[n]: WITHHELD if self.is_withheld else get_estimate(metrics, n)
            for n in names
        }
        return {"Run": run.name, **cells}

    def create_chart(
        self,
        name: str,
        title: str,
        caption: str,
        draw: Callable[[Figure], None],
        size: tuple[float, float],
    ) -> Chart:
        """Return a chart whose name, image and caption identify this scope."""
        contrast = self.target.contrast
        source = f"{self.set.title}, contrast {contrast}" if contrast else self.set.title
        return Chart(self._format_name(name), title, caption, draw, size, source)

    def create_table(self, name: str, title: str, caption: str, rows: list[Row]) -> Table:
        """Return a table whose name and title identify this scope. Controls' rows are shaded."""
        contrast = f" ({self.target.contrast})" if self.target.contrast else ""
        title = f"{title}{contrast}, {self.set.location}"
        return Table(self._format_name(name), title, caption, rows, self.control_names)

    def _format_name(self, name: str) -> str:
        return format_target_key("-".join(filter(None, [name, self.set.key])), self.target.contrast)


def iterate_scopes(data: ReportData) -> Iterator[Scope]:
    """Yield each scope with results: by target, and then by set, cross-validation first."""
    for key, target in data.targets.items():
        for evaluation_set in data.sets:
            runs = [
                run
                for run in data.runs.values()
                if run.target_key == key
                and HEADLINE_METRICS[run.target] in evaluation_set.get_metrics(run.to_metrics())
            ]
            if runs:
                yield Scope(data, target, evaluation_set, runs)
