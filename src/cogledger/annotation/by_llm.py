"""The `llm` back end: one call for each transcript, or for each chunk of a long one."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from math import ceil

from cogledger.annotation.config import LlmAnnotator
from cogledger.annotation.prompt import build_reply_schema, parse_sentences
from cogledger.annotation.transcript import Transcript
from cogledger.core.errors import UserError, format_truncated_list
from cogledger.llm.ask import (
    MAX_ATTEMPTS,
    PROMPT_TRUNCATED,
    REPLY_TRUNCATED,
    Question,
    RequiredQuestion,
    ask_questions,
)
from cogledger.llm.calls import Request
from cogledger.llm.ledger import Ledger
from cogledger.llm.structured import apply_local_token_limit, create_validator
from cogledger.study.schemas.sentence_fields import Sentence
from cogledger.study.settings.llm import LlmParams

# This much text and the instructions fit in Ollama's default context window of 4,096 tokens.
MAX_CHUNK_BYTES = 8000
REPLY_TOKENS_PER_SENTENCE = 150


class ChunkQuestion(RequiredQuestion):
    """A request to annotate consecutive sentences. `halves` replace it once it has been split."""

    def __init__(self, speaker: str | None, texts: list[str], annotator: LlmAnnotator) -> None:
        self.texts, self.annotator = texts, annotator
        self.halves: list[ChunkQuestion] = []
        taxonomy = annotator.taxonomy
        self._parse_reply = partial(parse_sentences, sentence_count=len(texts), taxonomy=taxonomy)
        request = Request(
            messages=annotator.prompt.build_messages(texts, taxonomy),
            schema=build_reply_schema(len(texts), taxonomy),
            **annotator.request,
        )
        max_tokens = REPLY_TOKENS_PER_SENTENCE * annotator.sentences_per_call
        request = apply_local_token_limit(request, max_tokens)
        super().__init__(speaker, request, create_validator(self._parse_reply))

    def plan_retries(self) -> Sequence[Question]:
        """Split the chunk in two if it has had MAX_ATTEMPTS rejections and may still be retried.

        A model may always fail on one request, and a change of settings would resend every
        transcript. A truncated prompt is fixed in the server's settings, so it is not split.
        """
        retries = super().plan_retries()
        should_split = len(self.calls) >= MAX_ATTEMPTS and self.rejection != PROMPT_TRUNCATED
        if retries and should_split and len(self.texts) > 1:
            self.halves = [
                ChunkQuestion(self.speaker, texts, self.annotator)
                for texts in _split_evenly(self.texts, 2)
            ]
        return self.halves or retries

    def walk_tree(self) -> Iterator[ChunkQuestion]:
        """Yield this question and, recursively, its halves, in pre-order."""
        yield self
        for half in self.halves:
            yield from half.walk_tree()

    def read_sentences(self) -> list[Sentence]:
        """Return the sentences of the accepted reply, each with the id of its `call`."""
        call = self.calls[-1]
        return [{**sentence, "call": call.id} for sentence in self._parse_reply(call.reply.text)]


def annotate_by_llm(
    transcripts: Sequence[Transcript], annotator: LlmAnnotator, ledger: Ledger, llm: LlmParams
) -> tuple[list[list[Sentence]], list[Question]]:
    """Return each transcript's sentences, and every question, including those that were split.

    Raises:
        UserError: Every reply for a chunk was rejected, or `ask_questions` failed.
    """
    roots = [_create_questions(transcript, annotator) for transcript in transcripts]
    ask_questions([root for group in roots for root in group], None, ledger, llm)
    questions = [[node for root in group for node in root.walk_tree()] for group in roots]
    leaves = [[question for question in group if not question.halves] for group in questions]
    rejections = {
        transcript.recording: leaf.rejection
        for transcript, group in zip(transcripts, leaves, strict=True)
        for leaf in group
        if leaf.rejection
    }
    if rejections:
        raise UserError(_format_rejections(rejections))
    sentences = [
        [sentence for leaf in group for sentence in leaf.read_sentences()] for group in leaves
    ]
    return sentences, [question for group in questions for question in group]


def split_into_chunks(texts: list[str], max_sentences: int) -> list[list[str]]:
    """Return consecutive chunks of similar length, within `max_sentences` and MAX_CHUNK_BYTES.

    A sentence longer than MAX_CHUNK_BYTES is not split, and forms a chunk by itself.
    """
    byte_count = sum(len(text.encode()) for text in texts)
    chunk_count = max(ceil(len(texts) / max_sentences), ceil(byte_count / MAX_CHUNK_BYTES))
    if (chunk_count := min(chunk_count, len(texts))) < 2:
        return [texts] if texts else []
    parts = _split_evenly(texts, chunk_count)
    return [chunk for part in parts for chunk in split_into_chunks(part, max_sentences)]


def _create_questions(transcript: Transcript, annotator: LlmAnnotator) -> list[ChunkQuestion]:
    texts = list(transcript.get_texts(annotator.view).values())
    chunks = split_into_chunks(texts, annotator.sentences_per_call)
    return [ChunkQuestion(transcript.speaker, chunk, annotator) for chunk in chunks]


def _split_evenly(texts: list[str], part_count: int) -> list[list[str]]:
    boundaries = [len(texts) * index // part_count for index in range(part_count + 1)]
    return [texts[start:end] for start, end in pairwise(boundaries)]


def _format_rejections(rejections: Mapping[str, str]) -> str:
    """`rejections` has the rejection reason of each recording that failed."""
    reasons = set(rejections.values())
    recordings = format_truncated_list(
        f"{recording} (its last reply was {reason})" for recording, reason in rejections.items()
    )
    lines = [
        f"Every attempt to annotate these recordings was rejected: {recordings}.",
        "All replies are stored. Run the command again to retry only the failed requests, in "
        "smaller chunks, or list a recording in data/raw/exclude.csv.",
    ]
    if PROMPT_TRUNCATED in reasons:
        lines.append("First increase the server's context length (Ollama: OLLAMA_CONTEXT_LENGTH).")
    if REPLY_TRUNCATED in reasons:
        lines.append(
            "A higher token limit in annotate.options also helps, but resends every request."
        )
    if reasons - {PROMPT_TRUNCATED, REPLY_TRUNCATED}:
        lines.append(
            "If most recordings fail, set annotate.model to a model that follows a JSON schema, "
            "or annotate.backend to embedding."
        )
    return "\n".join(lines)
