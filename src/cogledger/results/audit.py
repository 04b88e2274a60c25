"""What produced a run, and conversely what derives from a call or from a speaker."""

import json
from collections import Counter
from typing import cast
from urllib.parse import urlsplit

from cogledger.core.errors import UserError
from cogledger.evaluation.lineage import LineageEntry
from cogledger.llm.calls import Call, Message
from cogledger.llm.ledger import Ledger
from cogledger.results.record import RunRecord
from cogledger.results.repository import (
    archive_current_runs,
    find_run,
    list_runs,
    open_ledger,
    read_lineage,
    read_run_file,
)
from cogledger.results.types import (
    AuditedCall,
    CallAudit,
    CallSummary,
    RunAudit,
    RunUsingCall,
    SpeakerAudit,
    TableRow,
)
from cogledger.results.versions import read_versions
from cogledger.study.study import Study

MIN_CALL_PREFIX_LENGTH = 4


def audit_run(study: Study, name_or_id: str, speaker: str | None = None) -> RunAudit:
    """Return a run's audit. With `speaker`, it has only their calls, and their rows too."""
    run = find_run(study, name_or_id)
    audit: RunAudit = {
        "run": run.to_overview(),
        "data": {"read": run.data, **read_versions(study, run)},
        "code": run.code,
        "params": run.params,
        "chosen": json.loads(read_run_file(study, run, "chosen.json")),
        "selected": run.selected,
        "calls": list_run_calls(study, run, speaker),
    }
    if speaker:
        return cast(RunAudit, {**audit, "speaker": speaker, **_read_rows(study, run, speaker)})
    return audit


def list_run_calls(study: Study, run: RunRecord, speaker: str | None = None) -> list[AuditedCall]:
    """Return the calls that the run read. With `speaker`, omit those of other speakers.

    Raises:
        UserError: A call is neither in the ledger nor in data/llm.
    """
    ledger, calls = Ledger(study.store), []
    for entry in read_lineage(study, run):
        if speaker is not None and entry["speaker"] not in (speaker, None):
            continue
        if (call := ledger.get(entry["id"]) or open_ledger(study).get(entry["id"])) is None:
            raise UserError(
                f"Run {run.id} read call {entry['id']}, which is neither in the ledger nor in "
                "data/llm. Run `cogledger restore`."
            )
        audited: AuditedCall = {**entry, **_summarize_call(call), "rejected": []}
        while call.after and (call := ledger.get(call.after)):
            audited["rejected"].insert(0, _summarize_call(call))
        calls.append(audited)
    return sorted(calls, key=lambda call: (call["stage"], call["speaker"] or "", call["id"]))


def audit_call(study: Study, id_prefix: str) -> CallAudit:
    """Return a call and each run, current or superseded, that read its reply.

    Raises:
        UserError: No call's id begins with `id_prefix`, or several do.
    """
    ledger = open_ledger(study)
    keys = study.store.list_keys("calls") if len(id_prefix) >= MIN_CALL_PREFIX_LENGTH else []
    ids = [key for key in keys if key.startswith(id_prefix)]
    if len(ids) != 1 or (call := ledger.get(ids[0])) is None:
        reason = "Several calls have ids that begin" if len(ids) > 1 else "No call has the id"
        raise UserError(f"{reason} {id_prefix}. `cogledger audit RUN` lists a run's calls.")
    runs = [
        # The run's id replaces the call's.
        cast(RunUsingCall, {**entry, **run.to_reference()})
        for run in list_runs(study, superseded=True)
        for entry in _find_entries(read_run_file(study, run, "lineage.json"), call.id)
    ]
    speakers = study.store.read_speakers("calls", call.id)
    return {"call": {**_summarize_call(call), "speakers": speakers}, "runs": runs}


def audit_speaker(study: Study, speaker: str) -> SpeakerAudit:
    """Return all in the store that derives from `speaker`. Raises UserError if nothing does."""
    ledger, store = open_ledger(study), study.store
    archive_current_runs(study)
    keys = {
        kind: {key for key in store.list_keys(kind) if speaker in store.read_speakers(kind, key)}
        for kind in store.list_kinds()
    }
    if not any(keys.values()):
        raise UserError(
            f"Nothing stored derives from a speaker {speaker}. Check the id's spelling."
        )
    stored_calls = map(ledger.get, sorted(keys.get("calls", [])))
    calls = [_summarize_call(call) for call in stored_calls if call]
    runs = [run for run in list_runs(study, superseded=True) if run.id in keys.get("runs", [])]
    return {
        "speaker": speaker,
        "hosts": Counter(call["host"] for call in calls),
        "calls": sorted(calls, key=lambda call: call["time"]),
        "runs": [run.to_reference() for run in runs],
        "stored": {kind: len(kind_keys) for kind, kind_keys in keys.items() if kind_keys},
    }


def _read_rows(study: Study, run: RunRecord, speaker: str) -> dict[str, list[TableRow]]:
    from cogledger.results.tables import (
        AUDITED_TABLES,
        EXTERNAL_FILE,
        EXTERNAL_SUFFIX,
        find_run_table,
        read_predictions,
    )

    tables, suffix = {"predictions": read_predictions(study, run)}, ""
    if speaker not in set(tables["predictions"]["speaker"]) and EXTERNAL_FILE in run.files:
        tables["predictions"], suffix = read_predictions(study, run, EXTERNAL_FILE), EXTERNAL_SUFFIX
    if speaker not in set(tables["predictions"]["speaker"]):
        raise UserError(
            f"{run.name} has no speaker {speaker}. Check the id, and data/folds/excluded.csv."
            + (" An external speaker's id is CORPUS/ID." if run.external else "")
        )
    for name in AUDITED_TABLES:
        if (table := find_run_table(study, run, name + suffix)) is not None:
            tables[name] = table
    subsets = {name: table[table["speaker"] == speaker] for name, table in tables.items()}
    return {
        name: rows.astype(object).where(rows.notna(), None).to_dict("records")
        for name, rows in subsets.items()
    }


def _find_entries(lineage_json: bytes, call_id: str) -> list[LineageEntry]:
    if call_id.encode() not in lineage_json:
        return []
    # Discarding other entries during parsing saves most of the garbage collector's work.
    entries = json.loads(lineage_json, object_hook=lambda entry: entry["id"] == call_id and entry)
    return list(filter(None, entries))


def _summarize_call(call: Call) -> CallSummary:
    request, reply = call.request, call.reply
    return {
        "id": call.id,
        "model": request.model,
        "snapshot": reply.snapshot,
        "host": urlsplit(request.endpoint).hostname or request.endpoint,
        "time": call.time,
        "prompt_tokens": reply.prompt_tokens,
        "completion_tokens": reply.completion_tokens,
        "finish": reply.finish,
        "request": {name: getattr(request, name) for name in request.__dataclass_fields__},
        "prompt": "\n\n".join(map(_format_message, request.messages)),
        "reply": reply.text,
    }


def _format_message(message: Message) -> str:
    if isinstance(content := message["content"], str):
        return content
    return " ".join(part["text"] if part["type"] == "text" else "[picture]" for part in content)
