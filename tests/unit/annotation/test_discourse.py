"""The discourse features, against values derived from their definitions."""

from math import isnan, log2, sqrt
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogledger.annotation.discourse import compute_discourse_features, list_feature_names
from cogledger.annotation.taxonomy import Taxonomy, load_taxonomy
from cogledger.methods.fusion.curated import CURATED_FEATURES, is_curated
from cogledger.study.schemas.sentence_fields import CHOICES, FIELDS

COOKIE_THEFT = load_taxonomy("cookie-theft", Path())
SENTENCE_TABLE = """
C1 boy_on_stool     high   complete relevant  7 6 single_focus spatial
C1 boy_on_stool     high   complete relevant  7 6 single_focus spatial
C2 girl_reaching    high   complete relevant  6 5 integrated   causal
C4 overflowing_sink medium partial  relevant  5 4 integrated   causal
C8 meta_filler      high   fragment meta      2 1 meta         none
C1 boy_on_stool     medium complete relevant  6 4 single_focus temporal
C6 curtains         high   partial  relevant  4 3 listing      spatial
C3 mother_drying    high   complete relevant  7 5 single_focus none
C8 off_topic        low    complete off-topic 5 2 unclear      none
C8 meta_filler      medium fragment meta      1 4 meta         none
"""


def parse_cell(cell):
    return int(cell) if cell.isdigit() else cell


SENTENCES = [
    dict(zip(FIELDS, [*map(parse_cell, row.split()), None], strict=True))
    for row in SENTENCE_TABLE.strip().splitlines()
]
EXPECTED_FEATURES = {
    # Topics occur 3, 2, 1, 1, 1, 1 and 1 times; clusters 3, 3, 1, 1, 1 and 1 times.
    "topic_entropy": log2(10) - (3 * log2(3) + 2) / 10,
    "cluster_entropy": log2(10) - 6 * log2(3) / 10,
    "topic_coverage_ratio": 5 / 32,
    "cluster_coverage_ratio": 5 / 7,
    "unique_clusters": 6,
    "C1_ratio": 0.3,
    "C2_ratio": 0.1,
    "C3_ratio": 0.1,
    "C4_ratio": 0.1,
    "C5_ratio": 0,
    "C6_ratio": 0.1,
    "C7_ratio": 0,
    "C8_ratio": 0.3,
    # Only the first of nine pairs keeps its topic. boy_on_stool and meta_filler are revisited.
    "topic_transition_rate": 8 / 9,
    "topic_revisit_rate": 2 / 9,
    # 1-1 and 1-2 are smooth, 2-4 and 6-3 moderate, 1-6 abrupt. Four pairs include C8.
    "smooth_transition_rate": 2 / 5,
    "moderate_jump_rate": 2 / 5,
    "abrupt_jump_rate": 1 / 5,
    "avg_grammaticality": 5,
    "std_grammaticality": sqrt((4 + 4 + 1 + 0 + 9 + 1 + 1 + 4 + 0 + 16) / 10),
    "min_grammaticality": 1,
    "max_grammaticality": 7,
    "avg_fluency": 4,
    "std_fluency": sqrt((4 + 4 + 1 + 0 + 9 + 0 + 1 + 1 + 4 + 0) / 10),
    "min_fluency": 1,
    "max_fluency": 6,
    "integrated_description_ratio": 0.2,
    "single_focus_ratio": 0.4,
    "listing_ratio": 0.1,
    "meta_ratio": 0.2,
    "content_integration_rate": 2 / 7,
    "causal_relationships": 2,
    "temporal_relationships": 1,
    "spatial_relationships": 3,
    "contrastive_relationships": 0,
    "high_confidence_ratio": 0.6,
    "medium_confidence_ratio": 0.3,
    "low_confidence_ratio": 0.1,
    "clarity_score": 0.75,
    "complete_sentence_ratio": 0.6,
    "fragment_ratio": 0.2,
    "relevant_content_ratio": 0.7,
    "meta_speech_ratio": 0.2,
    "offtopic_ratio": 0.1,
    "unclear_utterance_ratio": 0.1,
    "num_sentences": 10,
}
TRANSITION_FEATURES = {
    name
    for name in EXPECTED_FEATURES
    if name.endswith(("transition_rate", "revisit_rate", "jump_rate"))
}

