"""The discourse features that `fusion/features-curated` reads."""

import re

CURATED_FEATURES = (
    *("topic_entropy", "cluster_entropy", "topic_coverage_ratio", "cluster_coverage_ratio"),
    *(f"C{number}_ratio" for number in range(1, 9)),
    *("topic_transition_rate", "topic_revisit_rate"),
    *("smooth_transition_rate", "moderate_jump_rate", "abrupt_jump_rate"),
    *("std_grammaticality", "std_fluency", "integrated_description_ratio", "listing_ratio"),
    *(f"{kind}_relationships" for kind in ("causal", "temporal", "spatial", "contrastive")),
    *("low_confidence_ratio", "fragment_ratio", "offtopic_ratio", "num_sentences"),
)


def is_curated(name: str) -> bool:
    """Return whether `name` is in CURATED_FEATURES, or is the ratio of any other cluster."""
    return name in CURATED_FEATURES or bool(re.fullmatch(r"C\d+_ratio", name))
