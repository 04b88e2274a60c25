"""Schemas, parsing and validation for requests whose reply is a JSON object."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from cogledger.core.files import JsonValue
from cogledger.llm.calls import Reply, Request

# Without constrained decoding, models often wrap their JSON in a Markdown code fence.
CODE_FENCE_PATTERN = re.compile(r"\s*```(?:json)?(.*)```\s*", re.DOTALL | re.IGNORECASE)


class InvalidReplyError(Exception):
    """The message is a rejection reason, which completes "the reply was"."""


def build_strict_object(properties: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """Return an object schema for OpenAI's strict mode: closed, with every property required."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def apply_local_token_limit(request: Request, max_tokens: int) -> Request:
    """Return `request` with `max_tokens` set, if it is for the local back end and has no limit.

    That back end's default limit is too low for a structured reply.
    """
    has_limit = request.options.keys() & {"max_tokens", "max_completion_tokens"}
    if request.endpoint != "local" or has_limit:
        return request
    return replace(request, options=request.options | {"max_tokens": max_tokens})


def parse_json_object(text: str) -> dict[str, JsonValue]:
    """Return the JSON object in `text`, which may be inside a code fence.

    Raises:
        InvalidReplyError: `text` is not a JSON object, or has a duplicate key at any depth.
    """
    fence = CODE_FENCE_PATTERN.fullmatch(text)
    try:
        value = json.loads(fence[1] if fence else text, object_pairs_hook=_reject_duplicate_keys)
    except ValueError, RecursionError:
        raise InvalidReplyError("not JSON") from None
    if not isinstance(value, dict):
        raise InvalidReplyError("off-schema: not a JSON object")
    return value


def create_validator(parse: Callable[[str], object]) -> Callable[[Reply], str | None]:
    """Return a validator that rejects a reply if `parse` raises InvalidReplyError on its text."""

    def validate_reply(reply: Reply) -> str | None:
        try:
            parse(reply.text)
        except InvalidReplyError as error:
            return str(error)
        return None

    return validate_reply


def _reject_duplicate_keys(pairs: list[tuple[str, JsonValue]]) -> dict[str, JsonValue]:
    if len(values := dict(pairs)) < len(pairs):
        raise InvalidReplyError("off-schema: duplicate sentence number or field")
    return values
