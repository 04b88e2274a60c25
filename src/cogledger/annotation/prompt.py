"""The annotation prompt, and the schema and parser of its reply."""

from collections.abc import Sequence
from typing import Self, cast

from pydantic import model_validator

from cogledger.annotation.taxonomy import Taxonomy
from cogledger.core.errors import format_truncated_list
from cogledger.core.files import JsonValue
from cogledger.llm.calls import Message
from cogledger.llm.prompt import Prompt, check_placeholders
from cogledger.llm.structured import InvalidReplyError, build_strict_object, parse_json_object
from cogledger.study.schemas.sentence_fields import CHOICES, FIELDS, Sentence

PLACEHOLDERS = {"task", "clusters", "meta", "sentences", "count"}
REQUIRED_PLACEHOLDERS = {"clusters", "sentences"}


class AnnotationPrompt(Prompt):
    """The contents of prompts/annotate.yaml."""

    @model_validator(mode="after")
    def _validate_placeholders(self) -> Self:
        check_placeholders(f"{self.system}\n{self.user}", PLACEHOLDERS, REQUIRED_PLACEHOLDERS)
        return self

    def build_messages(self, texts: Sequence[str], taxonomy: Taxonomy) -> list[Message]:
        """Return the chat messages that request the annotation of `texts`, numbered from 1."""
        cluster_lines = []
        for cluster_id, cluster in taxonomy.clusters_by_id.items():
            cluster_lines.append(f"{cluster_id} ({cluster.name}): {cluster.description}")
            for topic, description in cluster.topics.items():
                cluster_lines.append(f"  {topic}: {description}")
        sentence_lines = [
            f"{number}. {' '.join(text.split())}" for number, text in enumerate(texts, 1)
        ]
        return self.render_messages(
            {
                "task": taxonomy.task,
                "clusters": "\n".join(cluster_lines),
                "meta": taxonomy.meta_id,
                "sentences": "\n".join(sentence_lines),
                "count": len(texts),
            }
        )


def build_reply_schema(sentence_count: int, taxonomy: Taxonomy) -> dict[str, JsonValue]:
    """Return a JSON schema with a property for each sentence and a branch for each cluster.

    A server that enforces it can neither skip a sentence nor pair a topic with the wrong cluster.
    """
    fields = {name: {"$ref": f"#/$defs/{name}"} for name in CHOICES}
    branches = [
        build_strict_object(
            {
                "cluster": _build_enum_schema([cluster_id]),
                "topic": _build_enum_schema(list(cluster.topics)),
                **fields,
            }
        )
        for cluster_id, cluster in taxonomy.clusters_by_id.items()
    ]
    definitions = {name: _build_enum_schema(values) for name, values in CHOICES.items()}
    sentences = {key: {"$ref": "#/$defs/sentence"} for key in _list_sentence_keys(sentence_count)}
    return {
        **build_strict_object(sentences),
        "$defs": {**definitions, "sentence": {"anyOf": branches}},
    }


def parse_sentences(text: str, sentence_count: int, taxonomy: Taxonomy) -> list[Sentence]:
    """Return the sentences of a reply, sorted by number.

    Raises:
        InvalidReplyError: The reply violates `build_reply_schema`, which not all servers enforce.
    """
    reply = parse_json_object(text)
    keys = _list_sentence_keys(sentence_count)
    if unexpected := [key for key in reply if key not in keys]:
        raise InvalidReplyError(f"off-schema: {unexpected[0]!r:.30} is not a sentence number")
    if missing := [key for key in keys if key not in reply]:
        raise InvalidReplyError(f"missing sentence {format_truncated_list(missing)}")
    sentences = {key: _validate_sentence(key, value, taxonomy) for key, value in reply.items()}
    return [sentences[key] for key in keys]


def _list_sentence_keys(sentence_count: int) -> list[str]:
    return [str(number) for number in range(1, sentence_count + 1)]


def _build_enum_schema(values: Sequence[str | int | None]) -> dict[str, JsonValue]:
    if None in values:
        non_null = [value for value in values if value is not None]
        return {"anyOf": [_build_enum_schema(non_null), {"type": "null"}]}
    return {"type": "string" if isinstance(values[0], str) else "integer", "enum": list(values)}


def _validate_sentence(key: str, value: JsonValue, taxonomy: Taxonomy) -> Sentence:
    if not isinstance(value, dict) or set(value) != set(FIELDS):
        raise InvalidReplyError(f"off-schema: sentence {key} has missing or unexpected fields")
    clusters = taxonomy.clusters_by_id
    for field, choices in (CHOICES | {"cluster": tuple(clusters)}).items():
        # `True in (1, 2)` is true in Python, but not in JSON Schema.
        if value[field] not in choices or isinstance(value[field], bool):
            raise InvalidReplyError(f"off-schema: sentence {key} has {field} {value[field]!r:.30}")
    # The topic may be unhashable, so it is looked up in a list.
    if value["topic"] not in list(clusters[value["cluster"]].topics):
        raise InvalidReplyError(f"off-schema: sentence {key} has a topic outside its cluster")
    return cast(Sentence, value)
