"""The ten fields of an annotated sentence."""

from typing import Any, NotRequired, TypedDict


class Sentence(TypedDict):
    """The annotation of one utterance. CHOICES lists the values of all but the first two fields.

    None marks a field that the back end does not annotate, or a distance that is undefined.
    The `llm` back end adds the id of its `call`, and the `embedding` back end its cache `key`.
    """

    cluster: str
    topic: str
    confidence: str
    completeness: str | None
    relevance: str
    grammaticality: int | None
    fluency: int
    integration_type: str
    relationship_type: str | None
    semantic_distance: int | None
    call: NotRequired[str]
    key: NotRequired[str]


RATINGS = (1, 2, 3, 4, 5, 6, 7)
CHOICES: dict[str, tuple[Any, ...]] = {
    "confidence": ("high", "medium", "low"),
    "completeness": ("complete", "partial", "fragment"),
    "relevance": ("relevant", "meta", "off-topic"),
    "grammaticality": RATINGS,
    "fluency": RATINGS,
    "integration_type": ("integrated", "single_focus", "listing", "meta", "unclear"),
    "relationship_type": ("causal", "temporal", "spatial", "contrastive", "none"),
    "semantic_distance": (1, 2, 3, None),
}
FIELDS = ("cluster", "topic", *CHOICES)
