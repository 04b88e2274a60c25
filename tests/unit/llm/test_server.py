"""The `openai` back end, against a stub server with scripted failures."""

import threading
import time

import pytest
from support.stub_server import get_prompt

from cogledger.core.errors import UserError

RETRY_IMMEDIATELY = {"Retry-After-Ms": "1"}


def test_request_body_has_no_default_options(ask_server, server):
    ask_server(1, {"options": {"top_k": 5}})
    messages = [{"role": "user", "content": "text0"}]
    assert server.requests == [{"model": "stub", "messages": messages, "top_k": 5}]


def test_requests_in_flight_equal_the_concurrency(ask_server, server):
    barrier, request_counts = threading.Barrier(4, timeout=20), []

    def record_request_count(_):
        barrier.wait()
        request_counts.append(len(server.requests))
        barrier.wait()

    server.responder = record_request_count
    ask_server(8, concurrency=4, retries=0)
    assert request_counts == [4] * 4 + [8] * 4


@pytest.mark.parametrize(
    "response",
    [
        pytest.param((429, {}, RETRY_IMMEDIATELY), id="rate limit"),
        pytest.param((500, {}, RETRY_IMMEDIATELY), id="server error"),
        pytest.param((200, '{"choices": [{"mess', RETRY_IMMEDIATELY), id="truncated body"),
        pytest.param("drop", id="dropped connection"),
    ],
)
def test_transient_error_is_retried_within_one_call(ask_server, server, response):
    server.responder = lambda request: response if server.requests.count(request) == 1 else None
    assert [(len(q.calls), q.rejection) for q in ask_server()] == [(1, None)] * 3


def test_timeout_is_retried(ask_server, server):
    def delay_first_request(_):
        if len(server.requests) > 1:
            return None
        time.sleep(2)
        return "drop"

    server.responder = delay_first_request
    assert ask_server(1, timeout=1)[0].rejection is None
    assert len(server.requests) == 2


def test_persistent_error_names_the_speaker_and_keeps_other_replies(ask_server, server):
    error_response = 500, {}, RETRY_IMMEDIATELY
    server.responder = lambda request: error_response if get_prompt(request) == "text1" else None
    with pytest.raises(UserError, match="no reply for speakers s1:"):
        ask_server(20, retries=1)
    server.responder, server.requests = lambda _: None, []
    ask_server(20)
    assert list(map(get_prompt, server.requests)) == ["text1"]


@pytest.mark.parametrize(
    ("status", "message", "code"),
    [
        (401, "Wrong key sk-not-a-real-key", None),
        (404, "No such model", None),
        (429, "No credit left", "insufficient_quota"),
    ],
)
def test_fatal_error_stops_sending_and_redacts_the_api_key(
    ask_server, server, monkeypatch, status, message, code
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    server.responder = lambda _: (status, {"error": {"message": message, "code": code}}, {})
    with pytest.raises(UserError, match=message[:9]) as raised:
        ask_server(50, concurrency=2)
    assert server.keys == ["Bearer sk-not-a-real-key"] * 2
    assert "sk-not" not in str(raised.value)


def test_redirect_is_not_followed(ask_server, server):
    server.responder = lambda _: (307, {}, {"Location": f"{server.url}/elsewhere"})
    with pytest.raises(UserError, match="307"):
        ask_server(1)
    assert len(server.requests) == 1
