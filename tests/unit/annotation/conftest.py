import pytest

from cogledger.core.store import Store
from cogledger.llm.ledger import Ledger


@pytest.fixture
def ledger(tmp_path):
    return Ledger(Store(tmp_path / "store"))
