"""The `embedding` annotation back end, with a stub encoder."""

import numpy as np
import pytest
from support.annotators import COOKIE_THEFT, EMBEDDING_ANNOTATOR, encode_bag_of_words

from cogledger.annotation.annotator import compute_visit_features
from cogledger.annotation.by_embedding import TopicMatcher, rate_fluency


@pytest.mark.parametrize(
    ("verbatim", "clean", "expected"),
    [
        ("the boy falls .", None, 7),
        ("uh one two three four five six seven eight nine", "1 2 3 4 5 6 7 8 9", 6),
        ("the (..) boy is falling .", "the boy is falling .", 5),
        ("o menino o menino caiu do banco alto .", None, 4),
        ("お母さん お母さん が 皿 を 洗う", None, 5),
        ("um .", "", 1),
    ],
)
def test_fluency_decreases_with_the_share_of_disfluencies(verbatim, clean, expected):
    assert rate_fluency(verbatim, verbatim if clean is None else clean) == expected


def test_fields_follow_from_the_nearest_topic():
    texts = [
        "The curtains are tied back.",
        "faucet left water running while woman wearing apron dress",
        "shall I begin, is that enough?",
        "Quarterly dividends fell.",
    ]
    sentences = TopicMatcher(COOKIE_THEFT, encode_bag_of_words).annotate_sentences(texts, texts)
    assert [(s["relevance"], s["integration_type"], s["semantic_distance"]) for s in sentences] == [
        ("relevant", "single_focus", None),
        ("relevant", "integrated", 2),
        ("meta", "meta", None),
        ("off-topic", "unclear", None),
    ]
    assert [(s["topic"], s["confidence"]) for s in sentences[::3]] == [
        ("curtains", "high"),
        ("off_topic", "low"),
    ]
    unsupported_fields = ("completeness", "grammaticality", "relationship_type")
    assert {sentence[field] for sentence in sentences for field in unsupported_fields} == {None}
    features = compute_visit_features([sentences], EMBEDDING_ANNOTATOR)
    assert np.isnan(list(features.values())).sum() == 11
