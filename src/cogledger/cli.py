"""The command line: arguments and printing. Each command imports its printer when it runs."""

import gc
import json
import shlex
import sys
from pathlib import Path
from typing import Annotated, Literal, cast

import typer
from typer import Argument, Option

from cogledger.api import models, results, studies
from cogledger.core.control_characters import replace_control_characters
from cogledger.core.errors import UserError
from cogledger.core.executor.threads import disable_library_threads
from cogledger.core.progress import log_status
from cogledger.results.types import CallAudit, RunAudit, SpeakerAudit

app = typer.Typer(
    help="Compare methods that detect cognitive decline from speech, and audit every result.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

RUN_HELP = "A current run's name, or any run's id."
JsonFlag = Annotated[bool, Option("--json", help="Print only JSON.")]
LabelsOption = Annotated[
    list[Path] | None,
    Option(metavar="TABLE", help="The label table, if not labels.csv in the corpus."),
]
SettingsOption = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting of params.yaml. Values are YAML."),
]


@app.command("inspect")
def inspect_corpus(
    corpus: Annotated[Path, Argument(help="The corpus's directory.")],
    labels: LabelsOption = None,
    settings: SettingsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show how a corpus is read. Writes nothing."""
    from cogledger.corpus.summary import print_corpus, require_readable_corpus, serialize_corpus

    parsed = studies.read_corpus(corpus, _get_label_table(labels), settings)
    if as_json:
        _print_json(serialize_corpus(parsed))
        require_readable_corpus(parsed)
    else:
        print_corpus(parsed)
        raise typer.Exit(any(problem.severity == "error" for problem in parsed.problems))


@app.command("init")
def init_study(
    study: Annotated[Path, Argument(help="A new or empty directory.")],
    corpus: Annotated[
        list[Path] | None, Option(help="The corpus's directory. It is not modified.")
    ] = None,
    external: Annotated[
        list[Path] | None,
        Option(help="A corpus that is only scored, never trained on. May be repeated."),
    ] = None,
    labels: LabelsOption = None,
    settings: SettingsOption = None,
    demo: Annotated[bool, Option("--demo", help="Use the synthetic demo corpus.")] = False,
    preset: Annotated[
        Literal["paper"] | None, Option(help="Use the published models and hyperparameters.")
    ] = None,
) -> None:
    """Create a study, with a versioned copy of a corpus."""
    directory = _get_single_path("--corpus", corpus, "Give each other corpus with --external.")
    studies.init(study, directory, _get_label_table(labels), settings, demo, preset, external or [])
    print(
        f"Created the study. Next:\n\n  cd {shlex.quote(str(study))}\n  dvc repro\n  cogledger runs"
    )


@app.command("runs")
def list_runs(
    superseded: Annotated[
        bool, Option("--all", help="Show every run, including superseded ones.")
    ] = False,
    sweeps: Annotated[bool, Option("--sweeps", help="Show a row for each k of a sweep.")] = False,
    top: Annotated[
        int | None, Option(min=1, metavar="N", help="Show the best N rows of each table.")
    ] = None,
    skipped: Annotated[bool, Option("--skipped", help="List only the skipped runs.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show the leaderboard. JSON always lists every run of a sweep."""
    if as_json and top:
        raise UserError("--top shortens the table, and does not apply to --json. Omit one.")
    if as_json:
        _print_json(results.list_skipped_runs() if skipped else results.runs(".", superseded))
    else:
        from cogledger.report.leaderboard import print_runs, print_skipped_runs

        if skipped:
            print_skipped_runs(results.list_skipped_runs())
        else:
            runs, skipped_runs = results.runs(".", superseded), results.list_skipped_runs()
            print_runs(runs, skipped_runs, expand_sweeps=sweeps or superseded, top=top)
    if results.is_pipeline_unfinished():
        log_status("\nThe last `dvc repro` has not finished: these may be out of date.")


@app.command("compare")
def compare_runs(
    first: Annotated[str, Argument(help=RUN_HELP)],
    second: Annotated[str, Argument(help=RUN_HELP)],
    as_json: JsonFlag = False,
) -> None:
    """Test the difference between two runs, and show what differs between them."""
    from cogledger.report.provenance import print_comparison

    (_print_json if as_json else print_comparison)(results.compare(first, second))


@app.command("audit")
def show_audit(
    run: Annotated[str | None, Argument(help=RUN_HELP)] = None,
    call: Annotated[
        str | None, Option(metavar="ID", help="Show the runs that read a reply.")
    ] = None,
    speaker: Annotated[
        str | None, Option(metavar="ID", help="Show what derives from a speaker.")
    ] = None,
    full: Annotated[bool, Option("--full", help="Print each prompt and reply in full.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show the data, code, settings and LLM calls behind a run."""
    from cogledger.report.provenance import print_call_audit, print_run_audit, print_speaker_audit

    audit = results.audit(run, call=call, speaker=speaker)
    if as_json:
        _print_json(audit)
    elif run:
        print_run_audit(cast(RunAudit, audit), full)
    elif call:
        print_call_audit(cast(CallAudit, audit))
    else:
        print_speaker_audit(cast(SpeakerAudit, audit))


@app.command("verify")
def verify_study(as_json: JsonFlag = False) -> None:
    """Recompute every hash, and every metric from the stored predictions."""
    problems = results.verify()
    if as_json:
        _print_json({"faults": problems})
    else:
        text = replace_control_characters("\n".join(problems))
        print(text or "Every file, reply and metric is as recorded.")
    raise typer.Exit(bool(problems))


@app.command("predict")
def predict_files(
    run: Annotated[str, Argument(help=RUN_HELP)],
    files: Annotated[
        list[Path], Argument(help="Audio, transcripts and RTTM files. One stem is one recording.")
    ],
    explain: Annotated[
        bool, Option("--explain", help="Also write reports/explanation.html in the study.")
    ] = False,
    prevalence: Annotated[
        float | None,
        Option(metavar="SHARE", help="The share of patients to assume, if not the corpus's."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Score new recordings or transcripts with a run's model."""
    from cogledger.report.provenance import print_predictions

    page = models.get_explanation_path() if explain else None
    (_print_json if as_json else print_predictions)(
        models.predict(run, files, explain=page, prevalence=prevalence)
    )
    if page:
        log_status(f"Wrote {page}.")


@app.command("export")
def export_results(
    directory: Annotated[Path, Argument(help="A new or empty directory.")],
) -> None:
    """Write tables, figures, methods text and hashes for publication."""
    print(f"Wrote {len(results.export(directory))} files to {directory}.")


@app.command("restore")
def restore_runs() -> None:
    """Register the runs of the workspace, of earlier commits and of DVC experiments."""
    if missing_count := results.restore():
        raise UserError(
            f"{missing_count} outputs of earlier commits are not in DVC's cache; the rest is "
            "restored. Run `dvc fetch --all-commits`, and this again. If they are still missing, "
            "they were never pushed: their author must check out each such commit, and run "
            "`dvc push` there."
        )
    print("Every run is registered.")


@app.command("upgrade")
def upgrade_study() -> None:
    """Update the study's dvc.yaml and MLflow models for this version of cogledger."""
    changed = ", ".join(studies.upgrade())
    print(
        f"Updated {changed}. Commit, and run `dvc repro`."
        if changed
        else "The study is up to date."
    )


@app.command("taxonomy")
def draft_taxonomy(
    name: Annotated[str, Argument(help="The speech task's name, as in dog-story.")],
    description: Annotated[str | None, Option(help="What speakers are asked to tell.")] = None,
    picture: Annotated[Path | None, Option(help="The picture that they describe.")] = None,
) -> None:
    """Have the LLM draft a topic taxonomy for another speech task."""
    path = studies.taxonomy(name, description, picture)
    print(f"Wrote {path}.\nRead it, then set `task: taxonomies/{path.name}` in params.yaml.")


@app.command("ui")
def serve_ui(
    port: Annotated[int, Option(min=1, max=65535, help="The port on loopback.")] = 5000,
) -> None:
    """Serve the MLflow UI for this study's runs."""
    results.serve_ui(port)


@app.command("stage", hidden=True)
def run_stage(name: str, arguments: Annotated[list[str] | None, Argument()] = None) -> None:
    """Run one stage of dvc.yaml."""
    studies.run_stage(name, arguments or [])


def _get_single_path(option: str, paths: list[Path] | None, remedy: str) -> Path | None:
    """A repeated option would otherwise lose all values but its last."""
    if paths and len(paths) > 1:
        raise UserError(f"{option} is given {len(paths)} times, and takes one path. {remedy}")
    return paths[0] if paths else None


def _get_label_table(paths: list[Path] | None) -> Path | None:
    return _get_single_path("--labels", paths, "An external corpus needs its own labels.csv.")


def _print_json(value: object) -> None:
    print(json.dumps(value, indent=1, allow_nan=False))


def main() -> None:
    """Run the command line. A user's error exits with a message and no traceback."""
    # Scanning the libraries' objects for cycles, on import and at exit, doubles a short stage.
    gc.set_threshold(200_000, 50, 50)
    disable_library_threads()
    try:
        app()
    except (UserError, OSError) as error:
        sys.exit(replace_control_characters(f"Error: {error}"))
    finally:
        # Triton, which torch imports, reports each object that the last collection skips as a leak.
        if "triton" not in sys.modules:
            gc.freeze()
