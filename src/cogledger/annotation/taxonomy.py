"""Taxonomies: the topics of a speech task, grouped into clusters."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, StringConstraints, model_validator

from cogledger.core.errors import UserError
from cogledger.core.yaml_files import read_yaml_model
from cogledger.study.schemas.columns import CALL_ID

BUILTIN_DIRECTORY = Path(__file__).parent / "taxonomies"
OFF_TOPIC = "off_topic"

NonEmptyText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
TopicName = Annotated[str, StringConstraints(pattern=r"^[\w-]+$")]


class Cluster(BaseModel, extra="forbid", frozen=True, coerce_numbers_to_str=True):
    """A group of related topics. `topics` has the description of each by name."""

    name: NonEmptyText
    description: NonEmptyText
    topics: dict[TopicName, NonEmptyText] = Field(min_length=1)


DEFAULT_META_CLUSTER = Cluster(
    name="meta-discourse",
    description="The speaker hesitates, or talks about the task or about themselves.",
    topics={
        "meta_filler": "Only fillers: um, uh, well, so, okay, yeah, let me see.",
        "uncertainty": "Doubt: I don't know, I'm not sure what that is, maybe, I guess.",
        "self_correction": "Taking something back: no, wait, sorry, that's wrong, I mean.",
        "retrieval_difficulty": "A lost word: what do you call it, I forgot, I can't remember.",
        OFF_TOPIC: "Something else: my own life, my health, my job, where I used to live.",
        "task_management": "Starting or ending: shall I begin, is that enough, that's all, done.",
    },
)


class Taxonomy(BaseModel, extra="forbid", frozen=True):
    """The contents of a taxonomy file.

    Attributes:
        task: A description of the speech task.
        call: The id of the LLM call that drafted the taxonomy, if any.
        clusters: The content clusters, ordered so that related ones are adjacent.
        meta: The cluster for hesitations and remarks about the task.
    """

    task: NonEmptyText
    call: str | None = Field(None, pattern=CALL_ID)
    clusters: list[Cluster] = Field(min_length=1)
    meta: Cluster = DEFAULT_META_CLUSTER

    @model_validator(mode="after")
    def _check_unique_topics(self) -> Self:
        clusters = self.clusters_by_id.values()
        topic_counts = Counter(topic for cluster in clusters for topic in cluster.topics)
        if duplicates := [topic for topic, count in topic_counts.items() if count > 1]:
            raise ValueError(f"the topic {duplicates[0]} is in two clusters")
        return self

    @property
    def clusters_by_id(self) -> dict[str, Cluster]:
        """Every cluster by its id, from C1. The meta cluster is the last."""
        clusters = [*self.clusters, self.meta]
        return {f"C{number}": cluster for number, cluster in enumerate(clusters, 1)}

    @property
    def meta_id(self) -> str:
        return f"C{len(self.clusters) + 1}"

    def get_distance(self, first_id: str, second_id: str) -> int | None:
        """Return the published distance of two clusters, 1 to 3, or None for the meta cluster."""
        if self.meta_id in (first_id, second_id):
            return None
        offset = abs(int(first_id[1:]) - int(second_id[1:]))
        return 1 if offset <= 1 else 2 if offset <= 3 else 3


def load_taxonomy(task: str, root: Path) -> Taxonomy:
    """Return the built-in taxonomy named `task`, or else the one at the path `root / task`.

    Raises:
        UserError: Neither exists, or the file is invalid.
    """
    builtin_paths = {path.stem: path for path in sorted(BUILTIN_DIRECTORY.glob("*.yaml"))}
    path = builtin_paths.get(task, root / task)
    if not path.is_file():
        study_paths = sorted(f"taxonomies/{file.name}" for file in root.glob("taxonomies/*.yaml"))
        raise UserError(
            f"params.yaml: task is {task}, which is neither a built-in taxonomy nor a file in the "
            f"study. Set it to one of {', '.join([*builtin_paths, *study_paths])}, "
            "or draft another with `cogledger taxonomy NAME`."
        )
    return read_yaml_model(Taxonomy, path, f"the taxonomy {task}")
