"""Batches follow the size of the programs, and not how they were stored."""

import gc
import weakref
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amortize_cli.formats.corpus import parquet
from amortize_cli.formats.corpus.files import open_corpus
from amortize_cli.runs import worker
from amortize_cli.runs.checkpoints import Checkpoints, Segment
from amortize_cli.runs.plan import plan_parts
from benchmarks import speed
from benchmarks.sections import growth
from benchmarks.sections.growth import programs, save
from tests.corpora import pick_one, report, solutions, write
from tests.runs.folders import interrupting_at, segments

BATCH_NUMBERS = 60_000
SUFFIXES = pytest.mark.parametrize("suffix", ["parquet", "jsonl"])


def small_files(suffix, count=30):
    Path("parts").mkdir()
    table, optima = programs(4 * count, 6)
    for number in range(count):
        save(table.slice(4 * number, 4), Path(f"parts/{number}.{suffix}"))
    return optima.tolist()


@pytest.mark.parametrize("group_rows", [700, 1 << 20])
@pytest.mark.parametrize("order", ["nw", "wn", "nwn", "wnw"])
def test_no_batch_is_large_wherever_the_wide_rows_lie(tmp_path, monkeypatch, order, group_rows):
    monkeypatch.setattr(parquet, "BATCH_NUMBERS", BATCH_NUMBERS)
    monkeypatch.setattr("amortize_cli.formats.corpus.joining.SMALL_BYTES", BATCH_NUMBERS)
    monkeypatch.setattr("amortize_cli.formats.corpus.joining.JOINED_BYTES", 4 * BATCH_NUMBERS)
    kinds = {"n": programs(5000, 4)[0], "w": programs(400, 500)[0]}
    table = pa.concat_tables(kinds[letter] for letter in order)
    (file,) = open_corpus([save(table, tmp_path / "c.parquet", group_rows)]).files
    scores = [rows.objective.values for rows in file.read(0, file.stop, keys=False)]
    assert np.array_equal(np.concatenate(scores), table["objective"].combine_chunks().values)
    # A variable brings three numbers.
    assert 3 * max(map(len, scores)) <= 2 * BATCH_NUMBERS
    assert len(scores) <= 3 * 3 * sum(map(len, scores)) / BATCH_NUMBERS


@SUFFIXES
@pytest.mark.parametrize(("scheme", "batches"), [("auto", 1), ("thm1", 30)])
def test_small_files_share_their_costs(amortize, monkeypatch, suffix, scheme, batches):
    optima, written, write_segment = small_files(suffix), set(), Checkpoints.write
    monkeypatch.setattr(
        Checkpoints, "write", lambda *given: written.add(given[1][:2]) or write_segment(*given)
    )
    amortize("run", "parts", "--scheme", scheme, "--out=out")
    assert (solutions()["id"], solutions()["value"]) == ([*range(120)], optima)
    assert len(written) == batches
    assert len(list(Path(".amortize-cache").glob("*.parquet"))) <= 3


@pytest.mark.parametrize("scheme", ["auto", "thm1"])
def test_workers_share_small_files_in_few_parts(amortize, scheme):
    small_files("parquet", 300)
    parts = plan_parts(open_corpus([Path("parts")]), [Segment(2, 1200, "missing")], 2, scheme)
    assert [row for part in parts for row in range(part.start, part.stop)] == [*range(2, 1200)]
    assert 4 <= len(parts) <= 30
    assert all(part.files[0].first_row <= part.start < part.files[0].stop for part in parts)
    assert all(part.files[-1].first_row < part.stop <= part.files[-1].stop for part in parts)


@pytest.mark.parametrize("options", ["", "--best=2"])
@pytest.mark.parametrize(("suffix", "where"), [("parquet", "row 1"), ("jsonl", "line 2")])
def test_a_bad_row_among_small_files_is_named_by_its_own(amortize, suffix, where, options):
    rows = pick_one(9, sense="max")
    rows[7]["sense"] = "up"
    files = [write(f"{at}.{suffix}", rows[at : at + 3]) for at in (0, 3, 6)]
    words = "run", *files, "--out=out", *options.split()
    assert f"6.{suffix}, {where} (id 'r7')" in amortize(*words, status=1).stderr
    amortize(*words, "--on-error=skip")
    assert report()["statuses"] == {"optimal": 8, "invalid": 1}


