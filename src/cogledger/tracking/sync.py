"""Keeping MLflow up to date. MLflow is imported only if there is something to do."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from cogledger.core.files import encode_json, read_json, write_atomically
from cogledger.core.hashing import hash_values
from cogledger.results.repository import archive_current_runs, read_current_runs, read_verdicts
from cogledger.results.types import Verdict
from cogledger.results.versions import record_versions
from cogledger.study.study import Study
from cogledger.tracking.options import PlotRenderer


def get_mlflow_directory(study: Study) -> Path:
    """Return the directory of the study's own MLflow database and artifacts."""
    return study.store.directory / "mlflow"


def get_local_uri(study: Study) -> str:
    """Return the tracking URI of the study's own database."""
    return f"sqlite:///{get_mlflow_directory(study) / 'mlflow.db'}"


def sync_mlflow(
    study: Study, render_plots: PlotRenderer, uri: str | None = None, share_private: bool = False
) -> str:
    """Register the study's runs, and return the experiment's id.

    Args:
        study: The study.
        render_plots: Draws a run's plots.
        uri: A tracking URI. None is the study's own database.
        share_private: Whether a server at `uri` gets models, replies and per-person rows.
    """
    record_versions(study, archive_current_runs(study))
    # A DVC experiment in a temporary workspace adds runs and supersedes none.
    all_verdicts = read_verdicts(study.home)
    verdicts = {run.id: all_verdicts.get(run.id) for run in read_current_runs(study.home)}
    directory = get_mlflow_directory(study)
    artifacts, state_file = directory / "artifacts", directory / "registered.json"
    run_ids = study.store.list_keys("runs")
    last_sync = read_json(state_file) if state_file.exists() else {}
    if (
        not uri
        and artifacts.exists()
        and last_sync.get("state") == _hash_state(study, run_ids, verdicts)
    ):
        return last_sync["experiment"]

    from filelock import FileLock

    from cogledger.tracking.database import prepare_database
    from cogledger.tracking.register import register_runs

    artifacts.mkdir(parents=True, exist_ok=True)
    with FileLock(directory / "register.lock"):
        if uri and not uri.startswith("sqlite:"):
            return register_runs(study, uri, None, verdicts, render_plots, share_private)
        if uri:
            return register_runs(study, uri, artifacts, verdicts, render_plots, private=True)
        state_file.unlink(missing_ok=True)
        prepare_database(directory)
        experiment_id = register_runs(
            study, get_local_uri(study), artifacts, verdicts, render_plots, private=True
        )
        state = {"state": _hash_state(study, run_ids, verdicts), "experiment": experiment_id}
        write_atomically(state_file, encode_json(state))
    return experiment_id


def _hash_state(study: Study, run_ids: list[str], verdicts: Mapping[str, Verdict | None]) -> str:
    """Hash all that a sync depends on: the runs, the database file and this package's source."""
    directory = get_mlflow_directory(study)
    stats = [(s.st_size, s.st_mtime_ns) for s in map(Path.stat, directory.glob("mlflow.db"))]
    sources = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    location = str(directory), study.home.name
    return hash_values(location, run_ids, verdicts, version("mlflow"), stats, *sources)
