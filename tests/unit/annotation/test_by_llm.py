"""The `llm` annotation back end, against a stub server."""

import json
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.annotators import LLM_ANNOTATOR, REQUEST_SETTINGS, VALID_SENTENCE, create_transcript
from support.stub_annotator import answer_structured_request, draw_annotations, get_sentences
from support.stub_server import build_completion, get_prompt

from cogledger.annotation.by_llm import MAX_CHUNK_BYTES, annotate_by_llm, split_into_chunks
from cogledger.annotation.transcript import Transcript
from cogledger.core.errors import UserError
from cogledger.llm.calls import Reply
from cogledger.study.settings.llm import LlmParams

LOCAL_ANNOTATOR = LLM_ANNOTATOR.model_copy(
    update={"request": REQUEST_SETTINGS | {"endpoint": "local"}}
)


def build_response(content, **completion_fields):
    text = content if isinstance(content, str) else json.dumps(content)
    return 200, build_completion(text, **completion_fields), {}


def remove_call_ids(sentences):
    return [sentence | {"call": None} for sentence in sentences]


@pytest.fixture
def annotate(server, ledger):
    server.responder = answer_structured_request

    def annotate_with_server(*transcripts, offline=False, **annotator_fields):
        llm = LlmParams(backend="openai", model="stub", base_url=server.url, offline=offline)
        annotator = LLM_ANNOTATOR.model_copy(update=annotator_fields)
        return annotate_by_llm(transcripts, annotator, ledger, llm)

    return annotate_with_server


def test_each_transcript_is_one_stored_call(annotate, server):
    transcripts = create_transcript("anna"), create_transcript("bert", 2)
    annotations, questions = annotate(*transcripts)
    assert annotate(*transcripts, offline=True)[0] == annotations
    assert [[sentence["call"] for sentence in sentences] for sentences in annotations] == [
        [questions[0].calls[0].id] * 4,
        [questions[1].calls[0].id] * 2,
    ]
    assert [r["response_format"]["json_schema"]["strict"] for r in server.requests] == [True] * 2


def test_chunks_are_concatenated_in_order(annotate, server):
    (expected,), _ = annotate(create_transcript("anna", 7))
    (chunked,), _ = annotate(create_transcript("anna", 7), sentences_per_call=3)
    assert sorted(len(get_sentences(request)) for request in server.requests) == [2, 2, 3, 7]
    assert remove_call_ids(chunked) == remove_call_ids(expected)
    assert len({sentence["call"] for sentence in chunked}) == 3


@given(st.lists(st.integers(1, 4000), max_size=30), st.integers(1, 12))
def test_chunks_partition_the_texts_within_both_limits(text_lengths, max_sentences):
    texts = ["語" * length for length in text_lengths]
    chunks = split_into_chunks(texts, max_sentences)
    assert [text for chunk in chunks for text in chunk] == texts
    for chunk in chunks:
        assert 1 <= len(chunk) <= max_sentences
        assert len(chunk) == 1 or len("".join(chunk).encode()) <= MAX_CHUNK_BYTES


@pytest.mark.parametrize(
    ("corrupt_reply", "reason"),
    [
        (lambda reply: build_response(reply, finish="length"), "cut off"),
        (lambda reply: build_response("", refusal="No."), "refused"),
        (lambda reply: build_response("Here you are."), "not JSON"),
        (
            lambda reply: build_response(reply | {"2": VALID_SENTENCE | {"fluency": 9}}),
            "sentence 2 has fluency 9",
        ),
        (
            lambda reply: build_response(reply | {"2": VALID_SENTENCE | {"topic": "curtains"}}),
            "outside its cluster",
        ),
        (lambda reply: build_response({key: reply[key] for key in "124"}), "missing sentence 3"),
        (lambda reply: build_response(json.dumps(reply).replace('"3":', '"2":')), "duplicate"),
    ],
)
def test_invalid_reply_is_recorded_retried_and_never_used(
    annotate, server, ledger, corrupt_reply, reason
):
    def answer_request(request):
        if "bert" in get_prompt(request) or server.requests.count(request) == 1:
            return corrupt_reply(draw_annotations(request))
        return answer_structured_request(request)

    server.responder = answer_request
    with pytest.raises(UserError, match=rf"rejected: rec-bert \(its last reply was [^)]*{reason}"):
        annotate(create_transcript("anna"), create_transcript("bert"))
    (sentences,), (question,) = annotate(create_transcript("anna"), offline=True)
    assert {sentence["call"] for sentence in sentences} == {question.calls[1].id}
    assert len(ledger.store.list_keys("calls")) == len(server.requests) == 4