def test_a_bad_column_among_small_files_is_named_by_its_own(amortize):
    for name, sense in (("a", b"max"), ("b", b"\xff"), ("c", b"max")):
        column = pa.array([sense]).view(pa.string())
        pq.write_table(programs(1, 4)[0].append_column("sense", column), f"{name}.parquet")
    error = amortize("run", "a.parquet", "b.parquet", "c.parquet", status=1).stderr
    assert "b.parquet, row 0" in error and "sense" in error


def test_small_files_keep_their_own_partitions_types_and_names(amortize):
    expected = []
    for number, sense in enumerate(["max", "max", "min", "min"]):
        Path(f"parts/sense={sense}").mkdir(parents=True, exist_ok=True)
        row = {"objective": [1, 2], "a_dense": [[1, 1]], "lower": [1], "upper": [1]}
        row |= {"names": [f"low{number}", f"high{number}"], "note": number if number else "x"}
        write(f"parts/sense={sense}/{number}.parquet", [row])
        expected.append([f"{'high' if sense == 'max' else 'low'}{number}"])
    amortize("run", "parts", "--keep=note", "--out=out")
    assert (solutions()["active_names"], solutions()["note"]) == (expected, ["x", "1", "2", "3"])


@SUFFIXES
def test_a_batch_of_several_files_is_resumed_whatever_the_size_of_batches(
    amortize, monkeypatch, suffix
):
    rows = [
        {"objective": [*range(n + 2)], "a_dense": [[1] * (n + 2)], "upper": [1]} for n in range(9)
    ]
    words = "run", *(write(f"{at}.{suffix}", rows[at : at + 3]) for at in (0, 3, 6)), "--out=out"
    with monkeypatch.context() as patch:
        patch.setattr(worker, "LOOK_SECONDS", -1)
        patch.setattr(worker, "CHECKPOINT_SECONDS", -1)
        patch.setattr(worker.Worker, "look_around", interrupting_at("partial"))
        amortize(*words, status=130)
    assert [path.name for path in segments()] == ["0-9.partial"]
    monkeypatch.setattr(parquet, "BATCH_ROWS", 2)
    amortize(*words, "--resume")
    assert solutions()["value"] == [*range(1, 10)]
    assert report()["classes"] == 9  # None was met twice.


def test_the_benchmark_prints_its_ratios(monkeypatch, capsys):
    sizes = {"REPEATS": 1, "FEW_FILES": 2, "MANY_FILES": 3, "NARROW": (9, 4), "WIDE": (2, 9)}
    for name, size in sizes.items():
        monkeypatch.setattr(growth, name, size)
    speed.main(["--only", "growth"])
    assert sum(line.startswith("| ") for line in capsys.readouterr().out.splitlines()) == 2 + 5


def test_a_matrix_that_is_kept_for_its_varying_bounds_does_not_keep_its_batch(
    amortize, monkeypatch
):
    """Each batch brings a new matrix, whose programs all have bounds of their own."""
    tables, held, finish = [], [], worker._BatchRun.finish
    for variables in range(50, 62):
        table = programs(300, variables)[0].drop_columns("upper")
        tables.append(table.append_column("upper", [[[row % 40] for row in range(300)]]))
    monkeypatch.setattr(parquet, "BATCH_NUMBERS", BATCH_NUMBERS)
    monkeypatch.setattr("amortize_cli.formats.corpus.joining.SMALL_BYTES", 0)
    save(pa.concat_tables(tables), Path("c.parquet"), 300)

    def noting(self):
        held.append(weakref.ref(self._rows.matrices["a_indices"].values))
        return finish(self)

    def count_alive(*_):
        gc.collect()
        alive.append(sum(batch() is not None for batch in held))

    alive = []
    monkeypatch.setattr(worker._BatchRun, "finish", noting)
    monkeypatch.setattr(worker.Worker, "_save_cache", count_alive)
    amortize("run", "c.parquet", "--no-cache", "--baseline-sample=0")
    assert len(held) == 12 and alive[-1] <= 1
