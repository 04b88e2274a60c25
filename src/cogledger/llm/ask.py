"""Resolving questions to validated replies. Only requests that the ledger lacks are sent."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from filelock import FileLock

from cogledger.core.errors import UserError, format_truncated_list
from cogledger.core.progress import log_status, track_progress
from cogledger.llm.calls import Call, Reply, Request
from cogledger.llm.ledger import Ledger
from cogledger.llm.server import NoReplyError, request_completions
from cogledger.study.settings.llm import LlmParams

MAX_ATTEMPTS = 2
BYTES_PER_TOKEN = 4
# Ollama truncates to at least half of its smallest context window. A lower prompt token count
# comes from a server that does not count tokens, or that omits cached ones.
MIN_TRUNCATED_PROMPT_TOKENS = 1000
REPLY_TRUNCATED = "cut off at the token limit"
PROMPT_TRUNCATED = "based on a prompt that the server truncated"

# Returns None for a valid reply, or else a rejection reason that completes "the reply was".
Validator = Callable[[Reply], str | None]


@dataclass
class Question:
    """A request and its attempts. `ask_questions` fills in the last three attributes.

    Attributes:
        speaker: The speaker whose speech the request contains, if any.
        request: The request of the first attempt.
        validator: Overrides the validator that is passed to `ask_questions`.
        calls: One call for each attempt.
        rejection: The reason that the last reply was rejected, or None if it was accepted.
        new_call_count: The number of `calls` that were sent, not read from the ledger.
    """

    speaker: str | None
    request: Request
    validator: Validator | None = None
    calls: list[Call] = field(default_factory=list)
    rejection: str | None = None
    new_call_count: int = field(default=0, compare=False)

    def plan_retries(self) -> Sequence[Question]:
        """Return the questions to ask after a rejection: none after MAX_ATTEMPTS attempts."""
        return [self] if len(self.calls) < MAX_ATTEMPTS else []


class RequiredQuestion(Question):
    """A question for which rejections read from the ledger do not count towards MAX_ATTEMPTS."""

    def plan_retries(self) -> Sequence[Question]:
        return [self] if self.new_call_count < MAX_ATTEMPTS else []


def ask_questions(
    questions: Sequence[Question],
    validator: Validator | None,
    ledger: Ledger,
    llm: LlmParams,
    picture_urls: Mapping[str, str] | None = None,
) -> None:
    """Fill in each question's `calls` and `rejection`, retrying those whose reply is rejected.

    Args:
        questions: Their requests must share an endpoint, a model and options.
        validator: The default for questions without one. Truncated, refused and empty replies are
            rejected before it is called.
        ledger: Is searched before a request is sent, and records each reply on arrival.
        llm: The back end and its limits.
        picture_urls: The data URL of each picture in the requests, by SHA-256.

    Raises:
        UserError: `llm` does not permit a request that must be sent, or the back end fails.
    """
    pending = list(questions)
    call_budget = llm.max_calls
    ledger.store.directory.mkdir(parents=True, exist_ok=True)
    # Concurrent experiments would otherwise both send the same request.
    with FileLock(ledger.store.directory / "calls.lock"):
        while pending:
            call_budget -= _run_attempt(
                pending, validator, ledger, llm, picture_urls or {}, call_budget
            )
            rejected = [question for question in pending if question.rejection]
            pending = [retry for question in rejected for retry in question.plan_retries()]


def _run_attempt(
    questions: Sequence[Question],
    default_validator: Validator | None,
    ledger: Ledger,
    llm: LlmParams,
    picture_urls: Mapping[str, str],
    call_budget: int,
) -> int:
    """Append one call to each question, and return the number of requests sent."""
    requests = [replace(q.request, attempt=len(q.calls) + 1) for q in questions]
    speakers_by_key: dict[str, set[str]] = defaultdict(set)
    previous_call_ids = {}
    for question, request in zip(questions, requests, strict=True):
        previous_call_ids[request.key] = question.calls[-1].id if question.calls else None
        if question.speaker is not None:
            speakers_by_key[request.key].add(question.speaker)

    calls = ledger.find_calls(requests)
    new_requests = {request.key: request for request in requests if request.key not in calls}
    if unsent := list(new_requests.values()):
        _check_sending_allowed(unsent, speakers_by_key, llm, call_budget)
        for request, reply in _send_requests(unsent, speakers_by_key, llm, picture_urls):
            key = request.key
            calls[key] = ledger.record_call(
                request, reply, speakers_by_key[key], previous_call_ids[key]
            )

    for question, request in zip(questions, requests, strict=True):
        question.calls.append(call := calls[request.key])
        question.new_call_count += request.key in new_requests
        question.rejection = _validate_call(call, question.validator or default_validator)
    return len(new_requests)


def _validate_call(call: Call, validator: Validator | None) -> str | None:
    reply = call.reply
    # Ollama drops the start of a long prompt without an error, but counts only the tokens that it
    # kept. A complete prompt has at least one token for each word.
    if MIN_TRUNCATED_PROMPT_TOKENS <= (reply.prompt_tokens or 0) < len(call.request.text.split()):
        return PROMPT_TRUNCATED
    if reply.refusal or reply.finish == "content_filter":
        return "refused"
    if reply.finish == "length":
        return REPLY_TRUNCATED
    if not reply.text.strip():
        return "empty"
    return validator(reply) if validator else None


def _check_sending_allowed(
    requests: Sequence[Request],
    speakers_by_key: Mapping[str, set[str]],
    llm: LlmParams,
    call_budget: int,
) -> None:
    if llm.offline:
        raise UserError(
            f"llm.offline is true, and {len(requests)} requests have no stored reply"
            f"{_format_speakers(requests, speakers_by_key)}. "
            "Run `dvc pull`, or set llm.offline to false."
        )
    # A stored run's requests may name a server other than the one in params.yaml.
    if llm.backend == "none" or requests[0].endpoint != llm.endpoint:
        raise UserError(
            f"These requests are for {requests[0].model} at the endpoint {requests[0].endpoint}. "
            "Set llm.backend and llm.base_url to match."
        )
    if len(requests) > call_budget:
        raise UserError(
            f"The next step is {_format_cost(requests)}, which would exceed llm.max_calls "
            f"({llm.max_calls}). Increase it to continue."
        )


def _send_requests(
    requests: Sequence[Request],
    speakers_by_key: Mapping[str, set[str]],
    llm: LlmParams,
    picture_urls: Mapping[str, str],
) -> Iterator[tuple[Request, Reply]]:
    location = "in process" if llm.backend == "local" else f"at {llm.host}"
    log_status(f"Asking {requests[0].model} {location}: {_format_cost(requests)}.")
    if llm.backend == "local":
        from cogledger.llm.local import generate_replies

        replies = generate_replies(requests)
    else:
        replies = request_completions(requests, llm, picture_urls)
    try:
        for index, reply in track_progress(replies, "Asking", len(requests)):
            yield requests[index], reply
    except NoReplyError as error:
        speakers = _format_speakers((requests[index] for index in error.indices), speakers_by_key)
        message = (
            f"{llm.base_url} returned no reply{speakers}: {error}\n"
            "All received replies are stored. Check the server, or decrease llm.concurrency if it "
            "enforces a rate limit, and run the command again."
        )
        if speakers:
            message += " If one recording always fails, list its file in data/raw/exclude.csv."
        raise UserError(message) from None


def _format_speakers(requests: Iterable[Request], speakers_by_key: Mapping[str, set[str]]) -> str:
    speakers = sorted({speaker for request in requests for speaker in speakers_by_key[request.key]})
    return f" for speakers {format_truncated_list(speakers)}" if speakers else ""


def _format_cost(requests: Sequence[Request]) -> str:
    token_count = sum(len(request.text.encode()) for request in requests) // BYTES_PER_TOKEN
    kind = "new calls" if requests[0].attempt == 1 else "retries of rejected replies"
    return f"{len(requests)} {kind}, with about {token_count:,} prompt tokens"
