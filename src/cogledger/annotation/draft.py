"""Drafting a taxonomy with an LLM, from a picture or a description of a speech task."""

import hashlib
import mimetypes
import re
from base64 import b64encode
from io import StringIO
from pathlib import Path

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML

from cogledger.annotation.taxonomy import DEFAULT_META_CLUSTER, Taxonomy, load_taxonomy
from cogledger.core.errors import UserError
from cogledger.core.yaml_files import format_validation_error
from cogledger.llm.ask import RequiredQuestion, ask_questions
from cogledger.llm.calls import Call, Message, Request, RequestSettings
from cogledger.llm.ledger import Ledger, serialize_calls
from cogledger.llm.structured import (
    InvalidReplyError,
    apply_local_token_limit,
    create_validator,
    parse_json_object,
)
from cogledger.study.settings.llm import LlmParams

INSTRUCTIONS = f"""\
You draw up a coding scheme for a speech task, in which people describe a picture or tell a story.
Group what a speaker might mention into about seven clusters: the people, places or episodes that \
are naturally described together. Order them so that related clusters are adjacent, and a story's \
episodes as they happen. Give each cluster three to seven topics.
Name each topic in snake_case, and use no name twice. Describe each cluster and each topic in one \
plain sentence, such as a speaker might say. Leave out hesitations and talk about the task, which \
these topics cover already: {", ".join(DEFAULT_META_CLUSTER.topics)}.
Reply with one JSON object and nothing else:
{{"task": "what the speaker is asked to do", "clusters": [{{"name": "...", "description": "...", \
"topics": [{{"name": "...", "description": "..."}}]}}]}}"""
# Existing drafts are compared with this text, so a change would mark them all as edited.
FILE_HEADER = """\
# Drafted by an LLM: read it, and edit it freely. `call` is the call that drafted it, which the
# .jsonl file of the same name holds. Commit the two together.
"""
PICTURE_MEDIA_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
MAX_REPLY_TOKENS = 4096


# The names and docstrings of these three classes are in the reply schema, and so in ledger keys.
class _Topic(BaseModel, extra="forbid"):
    name: str
    description: str


class _Cluster(_Topic):
    topics: list[_Topic]


class _Draft(BaseModel, extra="forbid"):
    task: str
    clusters: list[_Cluster]


def draft_taxonomy(
    study_root: Path,
    name: str,
    description: str | None,
    picture: Path | None,
    request_settings: RequestSettings,
    ledger: Ledger,
    llm: LlmParams,
) -> Path:
    """Write taxonomies/NAME.yaml and return its path.

    The calls are exported to taxonomies/NAME.jsonl, so that git can track them with the taxonomy.

    Args:
        study_root: The directory that contains taxonomies/.
        name: The stem of both files.
        description: A description of the speech task. This or `picture` is required.
        picture: The picture that speakers describe. Its suffix determines its media type.
        request_settings: The model and its options.
        ledger: Is searched for the request, and records new calls.
        llm: The back end and its limits.

    Raises:
        UserError: An argument is invalid, the file has edits, or every reply was rejected.
    """
    if not re.fullmatch(r"[\w-]+", name):
        raise UserError(f"{name} is not a valid taxonomy name. Use letters, digits, - and _.")
    description = (description or "").strip()
    if not description and not picture:
        raise UserError("Give a description of the speech task, its picture, or both.")
    if picture and llm.backend == "local":
        raise UserError(
            "The local back end does not accept pictures. Give a description, or set llm.backend "
            "to openai and llm.model to a vision model."
        )
    request, picture_urls = _build_request(description, picture, request_settings)

    path = study_root / "taxonomies" / f"{name}.yaml"
    ledger.import_calls(sorted(path.parent.glob("*.jsonl")))
    if path.exists() and not _is_unedited(path, study_root, ledger):
        raise UserError(f"taxonomies/{path.name} has edits. Choose another name, or delete it.")
    question = RequiredQuestion(None, request, create_validator(_parse_taxonomy))
    ask_questions([question], None, ledger, llm, picture_urls)
    if question.rejection:
        raise UserError(
            f"Every draft was rejected, and the last was {question.rejection}. Run the command "
            "again to retry, or change annotate.model or annotate.options."
        )

    path.parent.mkdir(exist_ok=True)
    no_speakers: dict[str, set[str]] = {call.id: set() for call in question.calls}
    path.with_suffix(".jsonl").write_bytes(serialize_calls(question.calls, no_speakers))
    path.write_text(_render_taxonomy_file(question.calls[-1]), "utf-8")
    return path


def _build_request(
    description: str, picture: Path | None, settings: RequestSettings
) -> tuple[Request, dict[str, str]]:
    """Return the request, and the data URL of its picture by SHA-256."""
    text = f"The task: {description or 'Describing this picture.'}"
    user_message = Message(role="user", content=text)
    picture_urls = {}
    if picture:
        # A stimulus picture is large and usually copyrighted, so the ledger stores only its hash.
        sha256, url = _read_picture(picture)
        user_message["content"] = [
            {"type": "text", "text": text},
            {"type": "picture", "sha256": sha256},
        ]
        picture_urls[sha256] = url
    messages = [Message(role="system", content=INSTRUCTIONS), user_message]
    request = Request(messages=messages, schema=_Draft.model_json_schema(), **settings)
    return apply_local_token_limit(request, MAX_REPLY_TOKENS), picture_urls


def _read_picture(path: Path) -> tuple[str, str]:
    """Return the picture's SHA-256 and its data URL."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    media_type, encoding = mimetypes.guess_file_type(path)
    if media_type not in PICTURE_MEDIA_TYPES or encoding:
        raise UserError(
            f"{path} does not have the suffix of a PNG, JPEG, GIF or WebP picture. "
            "Convert or rename it."
        )
    return hashlib.sha256(data).hexdigest(), f"data:{media_type};base64,{b64encode(data).decode()}"


def _parse_taxonomy(text: str, call_id: str | None = None) -> Taxonomy:
    try:
        draft = _Draft.model_validate(parse_json_object(text))
        clusters = [
            cluster.model_dump() | {"topics": _index_topics(cluster)} for cluster in draft.clusters
        ]
        return Taxonomy.model_validate({"task": draft.task, "call": call_id, "clusters": clusters})
    except ValidationError as error:
        raise InvalidReplyError(f"off-schema: {format_validation_error(error):.200}") from None


def _index_topics(cluster: _Cluster) -> dict[str, str]:
    """Return each topic's description by its name, in which underscores replace whitespace."""
    topics = {"_".join(topic.name.split()): topic.description for topic in cluster.topics}
    if len(topics) < len(cluster.topics):
        raise InvalidReplyError("off-schema: duplicate topic in a cluster")
    return topics


def _render_taxonomy_file(call: Call) -> str:
    yaml, stream = YAML(), StringIO()
    yaml.width = 1000
    yaml.indent(sequence=4, offset=2)
    yaml.dump(_parse_taxonomy(call.reply.text, call.id).model_dump(), stream)
    return FILE_HEADER + stream.getvalue()


def _is_unedited(path: Path, study_root: Path, ledger: Ledger) -> bool:
    """Return whether the file is exactly what the call that it names would produce."""
    try:
        call_id = load_taxonomy(str(path.relative_to(study_root)), study_root).call
        call = ledger.get(call_id) if call_id else None
        return call is not None and path.read_text("utf-8") == _render_taxonomy_file(call)
    except UserError, InvalidReplyError, UnicodeError:
        return False
