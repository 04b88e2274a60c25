"""The clinical tables of a label: each class's AUC, screening rates and calibration."""

from collections.abc import Iterator

from cogledger.evaluation.metrics import format_class_auc_name
from cogledger.report.blocks import MeanCount, Row, Table, get_estimate
from cogledger.report.scope import Scope

COUNT_LABELS = {
    "true_positives": "TP",
    "false_negatives": "FN",
    "false_positives": "FP",
    "true_negatives": "TN",
}


def build_clinical_tables(scope: Scope) -> Iterator[Table]:
    """Yield the tables, unless the target is a score or a class must be withheld."""
    if not scope.target.classes or scope.has_withheld_class:
        return
    tables = (
        _build_class_table(scope),
        _build_screening_table(scope),
        _build_calibration_table(scope),
    )
    yield from (table for table in tables if len(table.columns) > 1)


def describe_threshold(scope: Scope) -> str:
    """Return a sentence on how the predicted class was decided."""
    for name, rate in (scope.target.operating_point or {}).items():
        return f"Each threshold was set on training speakers, for a {name} of {rate:g}."
    text = "The threshold weights the classes equally"
    has_custom_run = any(run.family == "custom" for run in scope.runs)
    return f"{text}, but a custom run keeps its estimator's." if has_custom_run else f"{text}."


def _build_class_table(scope: Scope) -> Table:
    reference, *others = scope.target.classes
    rows: list[Row] = [
        {
            "Run": run.name,
            **{
                f"{name} against {reference}": get_estimate(
                    scope.get_metrics(run), format_class_auc_name(name)
                )
                for name in others
            },
        }
        for run in scope.runs
    ]
    caption = (
        f"The AUC among the speakers of that class and of {reference}, with its 95% interval. A "
        "mean over all classes can hide one that is hard to detect."
    )
    return scope.create_table("auc-by-class", "AUC of each class", caption, rows)


def _build_screening_table(scope: Scope) -> Table:
    rows = []
    for run in scope.runs:
        metrics = scope.get_metrics(run)
        counts = {
            label: MeanCount(metrics[name] or 0)
            for name, label in COUNT_LABELS.items()
            if name in metrics
        }
        rows.append(
            scope.build_metric_cells(run, "sensitivity", "specificity", "ppv", "npv") | counts
        )
    caption = (
        f"Positive is {scope.positive_title}. {describe_threshold(scope)} The predictive values "
        "(PPV, NPV) hold only at these speakers' prevalence. True and false positives and "
        "negatives are counts of speakers, averaged over their visits and any repeats. Brackets "
        "are 95% intervals."
    )
    return scope.create_table("screening", "Sensitivity and specificity", caption, rows)


def _build_calibration_table(scope: Scope) -> Table:
    names = "brier", "calibration_slope", "calibration_intercept"
    caption = (
        f"The slope and the intercept are for the probability of {scope.positive_title}. A slope "
        "below 1 means that it is too extreme, and an intercept below 0 that it is too high. "
        "There is no slope if it is constant, or separates the classes completely. A lower Brier "
        "score is better. Brackets are 95% intervals."
    )
    rows = [scope.build_metric_cells(run, *names) for run in scope.runs]
    return scope.create_table("calibration-metrics", "Calibration", caption, rows)
