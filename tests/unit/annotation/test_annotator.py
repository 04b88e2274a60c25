"""Cached annotation with the `embedding` back end."""

from pathlib import Path

import pandas as pd
import pytest
from support.annotators import EMBEDDING_ANNOTATOR, create_transcript, install_stub_encoder

from cogledger.annotation.annotator import annotate_transcripts, compute_visit_features
from cogledger.annotation.taxonomy import load_taxonomy
from cogledger.annotation.transcript import Transcript
from cogledger.core.executor.cached import CachedExecutor
from cogledger.core.fingerprint import compute_fingerprint
from cogledger.core.store import Store
from cogledger.corpus.transcripts.formats import parse_transcript
from cogledger.llm.ledger import Ledger
from cogledger.study.settings.llm import LlmParams


def annotate_by_embedding(transcripts, store_directory, annotator=EMBEDDING_ANNOTATOR):
    store = Store(store_directory)
    annotations, _ = annotate_transcripts(
        transcripts,
        annotator,
        ledger=Ledger(store),
        llm=LlmParams(),
        executor=CachedExecutor(store, 1),
        task_code=compute_fingerprint("cogledger.annotation.by_embedding"),
    )
    return annotations


def test_only_a_new_recording_is_encoded(monkeypatch, tmp_path):
    encoded_texts = install_stub_encoder(monkeypatch)
    old_transcript, new_transcript = create_transcript("anna"), create_transcript("bert")
    (expected,) = annotate_by_embedding([old_transcript], tmp_path)
    encoded_texts.clear()
    assert annotate_by_embedding([new_transcript, old_transcript], tmp_path)[1] == expected
    assert [text for text in encoded_texts if " says " in text] == new_transcript.verbatim


@pytest.mark.slow
def test_default_encoder_handles_other_languages_and_long_sentences(tmp_path):
    # Model-labelled.
    expected_clusters = {
        "o menino está roubando biscoitos .": "C1",
        "la niña le pide una galleta .": "C2",
        "お母さんはお皿を拭いています。": "C3",
        "das Wasser läuft auf den Boden .": "C4",
        "não sei .": "C8",
        "well let me see " * 35 + "there are curtains at the open window " * 60: "C6",
    }
    transcript = Transcript("rec", "anna", list(expected_clusters), list(expected_clusters))
    (sentences,) = annotate_by_embedding([transcript], tmp_path / "first")
    assert [sentence["cluster"] for sentence in sentences] == list(expected_clusters.values())
    transcripts = [create_transcript("bert"), transcript]
    assert annotate_by_embedding(transcripts, tmp_path / "second")[1] == sentences


@pytest.mark.slow
def test_most_features_vary_across_the_cinderella_corpus(shared_data, tmp_path):
    taxonomy = load_taxonomy("cinderella", Path())
    annotator = EMBEDDING_ANNOTATOR.model_copy(update={"taxonomy": taxonomy})
    transcripts = []
    for path in sorted((shared_data / "cinderella").glob("*_Cinderella.txt")):
        texts = [
            utterance.verbatim
            for utterance in parse_transcript(path.read_text("utf-8"), ".txt").utterances
        ]
        transcripts.append(Transcript(path.stem, path.stem, texts, texts))
    annotations = annotate_by_embedding(transcripts, tmp_path, annotator)
    features = pd.DataFrame(
        [compute_visit_features([sentences], annotator) for sentences in annotations]
    )
    assert features.shape == (60, 46)
    assert (features.nunique() > 1).sum() >= 30
