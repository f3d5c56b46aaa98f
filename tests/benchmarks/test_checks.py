"""A wrong answer of ours ends the benchmark."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks import blocks
from benchmarks.bench import Bench
from benchmarks.catalog import Catalog


@pytest.fixture(params=["max", "min"])
def check(request, tmp_path):
    """Check an answer to: take at most one of two items, worth 1 and 2."""
    sign, rows = 1 if request.param == "max" else -1, blocks.Rows()
    rows.add([0, 1], upper=1)
    block = rows.block(sign * np.array([[1.0, 2.0]]), request.param)
    blocks.write(tmp_path / "tiny.parquet", [block], seed=0)
    bench = Bench(Catalog(tmp_path, tmp_path), ["tiny"], repeats=1, peer_seconds=np.inf)

    def check(status, active, value, bound):
        answer = {"status": status, "active": active, "value": sign * value, "bound": sign * bound}
        pq.write_table(pa.Table.from_pylist([answer]), tmp_path / "solutions.parquet")
        bench.check("tiny", tmp_path / "solutions.parquet")

    return check


@pytest.mark.parametrize(
    ("fault", "answer"),
    [
        ("no answer", ("unknown", None, 0, 2)),
        ("infeasible", ("optimal", [0, 1], 3, 3)),
        ("wrong value", ("optimal", [0], 2, 2)),
        ("false bound", ("optimal", [0], 1, 1)),
        ("falsely optimal", ("optimal", [0], 1, 2)),
        ("not proven", ("feasible", [1], 2, 3)),
    ],
)
def test_a_wrong_answer_is_rejected_even_after_a_right_one(check, fault, answer):
    check("optimal", [1], 2, 2)
    with pytest.raises(SystemExit, match=f"row 0: {fault}"):
        check(*answer)
