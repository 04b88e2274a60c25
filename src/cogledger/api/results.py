"""Listing, comparing, auditing, verifying and publishing a study's runs."""

from pathlib import Path
from typing import NoReturn, overload

from cogledger.core.errors import UserError
from cogledger.results.types import (
    CallAudit,
    Comparison,
    RunAudit,
    RunSummary,
    SkippedRun,
    SpeakerAudit,
)
from cogledger.study.study import find_study


def runs(study: Path | str = ".", superseded: bool = False) -> list[RunSummary]:
    """List a study's runs.

    Args:
        study: Any path inside the study.
        superseded: Append the runs that later settings, data or code replaced.

    Returns:
        The current runs, best first within each target.

    Raises:
        UserError: `study` is not in a study, or a run is damaged or in a newer format.
    """
    from cogledger.results.repository import list_runs

    return [run.to_summary() for run in list_runs(find_study(study), superseded)]


def compare(first: str, second: str, study: Path | str = ".") -> Comparison:
    """Test the difference between two runs, paired by speaker.

    Args:
        first: A current run's name, or a prefix of any run's id.
        second: Likewise.
        study: Any path inside the study.

    Returns:
        First minus second with its interval, and the settings, data, code and calls that differ.

    Raises:
        UserError: A run does not exist, or the two differ in target, speakers or folds.
    """
    from cogledger.results.compare import compare_runs

    return compare_runs(find_study(study), first, second)


@overload
def audit(run: str, study: Path | str = ..., *, speaker: str | None = ...) -> RunAudit: ...
@overload
def audit(*, study: Path | str = ..., call: str) -> CallAudit: ...
@overload
def audit(*, study: Path | str = ..., speaker: str) -> SpeakerAudit: ...
@overload
def audit(
    run: str | None = ...,
    study: Path | str = ...,
    call: str | None = ...,
    speaker: str | None = ...,
) -> RunAudit | CallAudit | SpeakerAudit: ...
def audit(
    run: str | None = None,
    study: Path | str = ".",
    call: str | None = None,
    speaker: str | None = None,
) -> RunAudit | CallAudit | SpeakerAudit:
    """Trace a run to its data, code and LLM calls, or a call or a speaker to their runs.

    Args:
        run: A current run's name, or a prefix of any run's id.
        study: Any path inside the study.
        call: A prefix of a call's id. Give it alone.
        speaker: A speaker's id. With `run`, it limits the audit to their calls and rows.

    Returns:
        A `RunAudit` if `run` is given, and otherwise a `CallAudit` or a `SpeakerAudit`.

    Raises:
        UserError: The run, call or speaker does not exist, or the arguments conflict.
    """
    from cogledger.results.audit import audit_call, audit_run, audit_speaker

    if run and not call:
        return audit_run(find_study(study), run, speaker)
    if call and not (run or speaker):
        return audit_call(find_study(study), call)
    if speaker and not call:
        return audit_speaker(find_study(study), speaker)
    raise UserError("Give a run, --speaker ID or both; or else --call ID.")


def verify(study: Path | str = ".") -> list[str]:
    """Recompute every hash, and every metric from its stored predictions.

    Args:
        study: Any path inside the study.

    Returns:
        A message for each file, reply or metric that is not as recorded. Empty if all are.

    Raises:
        UserError: `study` is not in a study, or is in a newer format.
    """
    from cogledger.results.verify import verify_study

    return verify_study(find_study(study))


def export(folder: Path | str, study: Path | str = ".") -> list[Path]:
    """Write tables, figures, methods text and hashes for publication.

    Args:
        folder: A new or empty directory.
        study: Any path inside the study.

    Returns:
        The files written.

    Raises:
        UserError: The directory is not empty, or the pipeline is unfinished or has no results.
    """
    from cogledger.report.export import export_results
    from cogledger.results.verify import require_finished_pipeline

    opened = find_study(study)
    require_finished_pipeline(opened)
    return export_results(opened, Path(folder))


def restore(study: Path | str = ".") -> int:
    """Register the runs of the workspace, of every commit and of every DVC experiment.

    Args:
        study: Any path inside the study.

    Returns:
        The number of outputs that DVC's cache lacks, which could not be restored.

    Raises:
        UserError: MLflow did not accept the runs.
    """
    from cogledger.pipeline.registration import register_at_tracking_uri
    from cogledger.results.history import restore_history

    opened = find_study(study)
    missing_count = restore_history(opened)
    register_at_tracking_uri(opened)
    return missing_count


def list_skipped_runs(study: Path | str = ".") -> list[SkippedRun]:
    """Return the selected runs that have no result, each with the reason."""
    from cogledger.results.repository import list_skipped

    return list_skipped(find_study(study))


def is_pipeline_unfinished(study: Path | str = ".") -> bool:
    """Return whether the last `dvc repro` was interrupted or is still running."""
    return find_study(study).unfinished_marker.exists()


def serve_ui(port: int, study: Path | str = ".") -> NoReturn:
    """Replace this process with an MLflow server on loopback. Raises UserError for a busy port."""
    from cogledger.pipeline.registration import register_locally
    from cogledger.tracking.server import check_port, run_server

    opened = find_study(study)
    check_port(port)
    run_server(opened, register_locally(opened), port)
