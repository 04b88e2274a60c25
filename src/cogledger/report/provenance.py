"""The terminal output of `cogledger audit`, `compare` and `predict`."""

from collections.abc import Iterator, Mapping

from cogledger.core.english import format_count
from cogledger.core.errors import format_truncated_list
from cogledger.report.leaderboard import describe_evaluation
from cogledger.report.terminal import SYNTHETIC_WARNING, Terminal, format_value
from cogledger.results.record import HEADLINE_METRICS, format_headline, format_metric
from cogledger.results.sets import (
    CROSS_VALIDATION,
    HELD_OUT_SITES,
    TEST_SET,
    EvaluationSet,
    list_evaluation_sets,
)
from cogledger.results.types import (
    AuditedCall,
    CallAudit,
    Comparison,
    PairedTest,
    Prediction,
    RunAudit,
    RunMetrics,
    RunOverview,
    RunReference,
    SpeakerAudit,
    TableRow,
)

# In the order of printing. Each type of call summary has a subset of them.
CALL_FIELDS = (
    *("speaker", "speakers", "snapshot", "host", "time", "finish", "trained_in_folds"),
    *("prompt_tokens", "completion_tokens", "prompt", "reply"),
)
CLINICAL_METRICS = (
    *("sensitivity", "specificity", "ppv", "npv", "calibration_slope", "calibration_intercept"),
    *("true_positives", "false_negatives", "false_positives", "true_negatives"),
)
NO_INTERVAL_NOTE = "The run has too few speakers for a 95% interval, which needs 19."


def print_run_audit(audit: RunAudit, full: bool) -> None:
    """Print what produced a run. With `full`, or for one speaker, print each call in full."""
    terminal, run, data = Terminal(), audit["run"], audit["data"]
    terminal.print_heading(_format_run(run))
    terminal.print(describe_evaluation(run, audit["params"]))
    if run["synthetic"]:
        terminal.print_warning(SYNTHETIC_WARNING)
    for evaluation_set in list_evaluation_sets([run]):
        results = _list_results(run, evaluation_set)
        terminal.print_section(f"Results {evaluation_set.location}", results)
    terminal.print_section("Settings", audit["params"].items())
    terminal.print_section("Hashes of the values that it read", data["read"].items())
    versions = {**data["dvc"], "time": data["time"], "base commit": data["git_commit"]}
    terminal.print_section("Versions when it was first registered", versions.items())
    code = {"cogledger": audit["code"]["source"]} | audit["code"]["libraries"]
    terminal.print_section("Code", code.items())
    shares = ((name, f"{share:.0%}") for name, share in audit["selected"].items())
    terminal.print_section("Features, by the share of folds that selected them", shares)
    if "speaker" in audit:
        _print_speaker_rows(terminal, audit)
    if audit["calls"]:
        _print_run_calls(terminal, audit["calls"], full or "speaker" in audit)
    else:
        terminal.print_heading("\nThis run read no LLM reply.")


def print_call_audit(audit: CallAudit) -> None:
    """Print a call in full, and the runs that read its reply."""
    terminal, call = Terminal(), audit["call"]
    _print_call(terminal, f"Call {call['id']}", call)
    uses = (
        (_format_run(run), f"trained on it in {format_count(len(run['trained_in_folds']), 'fold')}")
        for run in audit["runs"]
    )
    terminal.print_section("Runs that read it", uses)
    if not audit["runs"]:
        terminal.print_heading("\nNo run read this reply.")


def print_speaker_audit(audit: SpeakerAudit) -> None:
    """Print the calls, runs and store entries that derive from a speaker."""
    terminal = Terminal()
    terminal.print_heading(f"Speaker {audit['speaker']}")
    terminal.print_section("Calls with their text, by host", audit["hosts"].items())
    if calls := audit["calls"]:
        terminal.print_heading("\nCalls")
        terminal.print_truncated_lines(
            f"  {call['id']}  {_collapse_whitespace(call['reply'])}" for call in calls
        )
    runs = ((run["id"], f"{run['name']} ({run['status']})") for run in audit["runs"])
    terminal.print_section("Runs", runs)
    terminal.print_section("Entries in the store", audit["stored"].items())


