"""Corrupt ledger entries, and imported calls."""

from dataclasses import replace

import pytest

from cogledger.core.errors import UserError
from cogledger.llm.calls import Reply, Request
from cogledger.llm.ledger import serialize_calls


def test_corrupt_entry_is_requested_again(ask_server, server, ledger):
    ask_server(1)
    (entry,) = ledger.store.directory.glob("calls/*/*")
    entry.write_bytes(entry.read_bytes().replace(b"well", b"sell"))
    assert ask_server(1)[0].calls[0].reply.text.startswith("well")
    assert len(server.requests) == 2


def test_imported_call_takes_precedence_and_is_verified(ledger, tmp_path):
    request = Request("loopback", "stub", [{"role": "user", "content": "text"}])
    local_call = ledger.record_call(request, Reply("local", "stop", "m"), ["s"])
    imported_call = replace(local_call, reply=Reply("imported\u2028text", "stop", "m"), time="2999")
    path = tmp_path / "calls.jsonl"
    path.write_bytes(serialize_calls([imported_call], {imported_call.id: {"s"}}))
    ledger.import_calls([path])
    assert ledger.find_calls([request]) == {request.key: imported_call}
    assert ledger.get(local_call.id) == local_call
    assert ledger.get(imported_call.id) == imported_call

    path.write_bytes(path.read_bytes().replace(b"imported", b"modified"))
    with pytest.raises(UserError, match=r"line 1 .* was altered"):
        ledger.import_calls([path])
