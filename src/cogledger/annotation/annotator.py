"""Annotating transcripts with either back end, for training and for prediction."""

import json
from collections.abc import Sequence
from functools import lru_cache, partial

from cogledger.annotation.by_embedding import UNSUPPORTED, TopicMatcher, encode_unit_vectors
from cogledger.annotation.by_llm import annotate_by_llm
from cogledger.annotation.config import Annotator, EmbeddingAnnotator
from cogledger.annotation.discourse import compute_discourse_features
from cogledger.annotation.transcript import Transcript
from cogledger.core.executor.cached import CachedExecutor, PreviousResults, Task
from cogledger.core.fingerprint import CodeFingerprint
from cogledger.core.hashing import hash_values
from cogledger.llm.ask import Question
from cogledger.llm.ledger import Ledger
from cogledger.study.schemas.sentence_fields import Sentence
from cogledger.study.settings.llm import LlmParams


def annotate_transcripts(
    transcripts: Sequence[Transcript],
    annotator: Annotator,
    *,
    ledger: Ledger,
    llm: LlmParams,
    executor: CachedExecutor,
    task_code: CodeFingerprint,
    previous: PreviousResults | None = None,
) -> tuple[list[list[Sentence]], list[Question]]:
    """Return each transcript's annotated sentences, and every question that an LLM was asked.

    The `llm` back end uses `ledger` and `llm`, and the `embedding` back end the other keywords.
    """
    if annotator.backend == "llm":
        return annotate_by_llm(transcripts, annotator, ledger, llm)
    taxonomy = annotator.taxonomy.model_dump_json(exclude={"call"})
    version = hash_values(vars(annotator.encoder), taxonomy, task_code)
    tasks = []
    for transcript in transcripts:
        texts = transcript.get_texts(annotator.view)
        views = list(texts.values()), [transcript.clean[index] for index in texts]
        function = partial(_match_sentences, annotator.model_dump_json(), *views)
        speakers = [transcript.speaker] if transcript.speaker else []
        tasks.append(Task(hash_values(version, views), speakers, function))
    results = executor.run_tasks("annotations", tasks, "Annotating", previous)
    sentences = [
        [sentence | {"key": task.key} for sentence in json.loads(result)]
        for task, result in zip(tasks, results, strict=True)
    ]
    return sentences, []


def compute_visit_features(
    recordings: Sequence[Sequence[Sentence]], annotator: Annotator
) -> dict[str, float]:
    """Return a visit's discourse features. Those that the back end does not support are NaN."""
    unsupported = UNSUPPORTED if annotator.backend == "embedding" else ()
    return compute_discourse_features(recordings, annotator.taxonomy, unsupported)


def _match_sentences(annotator_json: str, texts: list[str], clean_texts: list[str]) -> bytes:
    if not texts:
        return b"[]"
    sentences = _create_matcher(annotator_json).annotate_sentences(texts, clean_texts)
    return json.dumps(sentences).encode()


@lru_cache(maxsize=1)
def _create_matcher(annotator_json: str) -> TopicMatcher:
    """The argument is JSON so that it is hashable, and a process embeds the taxonomy once."""
    annotator = EmbeddingAnnotator.model_validate_json(annotator_json)
    return TopicMatcher(annotator.taxonomy, partial(encode_unit_vectors, **vars(annotator.encoder)))