def test_rerun_splits_and_resends_only_failed_chunks(annotate, server):
    def truncate_long_replies(request):
        if len(get_sentences(request)) < 3:
            return answer_structured_request(request)
        return build_response("{", finish="length")

    server.responder = truncate_long_replies
    transcripts = create_transcript("anna", 2), create_transcript("bert", 5)
    for _ in range(2):
        with pytest.raises(UserError, match="Run the command again"):
            annotate(*transcripts)
    annotations, questions = annotate(*transcripts)
    chunk_sizes = [len(get_sentences(r)) for r in server.requests if "bert" in get_prompt(r)]
    assert (sorted(chunk_sizes), len(server.requests)) == ([1, 2, 2, 3, 3, 5, 5], 8)
    assert sum(len(question.calls) for question in questions) == 8
    assert annotate(*transcripts, offline=True)[0] == annotations
    server.responder = answer_structured_request
    (expected,), _ = annotate(transcripts[1], sentences_per_call=1)
    assert [s["topic"] for s in annotations[1]] == [s["topic"] for s in expected]


def test_truncated_prompt_is_rejected_and_retried_without_splitting(annotate, server):
    def create_responder(token_count):
        usage = {"prompt_tokens": token_count, "completion_tokens": 9}
        usage["total_tokens"] = token_count + 9
        return lambda request: (200, answer_structured_request(request)[1] | {"usage": usage}, {})

    transcript = Transcript("rec", "anna", ["and so on " * 70] * 4, [""] * 4)
    server.responder = create_responder(1026)
    with pytest.raises(UserError, match=r"(?s)truncated.*OLLAMA_CONTEXT_LENGTH"):
        annotate(transcript)
    server.responder = create_responder(2400)
    _, (question,) = annotate(transcript)
    assert (len(question.calls), question.rejection) == (3, None)


@pytest.mark.parametrize(
    ("annotator", "backend"), [(LLM_ANNOTATOR, "none"), (LOCAL_ANNOTATOR, "openai")]
)
def test_request_for_an_unconfigured_endpoint_is_not_sent(server, ledger, annotator, backend):
    llm = LlmParams(backend=backend, base_url=server.url)
    with pytest.raises(UserError, match=r"Set llm\.backend"):
        annotate_by_llm([create_transcript("anna")], annotator, ledger, llm)
    assert server.requests == []


def test_local_back_end_is_validated_and_gets_a_higher_token_limit(monkeypatch, ledger):
    def generate_replies(requests):
        (request,) = requests
        text = "Sure!" if request.attempt == 1 else json.dumps({"1": VALID_SENTENCE})
        yield 0, Reply(text, "stop", "m")

    stub_module = SimpleNamespace(generate_replies=generate_replies)
    monkeypatch.setitem(sys.modules, "cogledger.llm.local", stub_module)
    annotations, (question,) = annotate_by_llm(
        [create_transcript("anna", 1)], LOCAL_ANNOTATOR, ledger, LlmParams(backend="local")
    )
    assert annotations == [[VALID_SENTENCE | {"call": question.calls[1].id}]]
    assert question.request.options == {"max_tokens": 9000}
