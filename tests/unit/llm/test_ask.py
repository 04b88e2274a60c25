"""Reuse of stored replies, retries of rejected ones, and the limits on new calls."""

import pytest
from support.stub_server import build_completion, get_prompt

from cogledger.core.errors import UserError


def test_stored_reply_is_reused_within_a_replicate(ask_server, server):
    questions = ask_server()
    assert ask_server(offline=True) == questions
    assert len(server.requests) == 3
    call = questions[0].calls[0]
    assert call.reply.snapshot == "stub-2027-01"
    assert (call.reply.prompt_tokens, call.reply.completion_tokens) == (50, 20)
    assert ask_server(request_fields={"replicate": 1})[0].calls[0].id != call.id
    assert len(server.requests) == 6


@pytest.mark.parametrize(
    ("completion", "reason"),
    [
        (build_completion("and then the", "length"), "cut off at the token limit"),
        (build_completion(None, refusal="No."), "refused"),
        (build_completion("I'm sorry, but I can't help with that."), "refused"),
        (build_completion(" \n"), "empty"),
        (build_completion("..."), "without words"),
    ],
)
def test_rejected_reply_is_recorded_and_retried_once(
    ask_server, server, ledger, completion, reason
):
    def answer_request(request):
        is_invalid = get_prompt(request) == "text0" or server.requests.count(request) == 1
        return (200, completion, {}) if is_invalid else None

    server.responder = answer_request
    assert [(len(q.calls), q.rejection) for q in ask_server(2)] == [(2, reason), (2, None)]
    ask_server(2)
    assert len(server.requests) == len(ledger.store.list_keys("calls")) == 4


@pytest.mark.parametrize(("setting", "value"), [("max_calls", 2), ("offline", True)])
def test_limit_is_checked_before_any_request(ask_server, server, setting, value):
    with pytest.raises(UserError, match=f"llm.{setting}"):
        ask_server(3, **{setting: value})
    assert server.requests == []
