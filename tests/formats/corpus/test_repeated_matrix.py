"""A matrix that every row repeats is decoded once, and one that differs is never taken for it."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli import write_corpus
from amortize_cli.formats import corpus_rows, repeated_columns
from amortize_cli.formats.corpus import parquet
from tests.corpora import solutions

ROWS, GROUP_ROWS, NAMES = 53, 10, ["a", "b", "c", "d"]
OBJECTIVES = np.random.default_rng(0).random((ROWS, 4))


def pick_one_of(variables):
    return LinearConstraint(
        [np.isin(range(4), variables), ~np.isin(range(4), variables)], 0, [1, 0]
    )


@pytest.fixture(autouse=True)
def small_groups(monkeypatch):
    monkeypatch.setattr(corpus_rows, "GROUP_ROWS", GROUP_ROWS)
    monkeypatch.setattr(repeated_columns, "MIN_GROUP_VALUES", 1)
    monkeypatch.setattr(parquet, "BATCH_ROWS", 4)


def test_what_we_write_is_decoded_for_the_first_and_the_last_group(amortize, monkeypatch):
    write_corpus("c.parquet", OBJECTIVES, pick_one_of([0, 1]), names=NAMES)
    decoded, read = [], pq.ParquetFile.read_row_group

    def noting(file, group, columns, **options):
        decoded.append((group, *columns))
        return read(file, group, columns, **options)

    monkeypatch.setattr(pq.ParquetFile, "read_row_group", noting)
    amortize("run", "c.parquet", "--no-cache", "--out=out")
    assert [group for group, name in decoded if name == "a_indices"] == [0, 5]
    assert solutions()["active_names"] == [[NAMES[k]] for k in OBJECTIVES[:, :2].argmax(axis=1)]


@pytest.mark.parametrize("odd_row", [0, 19, 20, 35, 52])
@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_a_row_with_another_matrix_keeps_it(amortize, odd_row, compression):
    """Uncompressed, the odd row group has the size of the others."""
    allowed = np.array([[2, 3] if row == odd_row else [0, 1] for row in range(ROWS)])
    write_corpus("ours.parquet", OBJECTIVES, [pick_one_of(own) for own in allowed])
    options = {"compression": compression, "use_dictionary": compression == "zstd"}
    pq.write_table(pq.read_table("ours.parquet"), "c.parquet", GROUP_ROWS, **options)
    amortize("run", "c.parquet", "--no-cache", "--out=out", "--keep=a_indices")
    best = np.take_along_axis(OBJECTIVES, allowed, 1).max(axis=1)
    assert solutions()["value"] == pytest.approx(best)
    assert solutions()["a_indices"] == pq.read_table("c.parquet")["a_indices"].to_pylist()


def test_reading_may_start_and_stop_inside_a_group(tmp_path):
    write_corpus(path := tmp_path / "c.parquet", OBJECTIVES, pick_one_of([0, 1]))
    names = ["objective", "a_indices", "upper"]
    chunks = parquet.ParquetSource(path).read(23, 52, names, (), 0)
    found = pa.concat_tables(pa.table(chunk.columns) for chunk in chunks)
    assert found.to_pylist() == pq.read_table(path, columns=names)[23:52].to_pylist()


@pytest.mark.parametrize("read", [pd.read_parquet, pl.read_parquet, duckdb.read_parquet])
def test_other_libraries_read_what_we_write(tmp_path, read):
    write_corpus(path := tmp_path / "c.parquet", OBJECTIVES, pick_one_of([0, 1]))
    table = pa.table(read(str(path)))
    assert table["objective"].to_pylist() == OBJECTIVES.tolist()
    assert table["a_indices"].to_pylist() == [[0, 1, 2, 3]] * ROWS
