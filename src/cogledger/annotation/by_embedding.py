"""The `embedding` back end: the topic with the nearest description, and counted disfluencies."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np

from cogledger.annotation.taxonomy import OFF_TOPIC, Taxonomy
from cogledger.features.embedding import embed_text, encode_texts, load_encoder
from cogledger.features.words import PAUSE_PATTERN, split_words
from cogledger.study.schemas.sentence_fields import Sentence

# These require a grammar of the language. `listing` is a value of integration_type.
UNSUPPORTED = ("completeness", "grammaticality", "relationship_type", "listing")
MAX_REPEATED_PHRASE_WORDS = 4
MIN_WORDS_PER_HALF = 4
# The scale of similarities depends on the encoder, so these thresholds are in standard deviations
# of the similarities between topics. The margin is that of the best cluster over the second best.
HIGH_CONFIDENCE_MARGIN = 0.5
MEDIUM_CONFIDENCE_MARGIN = 0.2
MIN_ON_TOPIC_Z_SCORE = 0.5

# Returns one unit vector for each text.
Encoder = Callable[[Sequence[str]], np.ndarray]


class TopicMatch(NamedTuple):
    """The fields of a Sentence that depend only on one text's vector."""

    cluster: str
    topic: str
    confidence: str
    relevance: str
    integration_type: str


def encode_unit_vectors(texts: Sequence[str], model: str, revision: str | None) -> np.ndarray:
    """Return one L2-normalized row for each text.

    Padding changes a vector's low-order bits, so `texts` must come from a single recording.
    """
    encoder = load_encoder(model, revision)
    vectors = encode_texts(encoder, list(texts))
    for row, tokens in enumerate(encoder.tokenizer(list(texts), truncation=False)["input_ids"]):
        if len(tokens) > encoder.max_seq_length:
            vectors[row] = embed_text(texts[row], model, revision)
    return _normalize_rows(vectors)


