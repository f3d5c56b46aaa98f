"""One corpus, as different tools and people save it, gives one set of answers."""

import json
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amortize_cli.formats.corpus import jsonl, parquet
from tests.corpora import SRL_SAMPLE, solutions, srl_slice


def by_json_lines(source, target):
    lines = [
        json.dumps({k.upper(): v for k, v in row.items()})
        for row in pq.read_table(source).to_pylist()
    ]
    Path(target).write_bytes(("\ufeff\r\n" + "\r\n  \r\n".join(lines)).encode())


WRITERS = {
    "pandas.parquet": lambda source, target: pd.read_parquet(source).to_parquet(target, index=True),
    "polars.parquet": lambda source, target: pl.read_parquet(source).write_parquet(target),
    "views.parquet": lambda source, target: pq.write_table(
        pa.table(pl.read_parquet(source)), target
    ),
    "duckdb.parquet": lambda source, target: duckdb.read_parquet(str(source)).write_parquet(target),
    "groups.parquet": lambda source, target: pq.write_table(pq.read_table(source), target, 7),
    "windows.jsonl": by_json_lines,
}


@pytest.mark.parametrize("target", WRITERS)
@pytest.mark.parametrize("corpus", ["synthetic", "real"])
def test_a_rewritten_corpus_gives_the_same_answers(amortize, request, monkeypatch, corpus, target):
    source = (
        request.getfixturevalue("shared") / "corpora/srl-test.parquet"
        if corpus == "real"
        else srl_slice("c.parquet", 300)
    )
    amortize("run", source, "--out", "clean", "--no-cache", "--baseline-sample=0")
    WRITERS[target](source, target)
    monkeypatch.setattr(parquet, "BATCH_ROWS", 110)
    monkeypatch.setattr(jsonl, "BATCH_ROWS", 110)
    amortize("run", target, "--out", "out", "--no-cache", "--baseline-sample=0")
    clean, rewritten = solutions("clean"), solutions()
    assert (rewritten["id"], rewritten["value"]) == (clean["id"], pytest.approx(clean["value"]))
    if corpus == "synthetic":
        assert rewritten["active_names"] == clean["active_names"]


CHOOSE_ONE = {"a_dense": [[1.0, 1.0, 1.0]], "lower": [1.0], "upper": [1.0]}


@pytest.mark.parametrize("writer", ["pandas", "duckdb"])
@pytest.mark.parametrize("named", ["folder", "partitions"])
def test_a_partitioned_folder_keeps_the_columns_in_its_names(amortize, writer, named):
    parts = [("min", 0.5, "007"), ("max", 2.0, "a b")]
    frame = pd.DataFrame(
        {"id": sense, "objective": [4, 5, 7], "sense": sense, "offset": offset, "day": day}
        | CHOOSE_ONE
        for sense, offset, day in parts
    )
    if writer == "pandas":
        frame.to_parquet("parts", partition_cols=["sense", "offset", "day"])
    else:
        duckdb.sql(
            """copy frame to 'parts' (format parquet, partition_by (sense, "offset", day))"""
        )
    paths = ["parts"] if named == "folder" else sorted(Path("parts").iterdir())
    amortize("run", *paths, "--keep", "day", "--out", "out")
    found = solutions()
    assert (found["id"], found["value"], found["day"]) == (["max", "min"], [9, 4.5], ["a b", "007"])


def test_renaming_a_partition_makes_another_corpus(amortize):
    Path("parts/sense=min").mkdir(parents=True)
    Path("parts/sense=min/0.jsonl").write_text(json.dumps({"objective": [4, 5, 7]} | CHOOSE_ONE))
    amortize("run", "parts", "--out", "out")
    Path("parts/sense=min").rename("parts/sense=max")
    assert "corpus" in amortize("run", "parts", "--out", "out", "--resume", status=1).stderr


def test_a_table_of_constraints_may_give_the_sense_and_offset(amortize):
    entry = {"class_key": "k", "sense": "min", "offset": 10} | CHOOSE_ONE
    row = {"class_key": "k", "objective": [4, 5, 7]}
    Path("classes.jsonl").write_text(json.dumps(entry))
    rows = row, row | {"sense": "max"}, row | {"offset": 0}
    Path("c.jsonl").write_text("\n".join(map(json.dumps, rows)))
    amortize("run", "c.jsonl", "--constraints", "classes.jsonl", "--out", "out")
    assert solutions()["value"] == [14, 17, 4]


@pytest.mark.parametrize("gold", [[0, 0, 1], [False, False, True]])
def test_gold_as_a_vector_is_not_taken_for_variable_numbers(amortize, gold):
    Path("c.jsonl").write_text(json.dumps({"objective": [4, 5, 7], "gold": gold} | CHOOSE_ONE))
    assert "list the numbers of those that are 1" in amortize("run", "c.jsonl", status=1).stderr


def halves(rows):
    return pa.FixedSizeListArray.from_arrays(
        pa.array(np.array(rows, np.float16).ravel()), len(rows[0])
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"objective": pa.array([[3, 4, 5]], pa.large_list(pa.uint8()))},
        {
            "objective": halves([[3, 4, 5]]),
            "a_data": halves([[0.1, 0.6, 0.7]]),
            "upper": halves([[0.7]]),
        },
        {
            "a_data": [[Decimal("3.07"), Decimal("1"), Decimal("4.07")]],
            "upper": [[Decimal("4.07")]],
        },
        {"a_indptr": pa.array([[0, 3]], pa.list_(pa.uint64())), "a_indices": [[0.0, 1.0, 2.0]]},
        {
            "lower": pa.array([[None]], pa.list_(pa.int8())),
            "sense": pa.array([" MAX"]).dictionary_encode(),
        },
        {
            "lower": pa.nulls(1),
            "offset": pa.nulls(1),
            "gold": [[]],
            "class_key": pa.array([7], pa.int8()),
        },
    ],
)
def test_any_width_and_layout(amortize, columns):
    plain = {
        "objective": [[3.0, 4.0, 5.0]],
        "a_indptr": [[0, 3]],
        "a_indices": [[0, 1, 2]],
        "a_data": pa.array([[0.1, 0.6, 0.7]], pa.list_(pa.float32())),
        "upper": pa.array([[0.7]], pa.list_(pa.float32())),
    }
    pq.write_table(pa.table(plain | columns), "c.parquet")
    amortize("run", "c.parquet", "--scheme", "thm1", "--out", "out")
    assert (solutions()["id"], solutions()["active"]) == ([0], [[0, 1]])


def test_the_sample_is_labelled_synthetic():
    assert "synthetic" in SRL_SAMPLE.name
    assert "synthetic" in (SRL_SAMPLE.parent / "README.md").read_text().lower()
