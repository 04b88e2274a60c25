"""What MLflow shows of one run."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunInfo, RunTag

from cogledger.results.audit import list_run_calls
from cogledger.results.record import RunRecord, has_mixed_snapshots
from cogledger.results.repository import read_run_file
from cogledger.results.types import AuditedCall, WorkspaceVersions
from cogledger.results.versions import read_versions
from cogledger.study.study import Study
from cogledger.tracking.model import MODEL_FORMAT, MODEL_FORMAT_TAG, save_mlflow_model
from cogledger.tracking.options import PlotRenderer

SYNTHETIC_NOTE = "**Synthetic corpus.** These results say nothing about real speakers."
MAX_PARAM_LENGTH = 6000
CALLS_TABLE = "llm_calls.json"


def log_run(
    client: MlflowClient,
    info: RunInfo,
    study: Study,
    run: RunRecord,
    render_plots: PlotRenderer,
    private: bool,
) -> None:
    """Log `run` to the MLflow run `info`. `private` includes models, replies and per-person rows.

    The MLflow run is marked as finished last, so that an interrupted one is logged again.
    """
    calls, versions = list_run_calls(study, run), read_versions(study, run)
    with TemporaryDirectory() as temporary_path:
        directory = Path(temporary_path)
        render_plots(run, directory, private)
        (directory / "run.json").write_bytes(run.to_json())
        if calls:
            table = _build_calls_table(calls, private)
            table.to_json(directory / CALLS_TABLE, orient="split", index=False)
        if private:
            for name in run.files:
                (directory / Path(name).name).write_bytes(read_run_file(study, run, name))
            save_mlflow_model(run, directory)
        client.log_artifacts(info.run_id, temporary_path)

    params = run.params | {f"data.{name}": value for name, value in run.data.items()}
    params["code"] = run.code["source"]
    metrics = _iterate_metrics(study, run, calls)
    client.log_batch(
        info.run_id,
        [Metric(_escape_key(key), value, info.start_time, step) for key, value, step in metrics],
        [Param(key, _format_param(value)) for key, value in params.items() if value is not None],
        [RunTag(key, value) for key, value in _build_tags(run, versions, bool(calls)).items()],
    )
    if corpus_hash := versions["dvc"].get("data/raw"):
        name = "synthetic corpus" if run.synthetic else "corpus"
        corpus = Dataset(name, corpus_hash[:12], "local", json.dumps({"uri": "data/raw"}))
        client.log_inputs(info.run_id, [DatasetInput(corpus)])
    client.set_terminated(info.run_id)


def _build_tags(run: RunRecord, versions: WorkspaceVersions, has_calls: bool) -> dict[str, str]:
    note = f"{run.headline}, with its 95% interval. See `cogledger audit {run.id}`."
    tags = {f"dvc.{path}": md5 for path, md5 in versions["dvc"].items()} | {
        MODEL_FORMAT_TAG: MODEL_FORMAT,
        "cogledger.synthetic": str(run.synthetic).lower(),
        "mlflow.source.name": "dvc repro",
        "mlflow.note.content": f"{SYNTHETIC_NOTE} {note}" if run.synthetic else note,
    }
    if has_mixed_snapshots(run.params):
        tags["cogledger.mixed_snapshots"] = "true"
    if versions["git_commit"]:
        tags["mlflow.source.git.commit"] = versions["git_commit"]
    if has_calls:
        # This tag makes the UI show the file as a table.
        tags["mlflow.loggedArtifacts"] = json.dumps([{"path": CALLS_TABLE, "type": "table"}])
    return tags


def _iterate_metrics(
    study: Study, run: RunRecord, calls: list[AuditedCall]
) -> Iterator[tuple[str, float, int]]:
    """Yield the name, value and step of each metric, count and final learning curve."""
    usage = {
        "llm_calls": len(calls),
        "llm_prompt_tokens": sum(call["prompt_tokens"] or 0 for call in calls),
        "llm_completion_tokens": sum(call["completion_tokens"] or 0 for call in calls),
    }
    external = {
        f"external_{corpus}_{name}": value
        for corpus, metrics in run.external.items()
        for name, value in metrics.items()
    }
    for name, value in {**run.metrics, **external, **run.cohort, **usage}.items():
        if value is not None:
            yield name, value, 0
    if "curves.json" in run.files:
        curves = json.loads(read_run_file(study, run, "curves.json"))[-1]
        for name in curves.keys() - {"repeat", "fold"}:
            yield from ((f"curve_{name}", value, epoch) for epoch, value in enumerate(curves[name]))


def _escape_key(name: str) -> str:
    """MLflow rejects some characters that a class name may contain."""
    return re.sub(r"[^\w -]", lambda match: f"-{ord(match[0]):x}-", name)


def _format_param(value: object) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return text[:MAX_PARAM_LENGTH]


def _build_calls_table(calls: list[AuditedCall], private: bool) -> pd.DataFrame:
    table = pd.DataFrame(calls)
    if not private:
        return table[["id", "stage", "model", "snapshot"]].sort_values("id")
    table["trained_in_folds"] = table["trained_in_folds"].map(json.dumps)
    personal_columns = ["speaker", "reply", "prompt", "trained_in_folds"]
    token_columns = ["prompt_tokens", "completion_tokens"]
    return table[["id", *personal_columns, "stage", "model", "snapshot", *token_columns, "time"]]
