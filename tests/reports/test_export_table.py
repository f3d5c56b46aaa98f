import csv
import datetime
import io
import json
import subprocess
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amortize_cli.reports.cell_text import csv_cells, json_values
from tests.corpora import pick_one, solutions, write
from tests.terminals import on_a_terminal

TEXTS = ["a, b", ' "q" ', "two\r\nlines", "back\\slash", "é\u2028😀", "\x1b[2J\x9b", ""]


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def stored(columns):
    Path("out").mkdir()
    pq.write_table(pa.table(columns), "out/solutions.parquet")


@pytest.fixture
def run(amortize):
    rows = [
        row | {"id": f"id {text}", "names": [text, "y", "z"], "my, note": text}
        for row, text in zip(pick_one(1) * len(TEXTS), TEXTS, strict=True)
    ]
    rows.append(rows[0] | {"lower": [5], "upper": [5]})
    amortize("run", write("c.jsonl", rows), "--keep", "my, note", "--out=out")
    return solutions()


def test_json_lines_hold_every_value(amortize, run):
    rows = [*map(strict, amortize("export", "table", "out", "--format=JSONL").stdout.splitlines())]
    assert {name: [row[name] for row in rows] for name in rows[0]} == run


def test_pandas_reads_the_csv(amortize, run):
    assert "8 rows" in amortize("export", "table", "out", "-o", "t.csv").stdout
    frame = pd.read_csv("t.csv", keep_default_na=False)
    assert list(frame) == list(run)
    assert (list(frame["id"]), list(frame["my, note"])) == (run["id"], run["my, note"])
    for name in ("active", "active_names"):
        assert [json.loads(cell or "null") for cell in frame[name]] == run[name]
    assert pd.read_csv("t.csv")["value"].tolist() == pytest.approx([3] * 7 + [np.nan], nan_ok=True)


def test_no_text_is_a_formula_and_numbers_stay_numbers(amortize):
    texts = ["=1+1", "+x", "-x", "@x", " \t=x", "a=b"]
    stored({"id": texts, "=name": [[text] for text in texts], "value": [-1.5] * 6})
    header, *rows = csv.reader(io.StringIO(amortize("export", "table", "out").stdout))
    assert header == ["id", "'=name", "value"]
    assert [row[0] for row in rows] == [*(f"'{text}" for text in texts[:5]), "a=b"]
    assert rows[0][1:] == ['["=1+1"]', "-1.5"]


@pytest.mark.parametrize(
    ("column", "value", "cell"),
    [
        (pa.array([np.inf]), None, "inf"),
        (pa.array([0.1 + 0.2]), 0.1 + 0.2, "0.30000000000000004"),
        (pa.array(np.array([1.5], np.float16)), 1.5, "1.5"),
        (pa.array([2**64 - 1], pa.uint64()), 2**64 - 1, str(2**64 - 1)),
        (pa.array([Decimal("-3.07")]), -3.07, "-3.07"),
        (pa.array([True]), True, "true"),
        (pa.nulls(1), None, ""),
        (pa.array([b"\xff\x00"]), "ff00", '"ff00"'),
        (pa.array([b"a\xff"]).view(pa.string()), "a\\xff", '"a\\xff"'),
        (pa.array([b"\x01" * 16], pa.uuid()), "01" * 16, f'"{"01" * 16}"'),
        (pa.array([datetime.date(2024, 2, 1)]), "2024-02-01", '"2024-02-01"'),
        (pa.array([0], pa.timestamp("s", "UTC")), "1970-01-01 00:00:00Z", '"1970-01-01 00:00:00Z"'),
        (pa.array([-90], pa.duration("s")), "-90s", '"\'-90s"'),
        (pa.array(["x"]).dictionary_encode(), "x", '"x"'),
        (pa.array([[[np.nan, 1], None, []]]), [[None, 1], None, []], '"[[null,1],null,[]]"'),
        (pa.array([[1, 2]], pa.list_(pa.int8(), 2)), [1, 2], '"[1,2]"'),
        (pa.array([{"a": [b"b"]}]), {"a": ["62"]}, '"{""a"":[""62""]}"'),
        (
            pa.array([[(1, 2)]], pa.map_(pa.int8(), pa.int8())),
            [{"key": 1, "value": 2}],
            '"[{""key"":1,""value"":2}]"',
        ),
    ],
    ids=lambda value: str(value.type) if isinstance(value, pa.Array) else "",
)
def test_a_kept_column_of_any_type(column, value, cell):
    column = pa.concat_arrays([column, column.take([0, None])]).slice(1)
    assert [*map(strict, json_values(column).to_pylist())] == [value, None]
    assert csv_cells(column).to_pylist() == [cell, ""]


def test_the_output_follows_the_rules_of_outputs(amortize, run):
    words = "export", "table", "out", "-o"
    amortize(*words, "t.jsonl")
    assert Path("t.jsonl").read_text().startswith('{"id":')
    assert "--force" in amortize(*words, "t.jsonl", status=1).stderr
    amortize(*words, "t.jsonl", "--format=csv", "--force")
    assert Path("t.jsonl").read_text().startswith("id,status,")
    assert "--format" in amortize(*words, "t.xlsx", status=2).stderr
    assert "an input" in amortize(*words, "out/report.json", "--format=csv", status=2).stderr
    assert "no solutions.parquet" in amortize("export", "table", ".", status=1).stderr
    Path("out/solutions.parquet").write_text("half")
    assert "damaged" in amortize(*words, "new.csv", status=1).stderr
    assert not Path("new.csv").exists()


def test_a_terminal_gets_no_escapes(run):
    shown = on_a_terminal("export", "table", "out")
    assert r"id \x1b[2J\x9b" in shown and "\x1b" not in shown


def test_many_batches_arrive_in_order_and_a_closed_pipe_is_quiet(amortize, spawn):
    stored({"id": np.arange(200_000), "status": ["optimal"] * 200_000})
    frame = pd.read_csv(io.StringIO(amortize("export", "table", "out").stdout))
    assert list(frame["id"]) == list(range(200_000))
    export = spawn("export", "table", "out")
    head = subprocess.run(["head", "-n1"], stdin=export.stdout, capture_output=True, check=True)
    export.stdout.close()
    assert (head.stdout, export.stderr.read()) == (b"id,status\n", "")
    export.stdout = None
