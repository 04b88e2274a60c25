"""The discourse features of a visit: 46 with a taxonomy of eight clusters."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from math import log2, nan
from statistics import fmean, pstdev
from typing import cast

from cogledger.annotation.taxonomy import Taxonomy
from cogledger.study.schemas.sentence_fields import Sentence


def list_feature_names(taxonomy: Taxonomy) -> list[str]:
    """Return the names of the features, in the order of `compute_discourse_features`."""
    return list(compute_discourse_features([], taxonomy))


def compute_discourse_features(
    recordings: Sequence[Sequence[Sentence]], taxonomy: Taxonomy, unsupported: Collection[str] = ()
) -> dict[str, float]:
    """Return a visit's features by name. One that depends on a missing field is NaN.

    Args:
        recordings: The sentences of each of the visit's recordings, which are pooled.
        taxonomy: The taxonomy with which they were annotated.
        unsupported: The fields, and the values of other fields, that the back end never outputs.
    """
    sentences = [sentence for recording in recordings for sentence in recording]
    sentence_count = len(sentences)

    def is_missing(field: str) -> bool:
        return field in unsupported or any(sentence.get(field) is None for sentence in sentences)

    def count_values(field: str, *values: str) -> float:
        if is_missing(field) or all(value in unsupported for value in values):
            return nan
        return sum(sentence.get(field) in values for sentence in sentences)

    def compute_share(field: str, value: str) -> float:
        return _compute_ratio(count_values(field, value), sentence_count)

    features = _compute_diversity_features(sentences, taxonomy)
    features |= _compute_transition_features(recordings, taxonomy)
    for field in ("grammaticality", "fluency"):
        ratings = [cast(int, sentence.get(field)) for sentence in sentences] or [0]
        for name, statistic in (("avg", fmean), ("std", pstdev), ("min", min), ("max", max)):
            features[f"{name}_{field}"] = nan if is_missing(field) else statistic(ratings)
    integrated_count = count_values("integration_type", "integrated")
    content_count = count_values("integration_type", "integrated", "single_focus", "listing")
    features |= {
        "integrated_description_ratio": compute_share("integration_type", "integrated"),
        "single_focus_ratio": compute_share("integration_type", "single_focus"),
        "listing_ratio": compute_share("integration_type", "listing"),
        "meta_ratio": compute_share("integration_type", "meta"),
        "content_integration_rate": _compute_ratio(integrated_count, content_count),
    }
    for kind in ("causal", "temporal", "spatial", "contrastive"):
        features[f"{kind}_relationships"] = count_values("relationship_type", kind)
    for level in ("high", "medium", "low"):
        features[f"{level}_confidence_ratio"] = compute_share("confidence", level)
    clarity_sum = count_values("confidence", "high") + count_values("confidence", "medium") / 2
    features |= {
        "clarity_score": _compute_ratio(clarity_sum, sentence_count),
        "complete_sentence_ratio": compute_share("completeness", "complete"),
        "fragment_ratio": compute_share("completeness", "fragment"),
        "relevant_content_ratio": compute_share("relevance", "relevant"),
        "meta_speech_ratio": compute_share("relevance", "meta"),
        "offtopic_ratio": compute_share("relevance", "off-topic"),
        "unclear_utterance_ratio": compute_share("integration_type", "unclear"),
        "num_sentences": sentence_count,
    }
    return {name: float(value) for name, value in features.items()}


def _compute_diversity_features(
    sentences: Sequence[Sentence], taxonomy: Taxonomy
) -> dict[str, float]:
    topic_counts = Counter(sentence["topic"] for sentence in sentences)
    cluster_counts = Counter(sentence["cluster"] for sentence in sentences)
    content_topics = {topic for cluster in taxonomy.clusters for topic in cluster.topics}
    covered_clusters = set(cluster_counts) - {taxonomy.meta_id}
    return {
        "topic_entropy": _compute_entropy(topic_counts.values()),
        "cluster_entropy": _compute_entropy(cluster_counts.values()),
        "topic_coverage_ratio": len(content_topics & set(topic_counts)) / len(content_topics),
        "cluster_coverage_ratio": len(covered_clusters) / len(taxonomy.clusters),
        "unique_clusters": len(cluster_counts),
    } | {
        f"{cluster_id}_ratio": _compute_ratio(cluster_counts[cluster_id], len(sentences))
        for cluster_id in taxonomy.clusters_by_id
    }


def _compute_transition_features(
    recordings: Iterable[Sequence[Sentence]], taxonomy: Taxonomy
) -> dict[str, float]:
    """Return rates over pairs of consecutive sentences. No pair spans two recordings."""
    transition_count = revisit_count = 0
    distance_counts: Counter[int | None] = Counter()
    for recording in recordings:
        earlier_topics = set()
        for previous, current in pairwise(recording):
            distance_counts[taxonomy.get_distance(previous["cluster"], current["cluster"])] += 1
            if previous["topic"] != current["topic"]:
                transition_count += 1
                revisit_count += current["topic"] in earlier_topics
                earlier_topics.add(previous["topic"])
    pair_count = distance_counts.total()
    content_pair_count = pair_count - distance_counts[None]
    return {
        "topic_transition_rate": _compute_ratio(transition_count, pair_count),
        "topic_revisit_rate": _compute_ratio(revisit_count, pair_count),
        "smooth_transition_rate": _compute_ratio(distance_counts[1], content_pair_count),
        "moderate_jump_rate": _compute_ratio(distance_counts[2], content_pair_count),
        "abrupt_jump_rate": _compute_ratio(distance_counts[3], content_pair_count),
    }


def _compute_entropy(counts: Collection[int]) -> float:
    """Return the Shannon entropy in bits. Sorting makes the sum independent of the order."""
    total = sum(counts)
    return sum(count / total * log2(total / count) for count in sorted(counts))


def _compute_ratio(numerator: float, denominator: float) -> float:
    """Return the quotient. A zero denominator gives 0, or NaN if the numerator is NaN."""
    return numerator / denominator if denominator else numerator * 0
