"""The methods text on metrics and tests. An analysis is described only if the report has it."""

from collections.abc import Iterator

from cogledger.catalog.families import FAMILIES
from cogledger.catalog.families.augmentation import AUGMENTATION
from cogledger.catalog.families.control import ALL_CONFOUNDERS, PLUS_SPEECH
from cogledger.core.english import format_count, join_words
from cogledger.evaluation.intervals import CROSS_VALIDATION_INFLATION
from cogledger.evaluation.verdicts import SIGNIFICANCE_LEVEL
from cogledger.report.ablations import build_ablation_table
from cogledger.report.blocks import Chart, Table
from cogledger.report.confounding import iterate_adjusted_aucs
from cogledger.report.data import ReportData
from cogledger.report.decision_curve import build_decision_curve
from cogledger.report.run_facts import format_run_names, list_setting_values
from cogledger.report.sample_size import build_sample_size_blocks
from cogledger.report.scope import iterate_scopes
from cogledger.report.subgroups import build_class_differences_tables, build_subgroup_table
from cogledger.results.sets import CROSS_VALIDATION

PAIRED_TESTS = {
    "label": "AUCs were compared by a two-sided score test, with Newcombe's variance under the "
    "null hypothesis and the correlation between the two runs estimated from the same speakers.",
    "score": "RMSEs were compared by a two-sided t-test, paired by speaker, with the delta method.",
}
SUBGROUP_TESTS = {
    "label": "Cochran's Q for AUCs",
    "score": "the Kruskal-Wallis test for squared errors",
}


def describe_metrics(data: ReportData) -> Iterator[str]:
    """Yield the metrics that the runs recorded, and their intervals."""
    runs = list(data.runs.values())
    names = {name for run in runs for name in run.metrics}
    yield (
        "Metrics weighted speakers equally. In cross-validation they pooled the folds of a repeat, "
        "and were averaged over any repeats."
    )
    if "auc" in names:
        yield "Classifiers were ranked by AUC, with Newcombe's 95% score interval."
    if any(len(run.classes) > 2 for run in runs):
        yield "With more than two classes, that was the mean of each class against the rest."
    if "sensitivity" in names:
        yield (
            "Sensitivity, specificity and predictive values had Wilson's intervals, and the "
            "calibration slope and intercept had Wald intervals."
        )
    if "rmse" in names:
        yield "Regressions were ranked by RMSE, with a 95% t interval on the log scale."
    refitted = [s.title for s in data.sets if s.kind in ("cv", "site")]
    yield (
        f"In {join_words(refitted)}, the standard errors of intervals and of comparisons of these "
        f"metrics were multiplied by {CROSS_VALIDATION_INFLATION}, because each fold fits a "
        "different model."
    )
    if fixed := [s.title for s in data.sets if s.kind in ("test", "external")]:
        yield f"No such factor was applied on {join_words(fixed, 'or')}."


def describe_comparisons(data: ReportData) -> Iterator[str]:
    """Yield the tests between runs, and the corrections for their number."""
    scopes = [scope for scope in iterate_scopes(data) if scope.set == CROSS_VALIDATION]
    if primary_runs := [scope.primary_run for scope in scopes if scope.primary_run]:
        yield f"cogledger names the primary model in advance: {format_run_names(primary_runs)}."
    ablated = [
        name
        for name, family in FAMILIES.items()
        if family.ablation and any(build_ablation_table(data, name, family.ablation))
    ]
    targets = {
        r.target for r in data.runs.values() if r.name in data.verdicts or r.family in ablated
    }
    yield from (text for target, text in PAIRED_TESTS.items() if target in targets)
    if targets:
        yield "No such p-value was allowed below the smallest that an exact test could give."
    if data.verdicts:
        yield from _describe_verdicts(data)
    if ablated:
        tables = "ablation or augmentation" if AUGMENTATION.name in ablated else "ablation"
        yield f"The tests within each {tables} table had Holm's correction."
    if any(len(s.methods) > 1 and s.methods[0] is not s.primary_run for s in scopes):
        yield (
            "The estimate of a run selected as the best in cross-validation was corrected for that "
            "selection: simulated noise split the runs' estimates into two independent copies, of "
            "which one selected a run and the other scored it."
        )
    for count in list_setting_values(data.runs.values(), "evaluation.permutations"):
        runs = [r for r in data.runs.values() if r.params.get("evaluation.permutations") == count]
        yield (
            f"A permutation test of {format_run_names(runs)} repeated the cross-validation on "
            f"{format_count(count, 'permutation')} of the outcome among speakers."
        )


def describe_further_analyses(data: ReportData) -> Iterator[str]:
    """Yield the analyses of confounding, clinical utility, subgroups and sample size."""
    scopes = list(iterate_scopes(data))
    cv_scopes = [scope for scope in scopes if scope.set == CROSS_VALIDATION]
    if any(any(iterate_adjusted_aucs(scope, scope.methods)) for scope in cv_scopes):
        yield (
            "The covariate-adjusted AUC in cross-validation was that of a run's log-odds, minus "
            "the linear effect within the classes of the tabular confounders and of the "
            f"predictions of {ALL_CONFOUNDERS}."
        )
    scopes = [scope for scope in scopes if scope.set.kind != "site"]
    if any(chart for scope in scopes for chart in build_decision_curve(scope)):
        yield "Decision curves gave the net benefit at each threshold probability."
    tables = [(scope, table) for scope in scopes for table in build_subgroup_table(scope)]
    if attributes := dict.fromkeys(str(row["By"]).lower() for _, t in tables for row in t.rows):
        text = f"Subgroup tables scored one run's predictions by {join_words(list(attributes))}"
        targets = {scope.target.name for scope, table in tables if "p, all groups" in table.columns}
        tests = join_words([test for name, test in SUBGROUP_TESTS.items() if name in targets])
        yield f"{text}, and groups were compared by {tests}, uncorrected." if tests else f"{text}."
    if any(build_class_differences_tables(data)):
        yield (
            "Each discourse feature was compared between classes by Welch's t-test, with Holm's "
            "correction. No model used that result."
        )
    blocks = [block for scope in cv_scopes for block in build_sample_size_blocks(scope)]
    if any(isinstance(block, Chart) for block in blocks):
        yield (
            "A learning curve refitted the ensemble on nested subsamples of each fold's training "
            "speakers, in the first repeat."
        )
    if any(isinstance(block, Table) for block in blocks):
        yield (
            "The number of speakers needed for a given interval width was computed afterwards, "
            "from the observed result."
        )


def _describe_verdicts(data: ReportData) -> Iterator[str]:
    if any(PLUS_SPEECH not in name for name in data.verdicts):
        yield (
            "A run was said to beat the controls only if it beat each control of its outcome that "
            "was scored on the same speakers, so it was judged by its least favorable test."
        )
    if any(PLUS_SPEECH in name for name in data.verdicts):
        yield f"A control with speech added had to beat that control, and any {ALL_CONFOUNDERS}."
    yield (
        "These tests against controls were corrected by a one-sided step-down max-T procedure, "
        "which allows for the correlation between runs, over all current runs and outcomes on one "
        "set of speakers. The corrected p-value was raised to the uncorrected two-sided one if "
        f"that was larger, and had to be below {SIGNIFICANCE_LEVEL}. The intervals were not "
        "corrected."
    )
    if superseded_count := len(data.all_runs) - len(data.runs):
        yield (
            f"No correction covers the {format_count(superseded_count, 'superseded run')} in this "
            "copy of the study."
        )
