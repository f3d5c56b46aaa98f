import pytest

from tests.cache.commands import Commands
from tests.corpora import srl_slice


@pytest.fixture
def cli(amortize):
    srl_slice("c.parquet", 300)
    return Commands(amortize)
