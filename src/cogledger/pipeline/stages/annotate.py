"""Annotate each recording's sentences, and compute each visit's discourse features."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cogledger.annotation.config import Annotator
from cogledger.catalog.inputs import ANNOTATIONS
from cogledger.catalog.params import read_params
from cogledger.core.errors import UserError, format_truncated_list
from cogledger.core.executor.cached import PreviousResults
from cogledger.core.files import encode_json
from cogledger.core.fingerprint import CodeFingerprint
from cogledger.core.progress import log_status
from cogledger.llm.calls import Call
from cogledger.llm.ledger import Ledger
from cogledger.pipeline.calls import CALLS_FILE, export_calls, open_stage_ledger
from cogledger.pipeline.execution import create_executor
from cogledger.pipeline.plans import AnnotatePlan, read_plan
from cogledger.study.schemas.annotation import (
    DISCOURSE,
    SENTENCES,
    AnnotationMetadata,
    get_sentences_schema,
)
from cogledger.study.schemas.sentence_fields import FIELDS
from cogledger.study.schemas.speech import UTTERANCES
from cogledger.study.study import Study

if TYPE_CHECKING:
    import pandas as pd

CALLS_OUTPUT = "data/llm/annotate"


def run_stage(study: Study) -> None:
    """Write data/annotations and data/llm/annotate."""
    plan, ledger = (
        read_plan(study, "annotate", AnnotatePlan),
        open_stage_ledger(study, CALLS_OUTPUT),
    )
    metadata = AnnotationMetadata(backend=None, names=[], snapshots=[], taxonomy_call=None)
    calls = b""
    with study.open_output(CALLS_OUTPUT) as calls_output, study.open_output(ANNOTATIONS) as output:
        if plan.annotator and (study.root / UTTERANCES.path).exists():
            metadata, calls = _write_tables(study, plan.annotator, plan.task_code, ledger, output)
        (calls_output / CALLS_FILE).write_bytes(calls)
        (output / "about.json").write_bytes(encode_json(metadata))


def _write_tables(
    study: Study,
    annotator: Annotator,
    code: CodeFingerprint,
    ledger: Ledger,
    output_directory: Path,
) -> tuple[AnnotationMetadata, bytes]:
    # Imported here, so that a study without annotation does not load pandas.
    from cogledger.pipeline.steps.annotate import annotate_utterances
    from cogledger.study.tables import read_table, write_table

    taxonomy_call = annotator.taxonomy.call
    taxonomy_calls = [_get_taxonomy_call(study, taxonomy_call, ledger)] if taxonomy_call else []
    params, utterances = read_params(study.root), read_table(study, UTTERANCES)
    result = annotate_utterances(
        utterances,
        annotator,
        ledger=ledger,
        llm=params.llm,
        executor=create_executor(study, params),
        task_code=code,
        previous=_read_previous(study),
    )
    write_table(study, get_sentences_schema(annotator.backend), result.sentences, output_directory)
    write_table(study, DISCOURSE, result.features, output_directory)
    log_status(
        f"Annotated {len(result.sentences)} sentences of {len(result.features)} visits "
        f"with the {annotator.backend} back end."
    )
    if empty_count := len(utterances) - len(result.sentences):
        log_status(f"Utterances with no clean text, which are not annotated: {empty_count}.")
    if len(snapshots := result.metadata["snapshots"]) > 1:
        log_status(
            f"The replies mix model snapshots: {format_truncated_list(snapshots)}. "
            "A new llm.replicate sends every request again."
        )
    return result.metadata, export_calls(result.questions, taxonomy_calls)


def _get_taxonomy_call(study: Study, call_id: str, ledger: Ledger) -> Call:
    if ledger.get(call_id) is None:
        ledger.import_calls(sorted(study.root.glob("taxonomies/*.jsonl")))
    if (call := ledger.get(call_id)) is None:
        raise UserError(
            f"The taxonomy was drafted by call {call_id}, which this study lacks. Copy the .jsonl "
            "file that was written beside it into taxonomies/, or delete its `call` line."
        )
    return call


def _read_previous(study: Study) -> PreviousResults:
    from cogledger.study.tables import parse_table

    return {
        key: partial(_encode_sentences, rows)
        for file in study.dvc.find_previous_files(*SENTENCES.path.rsplit("/", 1))
        for (_, key), rows in parse_table(file.read_bytes()).groupby(["recording", "key"])
    }


def _encode_sentences(rows: pd.DataFrame) -> bytes:
    fields = rows[list(FIELDS)]
    return json.dumps(fields.astype(object).where(fields.notna(), None).to_dict("records")).encode()
