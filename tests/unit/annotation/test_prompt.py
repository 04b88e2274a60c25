"""The annotation prompt's placeholders, and the schema and parser of its reply."""

import json
from copy import deepcopy

import jsonschema
import pytest
from openai.lib._pydantic import _ensure_strict_json_schema
from support.annotators import COOKIE_THEFT, VALID_SENTENCE

from cogledger.annotation.prompt import AnnotationPrompt, build_reply_schema, parse_sentences
from cogledger.core.errors import UserError
from cogledger.llm.structured import InvalidReplyError
from cogledger.study.schemas.sentence_fields import FIELDS, Sentence


def test_sentence_type_declares_the_fields_in_order():
    assert list(Sentence.__annotations__) == [*FIELDS, "call", "key"]


def test_schema_is_strict_and_agrees_with_the_parser():
    schema = build_reply_schema(2, COOKIE_THEFT)
    copy = deepcopy(schema)
    assert _ensure_strict_json_schema(copy, path=(), root=copy) == schema

    values = [None, True, 0, 1, 8, 2.5, "7", "C2", "C9", "high", "curtains", "stool_balance"]
    values += [[], {}]
    sentences = [VALID_SENTENCE | {field: value} for field in FIELDS for value in values]
    sentences += [VALID_SENTENCE | {"why": ""}, {}, None]
    replies = [{"1": VALID_SENTENCE, "2": sentence} for sentence in sentences]
    replies += [{"1": VALID_SENTENCE}, dict.fromkeys("123", VALID_SENTENCE), [VALID_SENTENCE] * 2]
    validator = jsonschema.Draft202012Validator(schema)
    for reply in replies:
        try:
            is_accepted = bool(parse_sentences(json.dumps(reply), 2, COOKIE_THEFT))
        except InvalidReplyError:
            is_accepted = False
        assert is_accepted == validator.is_valid(reply), reply


def test_parser_accepts_a_code_fence_and_sorts_sentences():
    text = json.dumps({"2": VALID_SENTENCE | {"fluency": 2}, "1": VALID_SENTENCE})
    sentences = parse_sentences(f"```json\n{text}\n```", 2, COOKIE_THEFT)
    assert [sentence["fluency"] for sentence in sentences] == [6, 2]


@pytest.mark.parametrize(
    ("user", "pattern"),
    [
        ("$sentences $clusters $label", r"\$label is not one of"),
        ("$clusters", r"contains \$sentences"),
    ],
)
def test_invalid_placeholder_is_named(tmp_path, user, pattern):
    (path := tmp_path / "annotate.yaml").write_text(f"system: ''\nuser: {user}")
    with pytest.raises(UserError, match=f"prompts/annotate.yaml: .*{pattern}"):
        AnnotationPrompt.from_file(path)