def print_comparison(comparison: Comparison) -> None:
    """Print the paired test of two runs, and the differences in what produced them."""
    terminal, runs = Terminal(), comparison["runs"]
    if any(run["synthetic"] for run in runs):
        terminal.print_warning(SYNTHETIC_WARNING)
    tests: dict[EvaluationSet, PairedTest | None] = {
        CROSS_VALIDATION: comparison,
        TEST_SET: comparison.get("test"),
        HELD_OUT_SITES: comparison.get("site"),
    }
    tests |= {
        EvaluationSet("external", name): test for name, test in comparison["external"].items()
    }
    for evaluation_set in list_evaluation_sets(runs):
        headlines = [(_format_run(run), _format_run_metrics(run, evaluation_set)) for run in runs]
        terminal.print_section(f"Runs {evaluation_set.location}", headlines)
        if test := tests.get(evaluation_set):
            terminal.print_heading(f"  First minus second: {_format_paired_test(test)}")
    terminal.print("\np is for this one comparison, and is not corrected for any others.")
    for title, differences in (
        ("Settings that differ", comparison["params"]),
        ("Data that differs", comparison["data"]),
        ("Code that differs", comparison["code"]),
    ):
        fields = (
            (name, "  |  ".join("-" if value is None else format_value(value) for value in pair))
            for name, pair in differences.items()
        )
        terminal.print_section(title, fields)
    correlations = ((name, f"{r:.2f}") for name, r in comparison["feature_agreement"].items())
    terminal.print_section("Correlation of each feature between the two annotations", correlations)
    calls = comparison["calls"]
    counts = {
        "read by both": calls["shared"],
        "by the first only": len(calls["only_first"]),
        "by the second only": len(calls["only_second"]),
    }
    if any(counts.values()):
        terminal.print_section("LLM replies", counts.items())


def print_predictions(predictions: list[Prediction]) -> None:
    """Print each file's class and probabilities, or its score and interval."""
    terminal = Terminal()
    if any(prediction.get("synthetic") for prediction in predictions):
        terminal.print_warning(
            "This model was trained on a synthetic corpus, and does not apply to real speakers."
        )
    fields = ((prediction["file"], _format_prediction(prediction)) for prediction in predictions)
    terminal.print_section("Predictions, for research and not for diagnosis", fields)
    if "probabilities" in predictions[0]:
        terminal.print(f"\n{describe_probabilities(predictions[0])}")
    elif not predictions[0]["interval"]:
        terminal.print(f"\n{NO_INTERVAL_NOTE}")


def describe_probabilities(prediction: Prediction) -> str:
    """Return sentences on what a label run's probabilities assume."""
    shares = ", ".join(
        f"{100 * share:.3g}% {name}" for name, share in prediction["prevalence"].items()
    )
    state = "calibrated" if prediction["calibrated"] else "not calibrated, and are"
    return (
        f"The probabilities are {state} for a prevalence of {shares}. The class has its own "
        "threshold, which does not depend on the prevalence."
    )


def _list_results(run: RunOverview, evaluation_set: EvaluationSet) -> Iterator[tuple[str, str]]:
    metrics, headline = evaluation_set.get_metrics(run), HEADLINE_METRICS[run["target"]]
    # Only a metric has bounds, which tells a class's AUC from a bound of `auc`.
    class_aucs = [name for name in metrics if name.startswith("auc_") and f"{name}_low" in metrics]
    for name in (headline, *class_aucs, *CLINICAL_METRICS, "unlike_share"):
        if metrics.get(name) is not None:
            yield name.upper() if name == headline else name, format_metric(metrics, name)
    if verdict := evaluation_set.get_verdict(run["against_control"]):
        correction = " (one-sided, corrected)" if "p_uncorrected" in verdict else ""
        yield "beats the controls", "yes" if verdict["beats"] else "no"
        yield f"minus {verdict['control']}", _format_paired_test(verdict) + correction


