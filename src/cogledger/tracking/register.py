"""Registering runs in MLflow. It is idempotent, also after an interruption."""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException

from cogledger.core.english import format_count
from cogledger.core.errors import UserError
from cogledger.core.progress import log_status, track_progress
from cogledger.results.repository import read_stored_runs
from cogledger.results.sets import CROSS_VALIDATION, HELD_OUT_SITES, TEST_SET, EvaluationSet
from cogledger.results.types import Verdict
from cogledger.study.study import Study
from cogledger.tracking.log_run import SYNTHETIC_NOTE, log_run
from cogledger.tracking.model import migrate_mlflow_model
from cogledger.tracking.options import LEADERBOARD_VIEW, PlotRenderer

ID_TAG = "cogledger.id"
STATUS_TAG = "cogledger.status"
VERDICT_TAG = "cogledger.beats_controls"
# Marks the experiment in a study's own database, so that renaming the study keeps it.
OWNER_TAG = "cogledger.own"
# By default the UI's table shows no metric.
LEADERBOARD_VIEW_STATE = {
    "searchFilter": f"tags.`{STATUS_TAG}` = 'current'",
    "selectedColumns": [
        *(f"metrics.`{m}{suffix}`" for m in ("auc", "rmse") for suffix in ("", "_low", "_high")),
        "metrics.`sensitivity`",
        "metrics.`specificity`",
        "metrics.`llm_calls`",
        f"tags.`{VERDICT_TAG}`",
        f"tags.`{ID_TAG}`",
    ],
}
MLFLOW_ENVIRONMENT = {
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # Otherwise a model lists the API keys that are set, and copies any enclosing uv project.
    "MLFLOW_RECORD_ENV_VARS_IN_MODEL_LOGGING": "false",
    "MLFLOW_UV_AUTO_DETECT": "false",
}


def register_runs(
    study: Study,
    uri: str,
    artifact_directory: Path | None,
    verdicts: Mapping[str, Verdict | None],
    render_plots: PlotRenderer,
    private: bool,
) -> str:
    """Log each stored run that MLflow lacks, update every run's tags, and return the experiment id.

    Args:
        study: The study whose store has the runs.
        uri: The tracking URI.
        artifact_directory: Where a new experiment keeps artifacts. None leaves that to the server.
        verdicts: An entry for each current run, by id. Any other run is superseded.
        render_plots: Draws a run's plots.
        private: Whether to log models, replies and per-person rows.

    Raises:
        UserError: MLflow rejected a request or could not be reached.
    """
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    os.environ.update(MLFLOW_ENVIRONMENT)
    # The UI lists the newest first.
    runs = sorted(read_stored_runs(study.store), key=lambda run: run.name, reverse=True)
    added_count = 0
    try:
        client = MlflowClient(uri)
        experiment_id = _ensure_experiment(client, study.home.name, artifact_directory)
        if any(run.synthetic for run in runs):
            client.set_experiment_tag(experiment_id, "mlflow.note.content", SYNTHETIC_NOTE)
        existing = {r.data.tags.get(ID_TAG): r for r in _iterate_runs(client, experiment_id)}
        for run in track_progress(runs, "Registering", len(runs)):
            mlflow_run = existing.get(run.id) or client.create_run(
                experiment_id, run_name=run.name, tags={ID_TAG: run.id}
            )
            is_finished = mlflow_run.info.status == "FINISHED"
            if is_finished:
                migrate_mlflow_model(client, mlflow_run)
            if mlflow_run.info.lifecycle_stage == "deleted":
                continue
            if not is_finished:
                log_run(client, mlflow_run.info, study, run, render_plots, private)
                added_count += 1
            _update_tags(client, mlflow_run, run.id in verdicts, verdicts.get(run.id))
    except MlflowException as error:
        raise UserError(
            f"MLflow did not accept the runs, which are safe in models/: {error.message}\n"
            "Check MLFLOW_TRACKING_URI if it is set, and run `dvc repro` again."
        ) from None
    if added_count:
        log_status(
            f"Added {format_count(added_count, 'run')} to MLflow. "
            "See the results with `cogledger runs` or `cogledger ui`."
        )
    return experiment_id


def _update_tags(client: MlflowClient, run: Run, is_current: bool, verdict: Verdict | None) -> None:
    # The tags of a verdict that no longer holds are emptied.
    tags = {key: "" for key in run.data.tags if key.startswith(VERDICT_TAG)}
    tags[STATUS_TAG] = "current" if is_current else "superseded"
    corpora = verdict.get("external", {}) if verdict else {}
    external = (EvaluationSet("external", name) for name in corpora)
    for evaluation_set in (CROSS_VALIDATION, TEST_SET, HELD_OUT_SITES, *external):
        if set_verdict := evaluation_set.get_verdict(verdict):
            key = ".".join(filter(None, [VERDICT_TAG, evaluation_set.key]))
            tags[key] = "yes" if set_verdict["beats"] else "no"
    if verdict:
        tags[f"{VERDICT_TAG}.p"] = f"{verdict['p']:.3g}"
    for key, value in tags.items():
        if run.data.tags.get(key, "") != value:
            client.set_tag(run.info.run_id, key, value)


def _ensure_experiment(client: MlflowClient, name: str, artifact_directory: Path | None) -> str:
    owned = client.search_experiments(ViewType.ALL, filter_string=f"tags.`{OWNER_TAG}` = 'true'")
    if experiment := (owned[0] if owned else client.get_experiment_by_name(name)):
        if experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id
    tags = {
        "mlflow.experimentKind": "custom_model_development",
        f"mlflow.sharedViewState.{LEADERBOARD_VIEW}": json.dumps(LEADERBOARD_VIEW_STATE),
    }
    if artifact_directory and str(artifact_directory.parent) in client.tracking_uri:
        tags[OWNER_TAG] = "true"
    return client.create_experiment(name, artifact_directory and artifact_directory.as_uri(), tags)


def _iterate_runs(client: MlflowClient, experiment_id: str) -> Iterator[Run]:
    token = None
    while True:
        page = client.search_runs([experiment_id], run_view_type=ViewType.ALL, page_token=token)
        yield from page
        if not (token := page.token):
            return
