"""The pretrained models."""

from typing import Literal

from pydantic import (
    Field,
)

from cogledger.study.settings.section import Section


class WhisperParams(Section):
    model: str = Field("openai/whisper-small", description="A Whisper checkpoint.")
    frames_per_second: Literal[1, 2, 5, 10, 25, 50] = Field(
        5, description="Whisper's 50 frames per second are averaged down to 1, 2, 5, 10, 25 or 50."
    )
    pad: bool = Field(False, description="Pad each segment to 30 s, as transformers does.")


class EmbeddingParams(Section):
    model: str = Field(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        description="A sentence encoder.",
    )


class BertParams(Section):
    model: str = Field(
        "google-bert/bert-base-multilingual-cased", description="The encoder of `baseline/bert`."
    )


class PerplexityParams(Section):
    model: str = Field("distilbert/distilgpt2", description="The ensembles' causal language model.")
