"""An annotator's configuration, as plans and recipes store it."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from cogledger.annotation.prompt import AnnotationPrompt
from cogledger.annotation.taxonomy import Taxonomy
from cogledger.core.hub import PinnedModel
from cogledger.llm.calls import RequestSettings
from cogledger.study.settings.section import TextView


class EmbeddingAnnotator(BaseModel, frozen=True):
    backend: Literal["embedding"] = "embedding"
    view: TextView
    taxonomy: Taxonomy
    encoder: PinnedModel


class LlmAnnotator(BaseModel, frozen=True):
    backend: Literal["llm"] = "llm"
    view: TextView
    taxonomy: Taxonomy
    request: RequestSettings
    prompt: AnnotationPrompt
    sentences_per_call: int


Annotator = Annotated[EmbeddingAnnotator | LlmAnnotator, Field(discriminator="backend")]
