"""A run as an MLflow model. MLflow copies this file into each model, in place of a pickle.

The copies outlive this release, so they use only cogledger's public API.
"""

from math import nan
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

import cogledger


class RunModel(PythonModel):
    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """Return a row for each path in the column `file`. Files with one stem share a result.

        `params` may have the `prevalence` that a label run's probabilities assume.
        """
        recipe, weights = context.artifacts["recipe.json"], context.artifacts["model.safetensors"]
        prevalence = (params or {}).get("prevalence")
        results = cogledger.apply_model(recipe, weights, model_input["file"], prevalence)
        return pd.DataFrame(map(format_row, results))


def format_row(result: Any) -> dict[str, object]:
    row = {"file": result["file"], "prediction": result["prediction"]}
    if "probabilities" in result:
        row |= {f"p_{name}": value for name, value in result["probabilities"].items()}
    else:
        row["low"], row["high"] = result["interval"] or (nan, nan)
    if "unlike_training" in result:
        row["unlike_training"] = result["unlike_training"]
    return row


set_model(RunModel())
