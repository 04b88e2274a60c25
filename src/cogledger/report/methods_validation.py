"""The methods text on fitting and calibration, and on each set of held-out speakers."""

from collections import defaultdict
from collections.abc import Iterator

from cogledger.catalog.families.custom import CUSTOM
from cogledger.catalog.families.recurrence import GRID_LABELS
from cogledger.catalog.inputs import AUDIO, list_outputs
from cogledger.catalog.specs import Variant
from cogledger.core.english import format_count, join_words
from cogledger.core.hashing import hash_values
from cogledger.evaluation.conformal import COVERAGE
from cogledger.evaluation.folds import INNER_FOLD_COUNT, MIN_SPEAKERS
from cogledger.evaluation.splits import MAX_SITES
from cogledger.evaluation.targets import Target
from cogledger.report.data import ReportData
from cogledger.report.run_facts import format_run_names, format_speaker_count, list_setting_values
from cogledger.report.scope import iterate_scopes
from cogledger.results.record import RunRecord
from cogledger.results.sets import HELD_OUT_SITES, TEST_SET


def describe_cross_validation(data: ReportData) -> Iterator[str]:
    """Yield the folds, what was fitted inside them, and the seed."""
    targets = [target for key, target in data.targets.items() if data.list_target_runs(key)]
    names_by_scheme: dict[str, dict[str, None]] = defaultdict(dict)
    for target in targets:
        names_by_scheme[_format_folds(target)][target.name] = None
    for scheme, names in names_by_scheme.items():
        subject = (
            f"Models of the {join_words(list(names))}" if len(names_by_scheme) > 1 else "Models"
        )
        yield f"{subject} were evaluated by {scheme} cross-validation."
    yield (
        "All of a speaker's visits were in one fold, and the runs of an outcome shared their "
        "folds. Models were fitted and tuned on a fold's training speakers only. Any tuning used "
        f"{INNER_FOLD_COUNT} inner folds of those speakers, or one per speaker if there were fewer."
    )
    seeds = join_words(sorted({str(target.seed) for target in targets}))
    yield f"The folds and the fits derived their random numbers from the seed {seeds}."
    if repeated := [r for r in data.runs.values() if r.params.get("method.seeds", 1) != 1]:
        counts = join_words([str(n) for n in list_setting_values(repeated, "method.seeds")], "or")
        yield (
            f"The fits of {format_run_names(repeated)} were made with {counts} derived seeds, and "
            "the reported predictions are the first seed's."
        )


def describe_calibration(data: ReportData) -> Iterator[str]:
    """Yield how the classifiers' probabilities and classes were obtained."""
    runs = [run for run in data.runs.values() if run.target == "label"]
    if not runs:
        return
    has_custom_run = any(run.family == CUSTOM.name for run in runs)
    if any(run.family != CUSTOM.name for run in runs):
        exception = ", except by custom estimators" if has_custom_run else ""
        yield f"The classes were weighted equally in training{exception}."
    # A run from an earlier release has no such setting, and was not calibrated.
    calibrated = [run for run in runs if run.params.get("evaluation.calibration")]
    if uncalibrated := [run for run in runs if not run.params.get("evaluation.calibration")]:
        scope = f" of {format_run_names(uncalibrated)}" if calibrated else ""
        yield f"The probabilities{scope} were not adjusted to the prevalence of the classes."
    operating_points = list_setting_values(runs, "evaluation.operating_point")
    if calibrated:
        yield (
            f"{'The other runs' if uncalibrated else 'The classifiers'}' log-odds were calibrated "
            "by a regularized positive slope, fitted to held-out predictions on inner folds."
        )
        yield from _describe_inner_predictions(calibrated, bool(operating_points))
        yield (
            "The probabilities were then shifted to the classes' shares among all cross-validated "
            "speakers. Those shares are the same in every fold, and so include its held-out "
            "speakers."
        )
    for name, rate in map(str.split, operating_points):
        yield (
            f"Each decision threshold was set on inner-fold predictions, for a {name} of "
            f"{rate}. The first class was negative, and any other positive."
        )
    if not operating_points:
        yield (
            "The predicted class was the most probable one"
            f"{' before calibration' if calibrated else ''}."
        )
    if any(run.variant.method == "Logistic" for run in runs):
        yield "Each logistic regression's intercept was centered on its inner-fold predictions."