def _format_run_metrics(run: RunMetrics, evaluation_set: EvaluationSet) -> str:
    metrics = evaluation_set.get_metrics(run)
    rates = [
        f"{name} {format_metric(metrics, name)}" for name in CLINICAL_METRICS[:2] if name in metrics
    ]
    return "\n".join([format_headline(run["target"], metrics), *rates])


def _print_run_calls(terminal: Terminal, calls: list[AuditedCall], full: bool) -> None:
    prompt_tokens = sum(call["prompt_tokens"] or 0 for call in calls)
    completion_tokens = sum(call["completion_tokens"] or 0 for call in calls)
    usage = {
        "read": len(calls),
        "trained on in a fold": sum(bool(call["trained_in_folds"]) for call in calls),
        "model snapshots": format_truncated_list(sorted({call["snapshot"] for call in calls})),
        "tokens": f"{prompt_tokens:,} in prompts, {completion_tokens:,} in replies",
    }
    terminal.print_section("LLM replies", usage.items())
    if full:
        for call in calls:
            _print_call(terminal, f"Call {call['id']}", call)
            for attempt in call["rejected"]:
                title = f"Rejected earlier attempt {attempt['id']}"
                _print_call(terminal, title, {**attempt, "prompt": None})
        return
    speaker_width = max(len(call["speaker"] or "") for call in calls)
    terminal.print_heading("\nCall, speaker, folds that trained on it, reply (--full shows all)")
    terminal.print_truncated_lines(
        f"  {call['id']}  {call['speaker'] or '':{speaker_width}}"
        f"  {len(call['trained_in_folds']):2}  {_collapse_whitespace(call['reply'])}"
        for call in calls
    )


def _print_call(terminal: Terminal, title: str, call: Mapping[str, object]) -> None:
    terminal.print_section(title, ((name, call.get(name)) for name in CALL_FIELDS))


def _print_speaker_rows(terminal: Terminal, audit: RunAudit) -> None:
    predictions = ((f"visit {row['visit']}", _format_row(row)) for row in audit["predictions"])
    terminal.print_section(f"Predictions for {audit['speaker']}", predictions)
    for row in audit.get("features", []):
        terminal.print_section(f"Features of visit {row['visit']}", _format_cells(row))
    sentences = (
        (
            f"{row['recording']} {row['position']}",
            f"{row['text']}\n  {_format_row(row, 'recording', 'position', 'text')}",
        )
        for row in audit.get("sentences", [])
    )
    terminal.print_section("Annotated sentences", sentences)


def _format_cells(row: TableRow, *excluded_columns: str) -> Iterator[tuple[str, str]]:
    for column, value in row.items():
        if value is not None and column not in ("speaker", "visit", *excluded_columns):
            yield column, f"{value:.3g}" if isinstance(value, float) else str(value)


def _format_row(row: TableRow, *excluded_columns: str) -> str:
    return ", ".join(f"{column} {text}" for column, text in _format_cells(row, *excluded_columns))


def _format_prediction(prediction: Prediction) -> str:
    if probabilities := prediction.get("probabilities"):
        details = ", ".join(f"{name} {value:.2f}" for name, value in probabilities.items())
        text = f"{prediction['prediction']}  ({details})"
    else:
        text = f"{prediction['prediction']:.1f}"
        if interval := prediction["interval"]:
            text += f"  (95%: {interval[0]:.1f} to {interval[1]:.1f})"
    return f"{text}  unlike the training speech" if prediction.get("unlike_training") else text


def _format_run(run: RunReference) -> str:
    return f"{run['name']}  {run['id']}  ({run['status']})"


def _format_paired_test(test: PairedTest) -> str:
    interval = f"[{test['low']:+.3f}, {test['high']:+.3f}]"
    return f"{test['metric'].upper()} {test['difference']:+.3f} {interval}, p = {test['p']:.2g}"


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())
