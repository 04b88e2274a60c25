"""The table of the LLM calls that produced the study's current data."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from cogledger.core.errors import UserError
from cogledger.llm.calls import Call
from cogledger.report.blocks import Block, Row, Table
from cogledger.report.data import ReportData
from cogledger.report.privacy import REDACTED_HOST, strip_model_directory

LOCAL_ENDPOINT_LABELS = {"local": "in process", "loopback": "this machine"}
# Hidden directories are left by interrupted writes, and would count their calls twice.
CALLS_GLOB = "data/llm/[!.]*/calls.jsonl"


def build_usage_block(data: ReportData) -> Block:
    """Return a table of calls and tokens by stage, model and host, or a sentence if none exist.

    Raises:
        UserError: A calls.jsonl file is damaged.
    """
    totals: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for stage, call in _read_calls(data.study.root):
        request, reply = call.request, call.reply
        host = REDACTED_HOST if data.public else str(urlsplit(request.endpoint).hostname)
        model, snapshot = map(strip_model_directory, (request.model, reply.snapshot))
        totals[stage, model, snapshot, LOCAL_ENDPOINT_LABELS.get(request.endpoint, host)].update(
            {
                "Calls": 1,
                "Asked again": int(request.attempt > 1),
                "Tokens sent": reply.prompt_tokens or 0,
                "Tokens received": reply.completion_tokens or 0,
            }
        )
    rows: list[Row] = [
        {"Stage": stage, "Model": model, "Snapshot": snapshot, "Where": location, **counts}
        for (stage, model, snapshot, location), counts in sorted(totals.items())
    ]
    caption = (
        "The calls that produced the current data, including rejected ones. “Asked again” counts "
        "retries after a rejected reply. Two snapshots in a stage mean that the model changed."
    )
    return Table("llm-usage", "LLM calls", caption, rows) if rows else "No LLM was called."


def _read_calls(study_root: Path) -> Iterator[tuple[str, Call]]:
    """Yield each exported call with the name of its stage."""
    for path in sorted(study_root.glob(CALLS_GLOB)):
        with path.open("rb") as lines:
            try:
                yield from ((path.parent.name, Call.from_dict(json.loads(line))) for line in lines)
            except ValueError, KeyError, TypeError:
                message = f"{path} is damaged. Restore it with `dvc checkout --force`."
                raise UserError(message) from None
