"""The MLflow model among a run's artifacts."""

import warnings
from importlib.metadata import version
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.models import ModelSignature
from mlflow.pyfunc import save_model
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from cogledger.results.record import RunRecord

MODEL_DIRECTORY = "model"
MODEL_CODE = Path(__file__).parents[1] / "pyfunc.py"
# A run without this tag has a copy of pyfunc.py that imports internal modules of format 1.
MODEL_FORMAT_TAG, MODEL_FORMAT = "cogledger.model_format", "2"


def save_mlflow_model(run: RunRecord, artifact_directory: Path) -> None:
    """Package the recipe and the weights in `artifact_directory` as its subdirectory `model`."""
    text_columns = ["file", "prediction"] if run.classes else ["file"]
    numeric_columns = [f"p_{name}" for name in run.classes] or ["prediction", "low", "high"]
    outputs = [ColSpec("string", name) for name in text_columns]
    outputs += [ColSpec("double", name) for name in numeric_columns]
    outputs.append(ColSpec("boolean", "unlike_training", required=False))
    # With None, the probabilities assume the training corpus's prevalence.
    params = ParamSchema([ParamSpec("prevalence", "double", None)]) if run.classes else None
    files = {name: str(artifact_directory / name) for name in ("recipe.json", "model.safetensors")}
    # MLflow warns that there is no input example, which would be somebody's speech.
    with warnings.catch_warnings(record=True):
        save_model(
            artifact_directory / MODEL_DIRECTORY,
            python_model=str(MODEL_CODE),
            artifacts=files,
            signature=ModelSignature(Schema([ColSpec("string", "file")]), Schema(outputs), params),
            # Inferring the requirements takes seconds per model.
            pip_requirements=[f"cogledger=={version('cogledger')}"],
        )
    (artifact_directory / "model.safetensors").unlink()


def migrate_mlflow_model(client: MlflowClient, mlflow_run: Run) -> None:
    """Replace the code of a format-1 model. Registered versions refer to the same directory."""
    run_id = mlflow_run.info.run_id
    if MODEL_FORMAT_TAG in mlflow_run.data.tags:
        return
    if client.list_artifacts(run_id, MODEL_DIRECTORY):
        client.log_artifact(run_id, str(MODEL_CODE), MODEL_DIRECTORY)
    # A deleted run takes no tags, but its model may still be registered.
    if mlflow_run.info.lifecycle_stage != "deleted":
        client.set_tag(run_id, MODEL_FORMAT_TAG, MODEL_FORMAT)