def describe_test_set(data: ReportData) -> Iterator[str]:
    """Yield every use of the official test set, including that by superseded runs."""
    tested = data.tested_runs
    has_tested_run = any(run.cohort["test_speakers"] for run in data.all_runs)
    if not has_tested_run:
        if (data.visits["split"] == "test").any():
            yield "This copy of the study records no run that was scored on the official test set."
        return
    yield "Models that predicted the official test set were fitted on all training speakers."
    prefix = "this copy of the study records"
    superseded_count = sum(run.status != "current" for run in tested)
    if not tested:
        yield f"Apart from controls, {prefix} no run that was scored on it."
    elif len(tested) == 1 and not superseded_count:
        yield (
            f"Apart from any controls, {prefix} one run that was scored on it, {tested[0].name}, "
            "so no choice between runs was made on it."
        )
    else:
        configuration_count = len({hash_values(run.name, run.params) for run in tested})
        yield (
            f"Apart from any controls, {prefix} {format_count(len(tested), 'run')} scored on it, "
            f"in {format_count(configuration_count, 'configuration')}: "
            f"{len(tested) - superseded_count} current and {superseded_count} superseded."
        )
        if len({run.target_key for run in tested}) < len(tested) or superseded_count:
            yield (
                "Its results may therefore have influenced which settings or runs are reported, "
                "and the best of them may be optimistic."
            )
    if TEST_SET not in data.sets:
        yield "No current run has metrics on it."


def describe_site_validation(data: ReportData) -> Iterator[str]:
    """Yield how sites were held out, if any run has that result."""
    tables = [sets[HELD_OUT_SITES] for sets in data.predictions.values() if HELD_OUT_SITES in sets]
    if tables:
        site_count = len({site for table in tables for site in table["site"]})
        yield (
            "In leave-one-site-out validation, models were refitted without the speakers of one "
            "site at a time, and their predictions for the held-out sites were pooled. "
            f"{format_count(site_count, 'site').capitalize()} met the two conditions for at least "
            f"one outcome: to be among the {MAX_SITES} largest, and to leave at least "
            f"{MIN_SPEAKERS} training speakers, in each class of a label."
        )


def describe_external_validation(data: ReportData) -> Iterator[str]:
    """Yield which runs scored each external corpus, and how unlike speech was flagged."""
    runs = list(data.runs.values())
    if not (names := sorted({name for run in runs for name in run.external})):
        return
    yield (
        "For external validation, each run's model was fitted on all training speakers. No model, "
        "calibration or threshold was fitted or updated on an external corpus."
    )
    for name in names:
        count = sum(name in run.external for run in runs)
        text = f"The corpus {name} was predicted by {count} of the {len(runs)} current runs"
        earlier_count = sum(name in r.external and r.status != "current" for r in data.all_runs)
        earlier = f", and earlier by {format_count(earlier_count, 'superseded run')}"
        yield f"{text}{earlier if earlier_count else ''}."
        yield from _describe_external_sizes(data, name)
    if any("unlike_share" in metrics for run in runs for metrics in run.external.values()):
        has_audio = any(AUDIO in list_outputs(run.variant.inputs) for run in runs if run.external)
        measures = "its words or its mean Whisper frame" if has_audio else "its words"
        yield (
            f"A visit was flagged as unlike the training speech if {measures}, where a run read "
            "them, were more unusual than a threshold. That "
            f"was the {COVERAGE:.0%} conformal quantile of the training speakers, each held out in "
            "turn, or their maximum if they were too few."
        )


def _describe_external_sizes(data: ReportData, corpus: str) -> Iterator[str]:
    scopes = {s.target.key: s for s in iterate_scopes(data) if s.set.corpus == corpus}
    for key in dict.fromkeys(
        run.target_key for run in data.runs.values() if corpus in run.external
    ):
        if scope := scopes.get(key):
            count = scope.get_predictions(scope.lead_run)["speaker"].nunique()
            yield f"The {key} runs were scored on {format_speaker_count(data, count)} of it."
        else:
            yield f"The {key} runs have no metrics on it, since it lacks that outcome."


def _format_folds(target: Target) -> str:
    if target.folds == "loo":
        return "leave-one-speaker-out"
    repeats = f"{target.repeats} repeats of " if target.repeats > 1 else ""
    return f"{repeats}stratified {target.folds}-fold"


def _describe_inner_predictions(runs: list[RunRecord], has_operating_point: bool) -> Iterator[str]:
    """Yield the exceptions that `Runner.calibrate` makes."""
    fusion_runs = [run for run in runs if run.variant.method == "Fusion"]
    refitted = [run for run in runs if _lacks_held_out_outputs(run.variant)]
    if has_operating_point:
        refitted += fusion_runs
    elif fusion_runs:
        yield "For the fusion runs, those came from the one inner fold used for early stopping."
    if refitted:
        halves = (
            ", or on two halves wherever a model other than the final one had at least "
            f"{2 * MIN_SPEAKERS} training speakers in each class"
        )
        yield (
            f"For {format_run_names(refitted)}, the predictions came from refits on the inner "
            f"folds{'' if has_operating_point else halves}."
        )
    if any(run.family == CUSTOM.name or len(run.classes) > 2 for run in runs):
        yield "A custom estimator or a model of more than two classes also got class intercepts."


def _lacks_held_out_outputs(variant: Variant) -> bool:
    """XGBoost has outputs on the inner folds only if its grid has several points."""
    if variant.method == "Rqa":
        return all(len(set(variant.settings[key])) == 1 for key in GRID_LABELS)
    return variant.method == "Siamese"
