"""What speech adds to the confounders: nested models, and the covariate-adjusted AUC."""

from collections.abc import Iterator

import pandas as pd

from cogledger.catalog.families.control import ALL_CONFOUNDERS, PLUS_SPEECH
from cogledger.catalog.specs import strip_contrast
from cogledger.evaluation.adjusted import compute_adjusted_auc
from cogledger.evaluation.calibration import compute_centered_logits
from cogledger.evaluation.paired import compute_paired_difference
from cogledger.report.blocks import METRIC_LABELS, Estimate, PValue, Row, Table, get_estimate
from cogledger.report.scope import Scope
from cogledger.results.record import RunRecord
from cogledger.results.sets import CROSS_VALIDATION
from cogledger.results.tables import find_run_table


def build_confounding_tables(scope: Scope) -> Iterator[Table]:
    """Yield the nested models' table and the adjusted AUCs', where the study has their controls."""
    if scope.is_withheld:
        return
    if rows := list(_build_nested_rows(scope)):
        caption = (
            f"The {METRIC_LABELS[scope.metric]} of a control, and of the same control with the "
            "speech ensemble added. The ensemble's weight is estimated on the inner folds, and is "
            "0 without evidence. The last two columns are the verdict in the table of runs, so "
            f"speech must add to {ALL_CONFOUNDERS} too."
        )
        yield scope.create_table(f"nested-{scope.target.name}", "What speech adds", caption, rows)
    rows = [{"Run": name, **cells} for name, cells in iterate_adjusted_aucs(scope, scope.methods)]
    if rows:
        caption = (
            "The AUC after subtracting from each run's log-odds the linear effect of the "
            f"confounders and of the predictions of {ALL_CONFOUNDERS}, estimated within the "
            "classes. A run that only detects the confounders has about 0.5. Brackets are 95% "
            "intervals."
        )
        yield scope.create_table("adjusted-auc", "Covariate-adjusted AUC", caption, rows)


def iterate_adjusted_aucs(
    scope: Scope, runs: list[RunRecord]
) -> Iterator[tuple[str, dict[str, Estimate]]]:
    """Yield each run's name and adjusted AUCs by pair of classes, unless it has none."""
    control = scope.find_run(ALL_CONFOUNDERS)
    if (
        not (control and scope.target.classes)
        or scope.set != CROSS_VALIDATION
        or scope.has_withheld_class
    ):
        return
    confounders = find_run_table(scope.data.study, control, "confounders")
    if confounders is None:
        return
    # The control's own predictions add the confounders' curved and joint effects.
    rows = scope.get_predictions(control)
    logits = compute_centered_logits(rows.filter(regex="^p_").to_numpy())[:, 1:]
    means = pd.DataFrame(logits, rows.index).groupby([rows["speaker"], rows["visit"]]).mean()
    confounders = confounders.merge(means.reset_index(), on=["speaker", "visit"])
    reference, *others = scope.target.classes
    for run in runs:
        predictions = scope.get_predictions(run)
        aucs = {
            f"{name} against {reference}": Estimate(*values)
            for name in others
            if (values := compute_adjusted_auc(predictions, confounders, reference, name))
        }
        if aucs:
            yield run.name, aucs


def _build_nested_rows(scope: Scope) -> Iterator[Row]:
    for run in sorted(scope.runs, key=lambda run: run.name):
        if PLUS_SPEECH in run.name and (verdict := scope.get_verdict(run)):
            control = scope.data.runs[run.name.replace(PLUS_SPEECH, "")]
            if control.name not in scope.estimates:
                continue
            test = compute_paired_difference(
                scope.estimates[run.name], scope.estimates[control.name]
            )
            yield {
                "Control": strip_contrast(control.name),
                "Alone": get_estimate(scope.get_metrics(control), scope.metric),
                "With speech": get_estimate(scope.get_metrics(run), scope.metric),
                "Difference": Estimate(test.difference, test.low, test.high, signed=True),
                "p, corrected": PValue(verdict["p"]),
                "Speech adds": "yes" if verdict["beats"] else "not shown",
            }