topics = st.sampled_from(
    [
        (cluster_id, topic)
        for cluster_id, cluster in COOKIE_THEFT.clusters_by_id.items()
        for topic in cluster.topics
    ]
)
sentences = st.builds(
    lambda pair, fields: {"cluster": pair[0], "topic": pair[1]} | fields,
    topics,
    st.fixed_dictionaries({name: st.sampled_from(values) for name, values in CHOICES.items()}),
)
visits = st.lists(st.lists(sentences, min_size=1, max_size=6), min_size=1, max_size=3)


def get_nan_names(features):
    return {name for name, value in features.items() if isnan(value)}


def test_all_46_features_have_the_expected_values():
    assert list_feature_names(COOKIE_THEFT) == list(EXPECTED_FEATURES)
    assert len(EXPECTED_FEATURES) == 46
    assert compute_discourse_features([SENTENCES], COOKIE_THEFT) == pytest.approx(EXPECTED_FEATURES)


def test_contrastive_relationships_are_counted():
    contrasting = [sentence | {"relationship_type": "contrastive"} for sentence in SENTENCES[:3]]
    features = compute_discourse_features([contrasting], COOKIE_THEFT)
    assert features["contrastive_relationships"] == 3


def test_no_pair_spans_two_recordings():
    features = compute_discourse_features([SENTENCES[:6], SENTENCES[6:]], COOKIE_THEFT)
    # The split removes the jump from C1 to C6 and the revisit of meta_filler.
    assert features == pytest.approx(
        EXPECTED_FEATURES
        | {"topic_transition_rate": 7 / 8, "topic_revisit_rate": 1 / 8, "abrupt_jump_rate": 0}
        | {"smooth_transition_rate": 2 / 4, "moderate_jump_rate": 2 / 4}
    )


def test_zero_denominator_gives_zero():
    assert set(compute_discourse_features([[]], COOKIE_THEFT).values()) == {0}
    features = compute_discourse_features([[SENTENCES[4]]], COOKIE_THEFT)
    assert {features[name] for name in [*TRANSITION_FEATURES, "content_integration_rate"]} == {0}


@pytest.mark.parametrize(
    ("field", "dependent_features"),
    [
        ("completeness", {"complete_sentence_ratio", "fragment_ratio"}),
        ("fluency", {"avg_fluency", "std_fluency", "min_fluency", "max_fluency"}),
        (
            "relationship_type",
            {name for name in EXPECTED_FEATURES if name.endswith("_relationships")},
        ),
        ("semantic_distance", set()),
    ],
)
def test_missing_field_makes_only_dependent_features_nan(field, dependent_features):
    recording = [*SENTENCES, SENTENCES[0] | {field: None}]
    for features in (
        compute_discourse_features([recording], COOKIE_THEFT),
        compute_discourse_features([], COOKIE_THEFT, [field]),
    ):
        assert get_nan_names(features) == dependent_features


def test_unsupported_value_has_a_nan_ratio():
    features = compute_discourse_features([SENTENCES], COOKIE_THEFT, ["listing"])
    assert get_nan_names(features) == {"listing_ratio"}


def test_curated_features_scale_with_the_cluster_count():
    assert [name for name in EXPECTED_FEATURES if is_curated(name)] == list(CURATED_FEATURES)
    assert len(CURATED_FEATURES) == 29
    clusters = [{"name": "n", "description": "d", "topics": {f"t{i}": "d"}} for i in range(11)]
    names = list_feature_names(Taxonomy(task="t", clusters=clusters))
    assert (len(names), sum(map(is_curated, names))) == (50, 33)


@given(visits)
def test_ratios_are_bounded_and_consistent(visit):
    features = compute_discourse_features(visit, COOKIE_THEFT)
    assert all(
        0 <= value <= 1 for name, value in features.items() if name.endswith(("_ratio", "_rate"))
    )
    assert sum(
        features[f"{cluster}_ratio"] for cluster in COOKIE_THEFT.clusters_by_id
    ) == pytest.approx(1)
    assert features["cluster_entropy"] <= features["topic_entropy"] + 1e-9
    assert features["topic_revisit_rate"] <= features["topic_transition_rate"]


@given(visits, st.randoms())
def test_only_transition_features_depend_on_sentence_order(visit, random):
    features = compute_discourse_features(visit, COOKIE_THEFT)
    assert compute_discourse_features(visit[::-1], COOKIE_THEFT) == features
    pooled = [sentence for recording in visit for sentence in recording]
    random.shuffle(pooled)
    shuffled = compute_discourse_features([pooled], COOKIE_THEFT)
    assert {name for name in features if shuffled[name] != features[name]} <= TRANSITION_FEATURES
