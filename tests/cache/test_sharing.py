"""Several processes on one cache. No test has an NFS mount, so its stale handles are mocked."""

import errno
import itertools
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer
from amortize_cli.cache import maintenance, on_disk, shard
from amortize_cli.cache.listings import listed_programs
from amortize_cli.cache.replacing import sole_replacer
from amortize_cli.cache.store import Store
from amortize_cli.reuse.pruning import pruned
from tests.cache.commands import CACHE
from tests.corpora import ROOT, solutions

WRITERS, ROUNDS, PROGRAMS = 4, 40, 5
WEIGHTS = np.array([3, 4, 5, 6, 7, 8, 9, 10])
ASSIGNMENTS = np.array(list(itertools.product((0, 1), repeat=len(WEIGHTS))))


def answer_rounds(seed, read_only=False):
    """Make many small runs, hold each against enumeration, and return the sources."""
    rng, sources = np.random.default_rng(seed), set()
    for _ in range(ROUNDS):
        capacity, objectives = rng.integers(12, 16), rng.random((PROGRAMS, len(WEIGHTS)))
        with Amortizer("thm1", cache=CACHE, read_only=read_only) as amortizer:
            answers = amortizer.solve_many(objectives, LinearConstraint([WEIGHTS], ub=capacity))
        feasible = ASSIGNMENTS[capacity >= ASSIGNMENTS @ WEIGHTS]
        assert (answers.x == feasible[(objectives @ feasible.T).argmax(axis=1)]).all()
        sources |= set(answers.sources)
    return sources


def test_four_writers_beside_compactions_are_right_and_lose_nothing(
    amortize, cli, spawn, wait_until
):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    writers = [spawn(seed, module=__name__, env=environment) for seed in range(WRITERS)]
    wait_until(lambda: any(CACHE.glob("v*")))
    compactions = 0
    while any(writer.poll() is None for writer in writers):
        amortize("cache", "compact")
        compactions += 1
        # Leave the writers some shards to merge by themselves.
        wait_until(
            lambda: len([*CACHE.glob("v*")]) > 6 or all(w.poll() is not None for w in writers)
        )
    assert [(w.communicate()[1], w.returncode) for w in writers] == [("", 0)] * WRITERS
    assert compactions > 1
    amortize("cache", "verify")
    assert cli.info()["support"] == WRITERS * ROUNDS * PROGRAMS
    assert all(answer_rounds(seed, read_only=True) == {"thm1"} for seed in range(WRITERS))


def test_a_compaction_waits_for_a_lock_on_a_regular_file(cli, spawn):
    cli.run("--scheme=thm1")
    with sole_replacer(CACHE, wait=False):
        (lock,) = CACHE.glob(".*")
        assert lock.is_file() and lock.stat().st_mode & 0o666 == 0o666
        before, compaction = set(CACHE.glob("v*")), spawn("cache", "compact")
        assert spawn("cache", "verify").wait() == spawn("cache", "info").wait() == 0
        assert compaction.poll() is None and set(CACHE.glob("v*")) == before
    assert compaction.wait() == 0 and before.isdisjoint(CACHE.glob("v*"))


def stale(*arguments, **options):
    raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (shard, "parquet_reader"),
        (shard, "content_hash"),
        (shard, "local_file"),
        (shard.pq.ParquetFile, "read_row_group"),
    ],
)
def test_stale_shards_that_are_still_listed_cost_only_solving(
    amortize, cli, monkeypatch, caplog, owner, step
):
    calls, expected = cli.run("--scheme=thm1")["solver_calls"], solutions()["value"]
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, stale)
        facts = cli.run("--scheme=thm1", "--reuse-own-answers", "--read-only-cache")
        assert facts["solver_calls"] == calls
        amortize("cache", "verify"), amortize("cache", "compact")
    assert solutions()["value"] == pytest.approx(expected) and not caplog.text
    assert cli.run("--scheme=thm1", "--reuse-own-answers")["solver_calls"] == 0


def test_a_stale_folder_is_an_empty_one(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "iterdir", stale)
    with Amortizer("thm1", cache=tmp_path) as amortizer:
        assert amortizer.solve([1, 2, 4], LinearConstraint([[3, 4, 5]], ub=8)).value == 5


class FileOnNfs(pa.OSFile):
    is_stale = False

    def read_at(self, *arguments):
        return stale() if self.is_stale else super().read_at(*arguments)


@pytest.fixture
def large_class(tmp_path, monkeypatch):
    objectives = np.random.default_rng(0).random((400, 400))
    objectives[:, :3] += 1
    pick = LinearConstraint(np.ones((1, 400)), 1, 1)
    with Amortizer("thm1", cache=tmp_path) as writer:
        writer.solve_many(objectives, pick)
    monkeypatch.setattr(on_disk, "local_file", lambda path: FileOnNfs(str(path)))
    return objectives, pick


def test_proofs_whose_open_file_goes_stale_are_solved_again(tmp_path, monkeypatch, large_class):
    objectives, pick = large_class
    reader = Amortizer("thm1", cache=tmp_path)
    assert reader.solve(objectives[0], pick).source == "thm1"
    maintenance.compact(tmp_path, pruned)
    monkeypatch.setattr(FileOnNfs, "is_stale", True)
    answers = reader.solve_many(objectives, pick)
    assert set(answers.sources) == {"thm1", "solver"}
    assert answers.x.argmax(axis=1).tolist() == objectives.argmax(axis=1).tolist()


def test_an_origin_whose_proofs_went_stale_is_not_listed(tmp_path, monkeypatch, large_class):
    store = Store(tmp_path)
    assert len(listed_programs(store, from_proofs=True)[0]) == 400
    monkeypatch.setattr(FileOnNfs, "is_stale", True)
    assert listed_programs(store, from_proofs=True) == {}


if __name__ == "__main__":
    import sys

    answer_rounds(int(sys.argv[1]))
