"""Ledger keys of format 1. If one changes, users pay again for replies that they have stored."""

import pytest
from support.stub_annotator import answer_structured_request
from support.studies import Shell, get_server_settings

import cogledger
from cogledger.annotation.by_llm import ChunkQuestion
from cogledger.annotation.config import LlmAnnotator
from cogledger.annotation.prompt import AnnotationPrompt
from cogledger.annotation.taxonomy import load_taxonomy
from cogledger.llm.calls import Call, Reply, Request, RequestSettings
from cogledger.llm.rewrite import RewritePrompt
from cogledger.pipeline.templates import TEMPLATE_DIRECTORY

SETTINGS = RequestSettings(
    endpoint="loopback", model="stub", revision=None, options={"temperature": 0.5}, replicate=0
)
SENTENCES = ["The boy is on a stool.", "Um, água (.) runs over."]


def test_request_key_and_call_id():
    request = Request(messages=[{"role": "user", "content": "olá"}], **SETTINGS)
    assert request.key[:16] == "b18e25d3835407bc"
    call = Call(request, Reply("hello", "stop", "stub-1"), "any time")
    assert call.id == "b18e25d38354decfa122f4c8"


@pytest.mark.parametrize(
    ("task", "expected"), [("cookie-theft", "fe0183ed3d524d96"), ("cinderella", "3ef0e79b906a0f1b")]
)
def test_annotation_key(task, expected, tmp_path):
    annotator = LlmAnnotator(
        view="verbatim",
        taxonomy=load_taxonomy(task, tmp_path),
        prompt=AnnotationPrompt.from_file(TEMPLATE_DIRECTORY / "prompts/annotate.yaml"),
        request=SETTINGS,
        sentences_per_call=60,
    )
    assert ChunkQuestion("s1", SENTENCES, annotator).request.key[:16] == expected


def test_rewrite_keys():
    prompt = RewritePrompt.from_file(TEMPLATE_DIRECTORY / "prompts/rewrite.yaml")
    requests = [
        Request(messages=prompt.build_messages(SENTENCES[1], style, "pt", 21, "mmse"), **SETTINGS)
        for style in prompt.styles
    ]
    assert " ".join(request.key[:4] for request in requests) == "d90f 347f 13ab 446b a011 73c1 5d96"


def test_taxonomy_draft_key(server, tmp_path):
    server.responder = answer_structured_request
    Shell(tmp_path)("git", "init")
    (tmp_path / ".dvc").mkdir()
    (tmp_path / "dvc.yaml").touch()
    (tmp_path / "params.yaml").write_text("runs: null")
    Shell(tmp_path).set_params(*get_server_settings(server))
    (picture := tmp_path / "dog.png").write_bytes(b"\x89PNG")
    path = cogledger.taxonomy("dog-story", "A boy finds a dog.", picture, tmp_path)
    assert load_taxonomy(str(path), tmp_path).call == "4e581d61e50f57770bfcaf56"
