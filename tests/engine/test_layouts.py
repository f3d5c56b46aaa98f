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
