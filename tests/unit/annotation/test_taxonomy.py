"""Loading and validating taxonomies."""

import json
from pathlib import Path

import pytest

from cogledger.annotation.taxonomy import Taxonomy, load_taxonomy
from cogledger.core.errors import UserError

CLUSTER = "{name: street, description: A street., topics: {dog: A dog.}}"


@pytest.mark.parametrize(
    ("name", "topic_counts"),
    [("cookie-theft", [7, 4, 5, 5, 4, 3, 4, 6]), ("cinderella", [5, 4, 5, 5, 5, 5, 3, 6])],
)
def test_builtin_taxonomy_loads_and_round_trips(name, topic_counts):
    taxonomy = load_taxonomy(name, Path())
    assert [len(cluster.topics) for cluster in taxonomy.clusters_by_id.values()] == topic_counts
    assert Taxonomy(**json.loads(json.dumps(taxonomy.model_dump()))) == taxonomy
    distances = [taxonomy.get_distance("C2", cluster_id) for cluster_id in taxonomy.clusters_by_id]
    assert distances == [1, 1, 1, 2, 2, 3, 3, None]


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("", "is empty"),
        ("task: [", "not valid YAML"),
        ("task: t\nclusters: []", "clusters: List should have at least 1"),
        (f"task: t\nclusters: [{CLUSTER}, {CLUSTER}]", "the topic dog is in two clusters"),
        (
            f"task: t\nclusters: [{CLUSTER}, {{name: n, topics: {{a: b}}}}]",
            "clusters 2 description",
        ),
        (f"task: t\nclusters: [{CLUSTER}]\ncall: invalid", "call: String should match"),
    ],
)
def test_invalid_file_is_a_user_error(tmp_path, text, pattern):
    (tmp_path / "custom.yaml").write_text(text)
    with pytest.raises(UserError, match=rf"custom\.yaml.*{pattern}"):
        load_taxonomy("custom.yaml", tmp_path)


def test_unknown_task_error_lists_the_available_taxonomies(tmp_path):
    (tmp_path / "taxonomies").mkdir()
    (tmp_path / "taxonomies/dog.yaml").write_text(f"task: t\nclusters: [{CLUSTER}]")
    with pytest.raises(UserError, match=r"cinderella, cookie-theft, taxonomies/dog\.yaml"):
        load_taxonomy("dog", tmp_path)
