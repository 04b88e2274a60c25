"""A prediction for a new recording, with the intermediate values that explain it."""

from dataclasses import dataclass

import pandas as pd

from cogledger.evaluation.contract import FusionExplanation
from cogledger.results.types import Prediction


@dataclass(frozen=True)
class PredictionResult:
    """Each field but `prediction` is None or empty if the run does not compute it.

    Attributes:
        text: The transcript that the model read.
        sentences: The annotated sentences.
        features: The discourse features.
        segments: The start and end of each audio segment, in milliseconds.
        explanation: The result of the method's `explain`.
    """

    prediction: Prediction
    text: str | None
    sentences: pd.DataFrame | None
    features: pd.Series | None
    segments: list[tuple[int, int]]
    explanation: FusionExplanation | None
