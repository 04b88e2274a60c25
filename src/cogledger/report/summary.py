"""The summary: the run named in advance, the best run, and the number of runs tried."""

from collections import defaultdict
from collections.abc import Iterator

from cogledger.catalog.families.control import ALL_CONFOUNDERS, PLUS_SPEECH
from cogledger.catalog.specs import strip_contrast
from cogledger.core.english import format_count, join_words
from cogledger.core.hashing import hash_values
from cogledger.evaluation.metrics import format_class_auc_name
from cogledger.evaluation.verdicts import correct_best_estimate
from cogledger.report.blocks import METRIC_LABELS, Estimate, PValue, format_cell, get_estimate
from cogledger.report.confounding import iterate_adjusted_aucs
from cogledger.report.data import ReportData
from cogledger.report.scope import Scope
from cogledger.results.record import RunRecord
from cogledger.results.sets import CROSS_VALIDATION
from cogledger.results.types import Verdict


def build_summary_paragraphs(data: ReportData, scopes: list[Scope]) -> Iterator[str]:
    """Yield paragraphs for each scope, and one that counts all runs."""
    if not data.runs:
        yield "No run has a result."
    # The other sets follow the lead run directly, so that a failure there is read with its claim.
    for scope in (scope for scope in scopes if scope.set == CROSS_VALIDATION):
        yield " ".join(_describe_lead_run(scope))
        for other in scopes:
            if other.target == scope.target and other is not scope:
                yield " ".join(_describe_other_set(other))
        if text := " ".join([*_describe_best_run(scope), *_describe_confounding(scope)]):
            yield text
    yield _describe_run_counts(data)


def _describe_lead_run(scope: Scope) -> Iterator[str]:
    run, speakers = scope.lead_run, format_count(scope.lead_run.cohort["speakers"], "speaker")
    result = f"{_format_headline(scope, run)} in cross-validation on {speakers}"
    if scope.primary_run:
        yield (
            f"For the {scope.target_title}, the model named in advance is {run.name}. It has "
            f"{result}."
        )
    else:
        yield (
            f"For the {scope.target_title}, the ensemble was not run, so no model was named in "
            "advance."
        )
        if len(scope.methods) > 1:
            yield f"{_describe_selection(scope)} Uncorrected, it has {result}."
        else:
            yield (
                f"The {'only method' if scope.methods else 'best control'}, {run.name}, has "
                f"{result}."
            )
    yield from _describe_classes(scope, run)
    yield from _describe_verdict(scope, run)


def _describe_other_set(scope: Scope) -> Iterator[str]:
    location = scope.set.location[0].upper() + scope.set.location[1:]
    if scope.is_withheld:
        yield f"{location}, the results are withheld, because a group has too few speakers."
        return
    speakers = format_count(scope.get_predictions(scope.lead_run)["speaker"].nunique(), "speaker")
    runs = {run.name: run for run in [scope.lead_run, *scope.methods[:1]]}
    for index, run in enumerate(runs.values()):
        subject = (
            f"The best of these runs in cross-validation, {run.name},"
            if index
            else f"{location} ({speakers}), {run.name}"
        )
        yield f"{subject} has {_format_headline(scope, run)}."
        yield from _describe_classes(scope, run)
        yield from _describe_verdict(scope, run)
    yield from _describe_constant_classifiers(scope)
    if control := scope.strongest_control:
        yield (
            f"The strongest control there, {control.name}, has {_format_headline(scope, control)}."
        )
        if len(verdicts := list(filter(None, map(scope.get_verdict, scope.methods)))) > len(runs):
            beat_count = sum(verdict["beats"] for verdict in verdicts)
            yield f"Methods that beat the controls there: {beat_count} of {len(verdicts)}."
    if (share := scope.get_metrics(scope.lead_run).get("unlike_share")) is not None:
        yield f"Of the visits scored, {share:.0%} are unlike the training speech."


def _describe_constant_classifiers(scope: Scope) -> Iterator[str]:
    """An AUC can stay high while the threshold fails completely."""
    if not scope.target.classes or scope.has_withheld_class:
        return
    names_by_class = defaultdict(list)
    for run in scope.methods:
        if len(classes := set(scope.get_predictions(run)["prediction"])) == 1:
            names_by_class[classes.pop()].append(run.name)
    for name, run_names in names_by_class.items():
        yield f"Every speaker is called {name} by {join_words(run_names)}."


