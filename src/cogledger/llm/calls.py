"""Requests, replies, and the calls that pair them in the ledger."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, Self, TypedDict

from cogledger.core.files import JsonValue
from cogledger.core.hashing import hash_values

KEY_LENGTH = 12


class TextPart(TypedDict):
    type: Literal["text"]
    text: str


class PicturePart(TypedDict):
    """A reference to a picture. The `openai` back end replaces it with the picture's data."""

    type: Literal["picture"]
    sha256: str


class Message(TypedDict):
    role: str
    content: str | list[TextPart | PicturePart]


class RequestSettings(TypedDict):
    """The fields of a Request that come from params.yaml. `options` are free-form."""

    endpoint: str
    model: str
    revision: str | None
    options: dict[str, Any]
    replicate: int


@dataclass(frozen=True)
class Request:
    """Every input that can affect a reply. The names and values of all fields determine `key`.

    `revision` is set for a local model only: a server reports its version in `Reply.snapshot`.
    `schema` is the JSON schema of a structured reply.
    """

    endpoint: str
    model: str
    messages: list[Message]
    options: dict[str, Any] = field(default_factory=dict)
    revision: str | None = None
    replicate: int = 0
    attempt: int = 1
    schema: Mapping[str, JsonValue] | None = None

    @cached_property
    def key(self) -> str:
        return hash_values(asdict(self))

    @property
    def text(self) -> str:
        """The text of all messages, joined by newlines."""
        return "\n".join(map(_get_message_text, self.messages))


@dataclass(frozen=True)
class Reply:
    """`finish` is "stop" after an end-of-sequence token, and "length" at the token limit."""

    text: str
    finish: str
    snapshot: str
    refusal: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class SerializedRequest(RequestSettings):
    messages: list[Message]
    attempt: int
    schema: Mapping[str, JsonValue] | None


class SerializedReply(TypedDict):
    text: str
    finish: str
    snapshot: str
    refusal: str | None
    prompt_tokens: int | None
    completion_tokens: int | None


class SerializedCall(TypedDict):
    """A call as the ledger and calls.jsonl store it."""

    request: SerializedRequest
    reply: SerializedReply
    time: str
    after: str | None


@dataclass(frozen=True)
class Call:
    """`time` is in ISO 8601. `after` is the id of the rejected call that this one retried."""

    request: Request
    reply: Reply
    time: str
    after: str | None = None

    @cached_property
    def id(self) -> str:
        """A prefix of the request's key and a hash of the reply, so either can be looked up."""
        key, reply = self.request.key, self.reply
        reply_hash = hash_values(key, (reply.text, reply.finish, reply.refusal, reply.snapshot))
        return key[:KEY_LENGTH] + reply_hash[:KEY_LENGTH]

    @classmethod
    def from_dict(cls, values: SerializedCall) -> Self:
        """Return the deserialized call. Raises KeyError or TypeError if its fields differ."""
        request, reply = Request(**values["request"]), Reply(**values["reply"])
        return cls(request, reply, values["time"], values["after"])


def _get_message_text(message: Message) -> str:
    if isinstance(content := message["content"], str):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")
