"""The `openai` back end against a real server."""

from support.services import run_server
from support.studies import SMALL_LLM

from cogledger.core.store import Store
from cogledger.llm.ask import REPLY_TRUNCATED, Question, ask_questions
from cogledger.llm.calls import Request
from cogledger.llm.ledger import Ledger
from cogledger.study.settings.llm import LlmParams


def create_question(text, max_tokens):
    messages = [{"role": "user", "content": text}]
    options = {"max_tokens": max_tokens, "temperature": 0}
    return Question("s", Request("loopback", SMALL_LLM, messages, options))


def test_transformers_serve_returns_complete_and_truncated_replies(tmp_path):
    complete = create_question("What is the capital of France?", max_tokens=40)
    truncated = create_question("Tell a long story.", max_tokens=4)
    with run_server("transformers", "serve", SMALL_LLM, "--host", "127.0.0.1") as url:
        llm = LlmParams(backend="openai", model=SMALL_LLM, base_url=f"{url}/v1")
        ask_questions([complete, truncated], None, Ledger(Store(tmp_path)), llm)
    reply = complete.calls[0].reply
    assert "Paris" in reply.text
    assert reply.prompt_tokens > reply.completion_tokens > 0
    assert (len(truncated.calls), truncated.rejection) == (2, REPLY_TRUNCATED)