def _describe_classes(scope: Scope, run: RunRecord) -> Iterator[str]:
    metrics = scope.get_metrics(run)
    if "sensitivity" not in metrics or scope.has_withheld_class:
        return
    reference, *others = scope.target.classes
    aucs = {name: get_estimate(metrics, format_class_auc_name(name)) for name in others}
    if texts := [f"{format_cell(auc)} for {name}" for name, auc in aucs.items() if auc]:
        yield f"Against {reference}, its AUC is {join_words(texts)}."
    rates = {name: get_estimate(metrics, name) for name in ("sensitivity", "specificity")}
    flagged, passed = (
        sum(metrics[f"{truth}_{kind}"] or 0 for truth in ("true", "false"))
        for kind in ("positives", "negatives")
    )
    yield (
        f"It calls {flagged:.0f} of the {flagged + passed:.0f} speakers {scope.positive_title}, "
        "with "
        f"{join_words([f'{name} {format_cell(rate)}' for name, rate in rates.items() if rate])}."
    )


def _describe_verdict(scope: Scope, run: RunRecord) -> Iterator[str]:
    if verdict := scope.get_verdict(run):
        count, control = len(verdict["controls"]), verdict["control"]
        outcome = "beats" if verdict["beats"] else "does not beat"
        hardest = f"the hardest of {count}, {control}" if count > 1 else f"the only one, {control}"
        yield f"It {outcome} the controls: against {hardest}, {_format_test(verdict)}."
    elif scope.set == CROSS_VALIDATION and scope.methods:
        yield "No control was run, so no confound is ruled out."


def _describe_best_run(scope: Scope) -> Iterator[str]:
    if scope.primary_run and len(scope.methods) > 1:
        if (best := scope.methods[0]) is scope.primary_run:
            yield (
                f"In cross-validation, {best.name} is also the best of {len(scope.methods)} "
                "methods."
            )
        else:
            yield (
                f"{_describe_selection(scope)} Uncorrected, it has {_format_headline(scope, best)}."
            )
            yield from _describe_verdict(scope, best)


def _describe_selection(scope: Scope) -> str:
    corrected = correct_best_estimate([scope.estimates[run.name] for run in scope.methods])
    return (
        f"The best of {len(scope.methods)} methods in cross-validation is {scope.methods[0].name}, "
        f"with {METRIC_LABELS[scope.metric]} {corrected:.2f} after correction for that selection."
    )


def _describe_confounding(scope: Scope) -> Iterator[str]:
    names = {strip_contrast(run.name).removesuffix("-score"): run for run in scope.runs}
    if ALL_CONFOUNDERS not in names:
        yield (
            f"There is no result of {ALL_CONFOUNDERS}, so the confounders were not tested together."
        )
    if (nested := names.get(ALL_CONFOUNDERS + PLUS_SPEECH)) and (
        verdict := scope.get_verdict(nested)
    ):
        yield (
            "In cross-validation, all confounders together have "
            f"{_format_headline(scope, names[ALL_CONFOUNDERS])}, "
            f"and {_format_headline(scope, nested)} with speech added: {_format_test(verdict)}."
        )
    for name, aucs in iterate_adjusted_aucs(scope, [scope.lead_run] if scope.methods else []):
        texts = [f"{format_cell(auc)} for {classes}" for classes, auc in aucs.items()]
        yield f"The covariate-adjusted AUC of {name} is {join_words(texts)}."


def _describe_run_counts(data: ReportData) -> str:
    all_runs, current_count = data.all_runs, len(data.runs)
    configuration_count = len({hash_values(run.name, run.params) for run in all_runs})
    text = (
        f"This copy of the study has evaluated {format_count(configuration_count, 'configuration')}"
        f", in {format_count(len(all_runs), 'run')}: {current_count} current and "
        f"{len(all_runs) - current_count} superseded. The corrections cover only the current runs."
    )
    if data.tested_runs or (data.visits["split"] == "test").any():
        text += (
            f" Runs ever scored on the official test set: {len(data.tested_runs)}, without the "
            "controls."
        )
    return text


def _format_headline(scope: Scope, run: RunRecord) -> str:
    label, estimate = (
        METRIC_LABELS[scope.metric],
        get_estimate(scope.get_metrics(run), scope.metric),
    )
    return (
        f"{label} {format_cell(estimate)}" if estimate else f"no {label}, since a class is absent"
    )


def _format_test(verdict: Verdict) -> str:
    difference = Estimate(verdict["difference"], verdict["low"], verdict["high"], signed=True)
    return (
        f"the difference is {format_cell(difference)} (one-sided, corrected p: "
        f"{format_cell(PValue(verdict['p']))})"
    )
