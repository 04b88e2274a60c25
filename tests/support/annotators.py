"""Annotators, transcripts and a stub encoder for the tests of annotation."""

import zlib
from functools import cache
from pathlib import Path

import numpy as np

from cogledger.annotation import annotator as annotator_module
from cogledger.annotation.config import EmbeddingAnnotator, LlmAnnotator
from cogledger.annotation.prompt import AnnotationPrompt
from cogledger.annotation.taxonomy import load_taxonomy
from cogledger.annotation.transcript import Transcript
from cogledger.core.hub import PinnedModel
from cogledger.features.words import split_words
from cogledger.llm.calls import RequestSettings
from cogledger.pipeline.templates import TEMPLATE_DIRECTORY
from cogledger.study.schemas.sentence_fields import Sentence
from cogledger.study.settings.models import EmbeddingParams

COOKIE_THEFT = load_taxonomy("cookie-theft", Path())
REQUEST_SETTINGS = RequestSettings(
    endpoint="loopback", model="stub", revision=None, options={}, replicate=0
)
LLM_ANNOTATOR = LlmAnnotator(
    view="verbatim",
    taxonomy=COOKIE_THEFT,
    request=REQUEST_SETTINGS,
    prompt=AnnotationPrompt.from_file(TEMPLATE_DIRECTORY / "prompts/annotate.yaml"),
    sentences_per_call=60,
)
EMBEDDING_ANNOTATOR = EmbeddingAnnotator(
    view="verbatim", taxonomy=COOKIE_THEFT, encoder=PinnedModel(EmbeddingParams().model, None)
)
VALID_SENTENCE = Sentence(
    cluster="C1",
    topic="cookie_jar",
    confidence="high",
    completeness="complete",
    relevance="relevant",
    grammaticality=7,
    fluency=6,
    integration_type="listing",
    relationship_type="none",
    semantic_distance=None,
)


def create_transcript(speaker, sentence_count=4):
    texts = [f"{speaker} says thing {index} ." for index in range(sentence_count)]
    return Transcript(f"rec-{speaker}", speaker, texts, texts)


def encode_bag_of_words(texts):
    """Return unit vectors that are similar if the texts share words of over three letters."""
    vectors = np.zeros((len(texts), 4096))
    for row, text in enumerate(texts):
        for word in [word for word in split_words(text) if len(word) > 3] or [text]:
            vectors[row, zlib.crc32(word.encode()) % 4096] = 1
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def install_stub_encoder(monkeypatch):
    """Make the embedding back end use `encode_bag_of_words`, and return a log of its inputs."""
    encoded_texts = []

    def encode_texts(texts, model, revision):
        encoded_texts.extend(texts)
        return encode_bag_of_words(texts)

    # A separate cache keeps the stub out of other tests.
    create_matcher = cache(annotator_module._create_matcher.__wrapped__)
    monkeypatch.setattr(annotator_module, "_create_matcher", create_matcher)
    monkeypatch.setattr(annotator_module, "encode_unit_vectors", encode_texts)
    return encoded_texts