class TopicMatcher:
    """Annotates sentences by their cosine similarity to the topics of `taxonomy`."""

    def __init__(self, taxonomy: Taxonomy, encoder: Encoder) -> None:
        self.taxonomy, self.encoder = taxonomy, encoder
        self.topics = [
            (cluster_id, topic)
            for cluster_id, cluster in taxonomy.clusters_by_id.items()
            for topic in cluster.topics
        ]
        self.cluster_ids = np.array([cluster_id for cluster_id, _ in self.topics])

    @cached_property
    def topic_vectors(self) -> np.ndarray:
        """For each topic, the vectors of its description and of its cluster's, weighted 2:1."""
        clusters = self.taxonomy.clusters_by_id
        topic_texts = [clusters[cluster_id].topics[topic] for cluster_id, topic in self.topics]
        cluster_texts = [clusters[cluster_id].description for cluster_id, _ in self.topics]
        return _normalize_rows(2 * self.encoder(topic_texts) + self.encoder(cluster_texts))

    @cached_property
    def baseline_similarity(self) -> tuple[float, float]:
        """The mean and standard deviation of similarities between topics of different clusters."""
        is_cross_cluster = self.cluster_ids[:, None] != self.cluster_ids
        similarities = (self.topic_vectors @ self.topic_vectors.T)[is_cross_cluster]
        return float(similarities.mean()), float(similarities.std())

    def annotate_sentences(
        self, texts: Sequence[str], clean_texts: Sequence[str]
    ) -> list[Sentence]:
        """Return the annotations of one recording's sentences.

        Args:
            texts: The sentences in the annotated view.
            clean_texts: The same sentences without their marked disfluencies.
        """
        # The clean text is matched, since fillers bias a sentence towards the meta cluster.
        queries = [
            clean_text or PAUSE_PATTERN.sub("", text)
            for text, clean_text in zip(texts, clean_texts, strict=True)
        ]
        halves = [_split_in_half(query) for query in queries]
        unique_texts = list(dict.fromkeys([*queries, *(half for pair in halves for half in pair)]))
        similarities = self.encoder(unique_texts) @ self.topic_vectors.T
        matches = dict(zip(unique_texts, map(self._match_topic, similarities), strict=True))

        sentences: list[Sentence] = []
        for text, clean_text, query, pair in zip(texts, clean_texts, queries, halves, strict=True):
            match = matches[query]
            half_matches = [matches[half] for half in pair]
            is_integrated = match.relevance == "relevant" and self._is_cross_cluster(half_matches)
            distance = None
            if sentences:
                distance = self.taxonomy.get_distance(sentences[-1]["cluster"], match.cluster)
            sentences.append(
                Sentence(
                    cluster=match.cluster,
                    topic=match.topic,
                    confidence=match.confidence,
                    completeness=None,
                    relevance=match.relevance,
                    grammaticality=None,
                    fluency=rate_fluency(text, clean_text),
                    integration_type="integrated" if is_integrated else match.integration_type,
                    relationship_type=None,
                    semantic_distance=distance,
                )
            )
        return sentences

    def _is_cross_cluster(self, matches: Sequence[TopicMatch]) -> bool:
        """Return whether the matches above low confidence are in several content clusters."""
        cluster_ids = {match.cluster for match in matches if match.confidence != "low"}
        return len(cluster_ids - {self.taxonomy.meta_id}) > 1

    def _match_topic(self, similarities: np.ndarray) -> TopicMatch:
        mean, std = self.baseline_similarity
        meta_id = self.taxonomy.meta_id
        if similarities.max() < mean + MIN_ON_TOPIC_Z_SCORE * std:
            topic = OFF_TOPIC
            if topic not in self.taxonomy.meta.topics:
                meta_similarities = np.where(self.cluster_ids == meta_id, similarities, -np.inf)
                _, topic = self.topics[meta_similarities.argmax()]
            return TopicMatch(meta_id, topic, "low", "off-topic", "unclear")

        cluster_id, topic = self.topics[similarities.argmax()]
        margin = similarities.max() - similarities[self.cluster_ids != cluster_id].max()
        if margin >= HIGH_CONFIDENCE_MARGIN * std:
            confidence = "high"
        elif margin >= MEDIUM_CONFIDENCE_MARGIN * std:
            confidence = "medium"
        else:
            confidence = "low"
        if cluster_id == meta_id:
            relevance = "off-topic" if topic == OFF_TOPIC else "meta"
            return TopicMatch(cluster_id, topic, confidence, relevance, "meta")
        return TopicMatch(cluster_id, topic, confidence, "relevant", "single_focus")


def rate_fluency(text: str, clean_text: str) -> int:
    """Return 7 minus one point for each started tenth of disfluent tokens, and at least 1."""
    words, pause_count = split_words(text), len(PAUSE_PATTERN.findall(text))
    marked_count = len(words) - len(split_words(clean_text))
    # Plain text has no disfluency marks, so only its repetitions can be detected.
    disfluency_count = pause_count + max(marked_count, _count_repeated_words(words))
    return max(1, 7 - ceil(10 * disfluency_count / max(1, len(words) + pause_count)))


def _count_repeated_words(words: list[str]) -> int:
    """Return the number of words in phrases that are immediately repeated."""
    word_count = start = 0
    while start < len(words):
        for length in range(1, MAX_REPEATED_PHRASE_WORDS + 1):
            end = start + length
            if words[start:end] == words[end : end + length]:
                word_count += length
                start = end
                break
        else:
            start += 1
    return word_count


def _split_in_half(text: str) -> list[str]:
    """Return both halves, or an empty list if one has fewer than MIN_WORDS_PER_HALF words."""
    words = split_words(text)
    if (middle := len(words) // 2) < MIN_WORDS_PER_HALF:
        return []
    return [" ".join(words[:middle]), " ".join(words[middle:])]


def _normalize_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
