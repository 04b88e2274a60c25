"""The `openai` back end, for any server with a compatible chat completions API."""

import asyncio
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from cogledger.core.errors import UserError
from cogledger.core.files import JsonValue
from cogledger.llm.calls import Message, PicturePart, Reply, Request, TextPart
from cogledger.study.settings.llm import LlmParams

if TYPE_CHECKING:
    from openai import AsyncOpenAI

# More than the requests of one speaker, so reaching it indicates a server failure.
MAX_CONSECUTIVE_FAILURES = 8
FATAL_STATUS_CODES = (401, 402, 403, 404)
QUOTA_ERROR_CODE = "insufficient_quota"
# A shorter API key is a placeholder, and redacting it would corrupt unrelated text.
MIN_REDACTED_KEY_LENGTH = 8


class NoReplyError(Exception):
    """The requests at `indices` failed after all retries."""

    def __init__(self, message: str, indices: list[int]) -> None:
        super().__init__(message)
        self.indices = indices


def request_completions(
    requests: Sequence[Request], llm: LlmParams, picture_urls: Mapping[str, str]
) -> Iterator[tuple[int, Reply]]:
    """Yield each request's index and reply on arrival, with `llm.concurrency` requests in flight.

    Requests in flight are awaited before an error is raised, so that no reply is lost.

    Raises:
        UserError: The server rejected the API key, the URL or the model, or the quota is exhausted.
        NoReplyError: Requests failed for any other reason.
    """
    api_key = os.environ.get("OPENAI_API_KEY", "").strip()
    client = _create_client(llm, api_key)
    unsent = iter(enumerate(requests))
    in_flight: dict[asyncio.Task[Reply], int] = {}
    failed_indices: list[int] = []
    error_message, consecutive_failures, is_fatal = "", 0, False
    with asyncio.Runner() as runner:
        while True:
            if not is_fatal and consecutive_failures < MAX_CONSECUTIVE_FAILURES:
                for index, request in islice(unsent, llm.concurrency - len(in_flight)):
                    coroutine = _send_request(client, request, picture_urls)
                    in_flight[runner.get_loop().create_task(coroutine)] = index
            if not in_flight:
                break
            done, _ = runner.run(asyncio.wait(in_flight, return_when=asyncio.FIRST_COMPLETED))
            for task in done:
                index = in_flight.pop(task)
                if (error := task.exception()) is None:
                    consecutive_failures = 0
                    yield index, task.result()
                elif not is_fatal:
                    consecutive_failures += 1
                    failed_indices.append(index)
                    error_message = f"{error} {error.__cause__ or ''}".strip()
                    is_fatal = _is_fatal_error(error)
        runner.run(client.close())
    # Some servers echo an invalid key in the error response.
    if len(api_key) >= MIN_REDACTED_KEY_LENGTH:
        error_message = error_message.replace(api_key, "[key]")
    if is_fatal:
        raise UserError(
            f"{llm.base_url} rejected the request: {error_message}\n"
            "Check llm.base_url, llm.model, OPENAI_API_KEY and the account's quota."
        )
    if failed_indices:
        raise NoReplyError(error_message, failed_indices)


def _create_client(llm: LlmParams, api_key: str) -> AsyncOpenAI:
    import openai

    return openai.AsyncOpenAI(
        base_url=llm.base_url,
        api_key=api_key or "unused",
        timeout=llm.timeout,
        max_retries=llm.retries,
        # A proxy or a redirect would send speech to a host other than llm.base_url's.
        http_client=openai.DefaultAsyncHttpxClient(
            trust_env=llm.is_remote,
            follow_redirects=False,
            event_hooks={"response": [_adjust_retry_policy]},
        ),
    )


def _is_fatal_error(error: BaseException) -> bool:
    status_code, body = getattr(error, "status_code", 0), getattr(error, "body", "")
    return status_code in FATAL_STATUS_CODES or QUOTA_ERROR_CODE in str(body)


async def _adjust_retry_policy(response: Any) -> None:
    """Make the client retry a 2xx response with a malformed body, and never a quota error."""
    await response.aread()
    if response.is_success:
        try:
            response.json()["choices"][0]["message"]
        except ValueError, LookupError, TypeError:
            response.status_code = 502
    elif QUOTA_ERROR_CODE in response.text:
        response.headers["x-should-retry"] = "false"


def _encode_message(message: Message, picture_urls: Mapping[str, str]) -> JsonValue:
    def encode_part(part: TextPart | PicturePart) -> JsonValue:
        if part["type"] == "picture":
            return {"type": "image_url", "image_url": {"url": picture_urls[part["sha256"]]}}
        return {"type": "text", "text": part["text"]}

    content = message["content"]
    encoded = content if isinstance(content, str) else [encode_part(part) for part in content]
    return {"role": message["role"], "content": encoded}


async def _send_request(
    client: AsyncOpenAI, request: Request, picture_urls: Mapping[str, str]
) -> Reply:
    body = {}
    if request.schema:
        json_schema = {"name": "reply", "strict": True, "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": json_schema}
    messages: list[Any] = [_encode_message(message, picture_urls) for message in request.messages]
    # Servers differ in the options that they accept, so no default option is added.
    completion = await client.chat.completions.create(
        model=request.model, messages=messages, extra_body=body | request.options
    )
    choice, usage = completion.choices[0], completion.usage
    return Reply(
        text=(choice.message.content or "").encode(errors="replace").decode(),
        finish=choice.finish_reason or "stop",
        snapshot=completion.model or request.model,
        refusal=choice.message.refusal,
        prompt_tokens=usage.prompt_tokens if usage else None,
        completion_tokens=usage.completion_tokens if usage else None,
    )
