import pytest

from cogledger.core.store import Store
from cogledger.llm.ask import Question, ask_questions
from cogledger.llm.calls import Request
from cogledger.llm.ledger import Ledger
from cogledger.llm.rewrite import validate_rewrite
from cogledger.study.settings.llm import LlmParams


@pytest.fixture
def ledger(tmp_path):
    return Ledger(Store(tmp_path / "store"))


@pytest.fixture
def ask_server(server, ledger):
    """A function that asks the stub server "text0" for speaker s0, "text1" for s1, and so on."""

    def ask_stub_server(question_count=3, request_fields=None, **llm_settings):
        questions = []
        for index in range(question_count):
            messages = [{"role": "user", "content": f"text{index}"}]
            request = Request("loopback", "stub", messages, **request_fields or {})
            questions.append(Question(f"s{index}", request))
        llm = LlmParams(backend="openai", model="stub", base_url=server.url, **llm_settings)
        ask_questions(questions, validate_rewrite, ledger, llm)
        return questions

    return ask_stub_server
