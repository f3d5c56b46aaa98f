"""How the whole process grows: with the number of files, and with wide rows after narrow ones."""

from __future__ import annotations

import json
import shutil
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import harness
from benchmarks.bench import Bench
from benchmarks.harness import figure, print_table

REPEATS = 5
FEW_FILES, MANY_FILES, FILE_ROWS = 500, 5000, 10
# Programs, and the variables of each.
NARROW, WIDE = (200_000, 10), (5000, 2000)
CHOSEN = 3
LAYOUTS = {
    "Parquet, one row group": ("parquet", 1 << 20),
    "Parquet, groups of 10,000": ("parquet", 10_000),
    "JSON Lines": ("jsonl", None),
}


def programs(count: int, variables: int, seed: int = 0) -> tuple[pa.Table, np.ndarray]:
    """Choose at most CHOSEN variables. Return the corpus and, by sorting, its optimal values."""
    scores = np.random.default_rng(seed).integers(1, 1000, (count, variables)) / 8

    def lists(rows: np.ndarray) -> pa.Array:
        return pa.ListArray.from_arrays(np.arange(count + 1) * rows.shape[1], rows.ravel())

    shared = {
        "a_indptr": [0, variables],
        "a_indices": range(variables),
        "a_data": [1] * variables,
        "upper": [CHOSEN],
    }
    columns = {name: lists(np.tile(np.int32(row), (count, 1))) for name, row in shared.items()}
    optima = np.sort(scores)[:, -CHOSEN:].sum(axis=1)
    return pa.table({"objective": lists(scores), **columns}), optima


def save(table: pa.Table, path: Path, group_rows: int | None = None) -> Path:
    if path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=group_rows)
    else:
        with path.open("w") as file:
            for batch in table.to_batches(100):
                file.writelines(json.dumps(row) + "\n" for row in batch.to_pylist())
    return path


def medians(bench: Bench, key: str, *corpora: tuple[Path, np.ndarray]) -> list[float]:
    """Run the default command on each corpus in turn, from an empty cache."""
    out = bench.corpora.scratch / "out"

    def once(corpus: Path, optima: np.ndarray) -> float:
        report = harness.run(out, corpus, "--cache", bench.new_cache())
        if not np.array_equal(pq.read_table(out / "solutions.parquet")["value"], optima):
            sys.exit(f"{corpus}: wrong values")
        return report[key]

    rounds = [[once(*corpus) for corpus in corpora] for _ in range(REPEATS)]
    return [statistics.median(own) for own in zip(*rounds, strict=True)]


def small_files(bench: Bench, folder: Path) -> Iterator[list[str]]:
    table, optima = programs(MANY_FILES * FILE_ROWS, NARROW[1])
    for label, suffix in (("Parquet", "parquet"), ("JSON Lines", "jsonl")):
        corpora = []
        for count in (FEW_FILES, MANY_FILES):
            (own := folder / f"{suffix}-{count}").mkdir()
            for number in range(count):
                save(table.slice(number * FILE_ROWS, FILE_ROWS), own / f"{number}.{suffix}")
            corpora.append((own, optima[: count * FILE_ROWS]))
        few, many = medians(bench, "wall", *corpora)
        yield [label, *map(figure, (few, many, many / few))]


def wide_rows(bench: Bench, folder: Path) -> Iterator[list[str]]:
    (narrow, narrow_optima), (wide, wide_optima) = programs(*NARROW), programs(*WIDE)
    both, optima = pa.concat_tables([narrow, wide]), np.append(narrow_optima, wide_optima)
    for label, (suffix, group_rows) in LAYOUTS.items():
        alone, after = medians(
            bench,
            "peak",
            (save(wide, folder / f"wide.{suffix}", group_rows), wide_optima),
            (save(both, folder / f"both.{suffix}", group_rows), optima),
        )
        yield [label, *map(figure, (alone, after, after / alone))]


def growth(bench: Bench) -> None:
    (folder := bench.corpora.scratch / "growth").mkdir()
    header = "Format", f"{FEW_FILES:,} files", f"{MANY_FILES:,} files", "Ratio"
    print_table(f"Files of {FILE_ROWS} programs, seconds", header, small_files(bench, folder))
    header = "Format", "Alone", f"After {NARROW[0]:,} of {NARROW[1]}", "Ratio"
    title = f"{WIDE[0]:,} programs of {WIDE[1]:,} variables, peak MiB"
    print_table(title, header, wide_rows(bench, folder))
    shutil.rmtree(folder)
