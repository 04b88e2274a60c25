"""What the LLM stages share: each exports the calls that it used, and reimports them next time."""

from collections import defaultdict
from collections.abc import Iterable

from cogledger.llm.ask import Question
from cogledger.llm.calls import Call
from cogledger.llm.ledger import Ledger, serialize_calls
from cogledger.study.study import Study

CALLS_FILE = "calls.jsonl"


def open_stage_ledger(study: Study, output: str) -> Ledger:
    """Return the ledger, in which the calls of the last version of `output` take precedence."""
    ledger = Ledger(study.store)
    ledger.import_calls(study.dvc.find_previous_files(output, CALLS_FILE))
    return ledger


def export_calls(questions: Iterable[Question], other_calls: Iterable[Call] = ()) -> bytes:
    """Return the contents of calls.jsonl. `other_calls` contain nobody's speech."""
    calls = {call.id: call for call in other_calls}
    speakers: dict[str, set[str]] = defaultdict(set)
    for question in questions:
        for call in question.calls:
            calls[call.id] = call
            speakers[call.id].add(str(question.speaker))
    return serialize_calls(calls.values(), speakers)
