"""The ledger, which stores every LLM call of a study, including those with a rejected reply."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from cogledger.core.errors import UserError
from cogledger.core.store import FORMAT, Store, check_format
from cogledger.llm.calls import KEY_LENGTH, Call, Reply, Request

EXPORTED_CALLS_GLOB = "data/llm/*/calls.jsonl"


class Ledger:
    """The calls in `store`, by id. One request may have several calls."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._imported_calls: dict[str, Call] = {}

    def get(self, call_id: str) -> Call | None:
        """Return the call, or None if its entry is missing or corrupt."""
        data = self.store.get("calls", call_id)
        return Call.from_dict(json.loads(data)) if data else None

    def find_calls(self, requests: Iterable[Request]) -> dict[str, Call]:
        """Return the imported call, or else the earliest, of each request that has one, by key."""
        ids_by_prefix = defaultdict(list)
        for call_id in self.store.list_keys("calls"):
            ids_by_prefix[call_id[:KEY_LENGTH]].append(call_id)
        calls = {}
        for request in requests:
            if request.key in self._imported_calls:
                calls[request.key] = self._imported_calls[request.key]
                continue
            candidates = map(self.get, ids_by_prefix[request.key[:KEY_LENGTH]])
            if matches := [call for call in candidates if call and call.request == request]:
                calls[request.key] = min(matches, key=lambda call: call.time)
        return calls

    def record_call(
        self, request: Request, reply: Reply, speakers: Iterable[str], after: str | None = None
    ) -> Call:
        """Store a new call, flush it to disk and return it.

        Args:
            request: The request as it was sent.
            reply: Its reply, accepted or not.
            speakers: The speakers whose speech the request contains.
            after: The id of the rejected call that this one retried.
        """
        call = Call(request, reply, datetime.now(UTC).isoformat(timespec="milliseconds"), after)
        self._store_call(call, speakers, sync=True)
        return call

    def import_calls(self, files: Iterable[Path]) -> None:
        """Store the calls in files from `serialize_calls`, and prefer them in `find_calls`.

        Raises:
            UserError: A line is malformed, does not match its id, or has an unsupported format.
        """
        for file in files:
            for line_number, line in enumerate(file.read_bytes().splitlines(), 1):
                try:
                    entry = json.loads(line)
                    check_format(entry["format"], file)
                    call = Call.from_dict(entry)
                    if call.id != entry["id"]:
                        raise ValueError
                except ValueError, KeyError, TypeError:
                    raise UserError(
                        f"The call on line {line_number} of {file} was altered. "
                        "Delete the file and run `dvc pull` or `dvc checkout`."
                    ) from None
                self._imported_calls[call.request.key] = call
                if self.get(call.id) is None:
                    self._store_call(call, entry["speakers"], sync=False)

    def _store_call(self, call: Call, speakers: Iterable[str], sync: bool) -> None:
        self.store.put("calls", call.id, json.dumps(asdict(call)).encode(), speakers, sync)


def serialize_calls(calls: Iterable[Call], speakers: Mapping[str, set[str]]) -> bytes:
    """Return JSON lines for `Ledger.import_calls`. `speakers` is keyed by call id."""
    entries = (
        {"format": FORMAT, "id": call.id, "speakers": sorted(speakers[call.id])} | asdict(call)
        for call in calls
    )
    text = "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries)
    return text.encode()
