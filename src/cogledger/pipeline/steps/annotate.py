"""From utterances to annotated sentences and each visit's discourse features."""

from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from cogledger.annotation.annotator import annotate_transcripts, compute_visit_features
from cogledger.annotation.config import Annotator
from cogledger.annotation.discourse import list_feature_names
from cogledger.annotation.transcript import Transcript
from cogledger.core.executor.cached import CachedExecutor, PreviousResults
from cogledger.core.fingerprint import CodeFingerprint
from cogledger.llm.ask import Question
from cogledger.llm.ledger import Ledger
from cogledger.study.schemas.annotation import DISCOURSE, SENTENCES, AnnotationMetadata
from cogledger.study.settings.llm import LlmParams
from cogledger.study.tables import build_table


@dataclass(frozen=True)
class AnnotateResult:
    """`questions` are all that an LLM was asked, with rejected attempts."""

    sentences: pd.DataFrame
    features: pd.DataFrame
    metadata: AnnotationMetadata
    questions: list[Question]


def annotate_utterances(
    utterances: pd.DataFrame,
    annotator: Annotator,
    *,
    ledger: Ledger,
    llm: LlmParams,
    executor: CachedExecutor,
    task_code: CodeFingerprint,
    previous: PreviousResults | None = None,
) -> AnnotateResult:
    """Annotate each recording. Raises UserError if the LLM gives no valid reply for one."""
    ordered = utterances.sort_values(["recording", "position"])
    groups = dict(iter(ordered.groupby(["speaker", "visit", "recording"])))
    transcripts = [
        Transcript(recording, speaker, list(rows["verbatim"]), list(rows["clean"]))
        for (speaker, _, recording), rows in groups.items()
    ]
    annotations, questions = annotate_transcripts(
        transcripts,
        annotator,
        ledger=ledger,
        llm=llm,
        executor=executor,
        task_code=task_code,
        previous=previous,
    )

    sentence_rows, visits = [], defaultdict(list)
    for ((speaker, visit, recording), rows), transcript, sentences in zip(
        groups.items(), transcripts, annotations, strict=True
    ):
        ids = {"speaker": speaker, "visit": visit, "recording": recording}
        positions = rows["position"].iloc[list(transcript.get_texts(annotator.view))]
        for sentence, position in zip(sentences, positions, strict=True):
            sentence_rows.append({**sentence, **ids, "position": position})
        visits[speaker, visit].append(sentences)
    feature_rows = [
        {
            "speaker": speaker,
            "visit": visit,
            "features": list(compute_visit_features(recordings, annotator).values()),
            "calls": sorted({s["call"] for group in recordings for s in group if "call" in s}),
        }
        for (speaker, visit), recordings in visits.items()
    ]
    metadata = AnnotationMetadata(
        backend=annotator.backend,
        names=list_feature_names(annotator.taxonomy),
        snapshots=sorted({q.calls[-1].reply.snapshot for q in questions if not q.rejection}),
        taxonomy_call=annotator.taxonomy.call,
    )
    return AnnotateResult(
        build_table(SENTENCES, sentence_rows),
        build_table(DISCOURSE, feature_rows),
        metadata,
        questions,
    )
