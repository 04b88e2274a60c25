"""Drafting a taxonomy through the ledger."""

import json
from base64 import b64encode
from copy import deepcopy

import pytest
from openai.lib._pydantic import _ensure_strict_json_schema
from support.annotators import REQUEST_SETTINGS
from support.stub_annotator import DRAFT, answer_structured_request
from support.stub_server import build_completion

from cogledger.annotation.draft import draft_taxonomy
from cogledger.annotation.taxonomy import DEFAULT_META_CLUSTER, load_taxonomy
from cogledger.core.errors import UserError
from cogledger.llm.ledger import Ledger
from cogledger.study.settings.llm import LlmParams

PICTURE_DATA = b"\x89PNG\r\n\x1a\n and some pixels"


@pytest.fixture
def draft(tmp_path, server, ledger):
    """A function that drafts a taxonomy in `tmp_path`, with a new Ledger as each command has."""
    server.responder = answer_structured_request

    def draft_with_server(name="dog", description="A dog", picture=None, **llm_settings):
        llm = LlmParams(**{"backend": "openai", "base_url": server.url} | llm_settings)
        return draft_taxonomy(
            tmp_path, name, description, picture, REQUEST_SETTINGS, Ledger(ledger.store), llm
        )

    return draft_with_server


def test_draft_names_its_call_and_is_requested_once(draft, server, ledger, tmp_path):
    assert draft() == draft() == tmp_path / "taxonomies/dog.yaml"
    taxonomy = load_taxonomy("taxonomies/dog.yaml", tmp_path)
    assert [list(cluster.topics) for cluster in taxonomy.clusters] == [["finds_dog"], ["hides_dog"]]
    assert taxonomy.meta == DEFAULT_META_CLUSTER
    assert json.loads(ledger.get(taxonomy.call).reply.text) == DRAFT
    (request,) = server.requests
    schema = request["response_format"]["json_schema"]["schema"]
    copy = deepcopy(schema)
    assert _ensure_strict_json_schema(copy, path=(), root=copy) == schema


@pytest.mark.parametrize(
    ("suffix", "subtype"), [("png", "png"), ("JPG", "jpeg"), ("gif", "gif"), ("webp", "webp")]
)
def test_picture_is_sent_as_a_data_url_and_stored_as_a_hash(
    draft, server, tmp_path, suffix, subtype
):
    (picture := tmp_path / f"stimulus.{suffix}").write_bytes(PICTURE_DATA)
    path = draft(description=None, picture=picture)
    encoded = b64encode(PICTURE_DATA).decode()
    part = {"type": "image_url", "image_url": {"url": f"data:image/{subtype};base64,{encoded}"}}
    assert part in server.requests[0]["messages"][1]["content"]
    assert encoded not in path.with_suffix(".jsonl").read_text()
    picture.write_bytes(PICTURE_DATA + b" more")
    draft(description=None, picture=picture)
    assert len(server.requests) == 2


@pytest.mark.parametrize("appended_text", ["# Checked.\n", "invalid: ["])
def test_edited_draft_is_not_overwritten(draft, server, appended_text):
    path = draft()
    path.write_text(edited_text := path.read_text() + appended_text)
    with pytest.raises(UserError, match="has edits"):
        draft(description="Another dog")
    assert (path.read_text(), len(server.requests)) == (edited_text, 1)


def test_rejected_draft_is_not_written_and_can_be_retried(draft, server, ledger, tmp_path):
    invalid_draft = DRAFT | {"clusters": DRAFT["clusters"] * 2}
    server.responder = lambda _: (200, build_completion(json.dumps(invalid_draft)), {})
    with pytest.raises(UserError, match="finds_dog is in two clusters"):
        draft()
    assert not (tmp_path / "taxonomies").exists()
    server.responder = answer_structured_request
    draft()
    assert len(ledger.store.list_keys("calls")) == len(server.requests) == 3


@pytest.mark.parametrize(
    ("llm_settings", "name", "description", "picture", "pattern"),
    [
        ({}, "../dog", "A dog", None, "not a valid taxonomy name"),
        ({}, "dog", " ", None, "Give a description"),
        ({}, "dog", None, "absent.png", "absent.png cannot be read"),
        ({}, "dog", None, "notes.txt", "suffix of a PNG"),
        ({"backend": "local"}, "dog", None, "absent.png", "does not accept pictures"),
        ({"offline": True}, "dog", "A dog", None, r"no stored reply\."),
    ],
)
def test_invalid_argument_sends_no_request(
    draft, server, tmp_path, llm_settings, name, description, picture, pattern
):
    (tmp_path / "notes.txt").write_text("A dog")
    with pytest.raises(UserError, match=pattern):
        draft(name, description, tmp_path / picture if picture else None, **llm_settings)
    assert server.requests == []
