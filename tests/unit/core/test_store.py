import pytest

from cogledger.core.errors import UserError
from cogledger.core.store import Store


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path)
    store.put("runs", "abcd", b"payload", ["s1"])
    assert (store.get("runs", "abcd"), store.read_speakers("runs", "abcd")) == (b"payload", ["s1"])
    return store


def edit_entry(store, old, new):
    entry = store.directory / "runs/ab/abcd"
    entry.write_bytes(entry.read_bytes().replace(old, new))


def test_newer_format_is_refused(store):
    edit_entry(store, b'"format": 1', b'"format": 2')
    with pytest.raises(UserError, match="Upgrade cogledger"):
        store.get("runs", "abcd")


def test_damaged_entry_is_reported_and_treated_as_absent(store, capsys):
    edit_entry(store, b"payload", b"paylord")
    assert store.get("runs", "abcd") is None
    assert "runs/ab/abcd: it is damaged" in capsys.readouterr().err
