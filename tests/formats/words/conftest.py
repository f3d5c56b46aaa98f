import pyarrow.parquet as pq
import pytest

from tests.corpora import write


@pytest.fixture
def imported(amortize):
    """Import a file, or rows written as `name`, and return the corpus's columns."""

    def run(kind, rows, *options, name="scores.jsonl"):
        source = write(name, rows) if isinstance(rows, list) else rows
        amortize("import", kind, source, *options, "-o", "corpus.parquet", "--force")
        return pq.read_table("corpus.parquet").to_pydict()

    return run


@pytest.fixture
def solve(amortize, imported):
    def run(*arguments, **keywords):
        imported(*arguments, **keywords)
        return amortize("run", "corpus.parquet", "--out=out", "--force", "--baseline-sample=0")

    return run
