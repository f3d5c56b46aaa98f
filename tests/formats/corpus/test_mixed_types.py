"""Ids and kept columns keep their values when files or lines disagree on the type."""

import json
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amortize_cli.formats.corpus import jsonl
from tests.corpora import solutions, write

ROW = {"objective": [1], "a_dense": [[1]], "upper": [1]}
LARGE, HUGE = 2**53 + 1, 2**64 - 1
DAY, LAST_DAY = datetime(2020, 1, 1), datetime(9999, 1, 1)


def joined(amortize, column, *cells):
    """Answer one file for each (value, type), and return that column of the solutions."""
    for number, (value, kind) in enumerate(cells):
        table = pa.Table.from_pylist([ROW]).append_column(column, pa.array([value], kind))
        pq.write_table(table, f"{number}.parquet")
    amortize("run", ".", "--keep", column, "--out=out")
    return solutions()[column]


@pytest.mark.parametrize("column", ["id", "note"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([(-1, "int64"), (HUGE, "uint64")], ["-1", str(HUGE)]),
        ([(LARGE, "int64"), (0.5, "float64")], [str(LARGE), "0.5"]),
        ([(HUGE, "uint64"), (12345678901.0, "float64")], [str(HUGE), "12345678901"]),
        ([(1, "int8"), (LARGE, "int64"), (0.5, "float32")], ["1", str(LARGE), "0.5"]),
        ([(Decimal(LARGE), pa.decimal128(20)), (0.5, "float64")], [str(LARGE), "0.5"]),
        ([(2**63 - 1, "int64"), (Decimal("0.5"), pa.decimal128(2, 1))], [str(2**63 - 1), "0.5"]),
        ([(-1, "int32"), (2**32 - 1, "uint32"), (None, "null")], [-1, 2**32 - 1, None]),
        ([(1, "uint8"), (HUGE, "uint64")], [1, HUGE]),
    ],
)
def test_files_of_different_types(amortize, column, order, cells, expected):
    assert joined(amortize, column, *cells[::order]) == expected[::order]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([(1, None), (0.5, None)], [1, 0.5]),
        ([([1], None), ([0.5], None), ([], None)], [[1], [0.5], []]),
        ([([LARGE], None), ([0.5], None)], [f"[{LARGE}]", "[0.5]"]),
        ([({"n": LARGE}, None), ({"n": 0.5}, None)], [f'{{"n": {LARGE}}}', '{"n": 0.5}']),
        ([({"n": LARGE}, None), ({"n": None}, None)], [{"n": LARGE}, {"n": None}]),
        ([(DAY, pa.timestamp("us")), (DAY, pa.timestamp("ns"))], [DAY, DAY]),
    ],
)
def test_a_kept_column_becomes_text_only_to_save_digits(amortize, cells, expected):
    assert joined(amortize, "note", *cells) == expected


def test_a_date_beyond_the_range_of_another_file(amortize):
    found = joined(amortize, "note", (LAST_DAY, pa.timestamp("us")), (DAY, pa.timestamp("ns")))
    assert [text[:10] for text in found] == ["9999-01-01", "2020-01-01"]


@pytest.mark.parametrize("batch_rows", [1, 100])
@pytest.mark.parametrize(
    ("column", "cells"),
    [
        *(("id", cells) for cells in ([1, 2.5], [2.5, LARGE], [-1, HUGE], [10**30, 1])),
        *(("note", cells) for cells in ([2.5, LARGE], [-1, HUGE], [0.5, True])),
    ],
)
def test_json_lines_of_different_types(amortize, monkeypatch, batch_rows, column, cells):
    monkeypatch.setattr(jsonl, "BATCH_ROWS", batch_rows)
    write("c.jsonl", [ROW | {column: cell} for cell in cells])
    amortize("run", "c.jsonl", "--keep", column, "--out=out")
    assert solutions()[column] == [json.dumps(cell) for cell in cells]


def test_a_class_key_is_the_same_whatever_its_type(amortize):
    keys = [12345678901, 2.5, LARGE, LARGE - 1]
    table = [{"class_key": k, "a_dense": [[1]], "upper": [i % 2]} for i, k in enumerate(keys)]
    rows = [{"objective": [1], "class_key": key} for key in keys]
    write("k.jsonl", table), write("a.jsonl", rows[:2]), write("b.parquet", rows[2:])
    write("c.parquet", [rows[0] | {"class_key": float(keys[0])}])
    amortize("run", "a.jsonl", "b.parquet", "c.parquet", "--constraints=k.jsonl", "--out=out")
    assert solutions()["value"] == [0, 1, 0, 1, 0]
