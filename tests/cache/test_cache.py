"""The cache on disk: what it holds, and that it cannot lie."""

import os

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer, write_corpus
from amortize_cli.base.files import draft_in
from amortize_cli.cache import evidence, maintenance
from amortize_cli.reuse.pruning import pruned
from benchmarks.families import generate
from tests.cache.commands import CACHE, contents
from tests.corpora import hard_corpus, pick_one, solutions, write

OWN = "--reuse-own-answers"


@pytest.mark.parametrize("classes", ["constraints", "key"])
@pytest.mark.parametrize("scheme", ["thm1", "thm3", "margin", "most-frequent --support 1"])
def test_warming_serves_every_scheme(amortize, cli, scheme, classes):
    amortize("cache", "warm", "c.parquet")
    facts = cli.run(OWN, "--classes", classes, "--scheme", *scheme.split())
    assert facts["solver_calls"] == 0
    assert facts["cache_entries_at_start"] == cli.info()["entries"] > 0


@pytest.mark.parametrize("scheme", ["auto", "thm1", "thm2", "thm3 --normalize", "margin"])
def test_a_rerun_adds_nothing(cli, scheme):
    assert cli.run("--scheme", *scheme.split())["cache_entries_at_start"] == 0
    before = CACHE.exists() and contents()
    cli.run("--scheme", *scheme.split())
    assert before == (CACHE.exists() and contents())


def test_what_theorem_3_proves_is_kept_for_theorem_1(cli):
    assert cli.run("--scheme=thm3")["sources"]["thm3"] > 0
    assert cli.run("--scheme=thm1", OWN)["solver_calls"] == 0
    assert cli.info()["proofs"] < 300


def test_compiled_classes_persist(cli):
    hard_corpus("k.parquet", 200)
    assert cli.run(corpus="k.parquet")["compilations"] == cli.info()["compiled_classes"] > 0
    again = cli.run(corpus="k.parquet")
    assert (again["compilations"], again["sources"]) == (0, {"compiled": 200})


@pytest.mark.parametrize("family", ["set-cover", "diverse-matching"])
def test_a_rerun_looks_up_answers_that_came_quickly_but_not_at_once(cli, family):
    block = generate(family)[0].first(60)
    write_corpus("k.parquet", block.objectives, block.constraints, sense=block.sense)
    first = cli.run(corpus="k.parquet")["sources"], solutions()["value"]
    again = cli.run(corpus="k.parquet")["sources"], solutions()["value"]
    assert first[0] == {"simplex": 60} and again[0]["thm1"] > 50 and again[1] == first[1]


def test_read_only_and_no_cache_write_nothing(cli):
    assert cli.run("--scheme=thm1", "--no-cache")["sources"]["thm1"] > 0
    assert cli.run("--scheme=thm1", "--read-only-cache")["sources"]["thm1"] > 0
    assert not CACHE.exists()


def test_support_counts_proven_answers_once_for_each_corpus(amortize, cli):
    approximate = cli.run("--scheme=most-frequent", "--support=3")
    assert cli.info()["support"] == approximate["statuses"]["optimal"] < 300
    for _ in range(2):
        amortize("cache", "warm", "c.parquet")
        cli.run("--scheme=thm1")
        assert cli.info()["support"] == 300
    amortize("cache", "warm", write("other.jsonl", pick_one(7)))
    amortize("cache", "compact")
    cli.run("--scheme=thm1", "--jobs=2")
    assert cli.info()["support"] == 307


def test_a_solution_is_used_from_the_row_that_completes_its_support(cli):
    write("same.jsonl", [*pick_one(1) * 3, *pick_one(2)])
    cli.run("--scheme=most-frequent", "--support=3", corpus="same.jsonl")
    found = solutions()
    assert found["source"] == ["solver"] * 3 + ["most-frequent"] * 2
    assert (found["status"][-1], found["value"][-1], found["bound"][-1]) == (
        "feasible",
        2,
        pytest.approx(3),
    )


def test_compaction_prunes_and_loses_no_hit_even_if_killed_before_deleting(amortize, cli):
    cli.run("--scheme=thm2")
    before, old = cli.info(), contents()
    amortize("cache", "compact")
    after = cli.info()
    assert after["proofs"] < before["proofs"] and after["support"] == before["support"] == 300
    for name, content in old.items():
        (CACHE / name).write_bytes(content)
    assert cli.info()["support"] == 300
    amortize("cache", "compact")
    assert cli.info() == after
    assert cli.run("--scheme=thm1", OWN)["solver_calls"] == 0


def test_a_reader_follows_a_compaction(tmp_path):
    knapsack = LinearConstraint([[3, 4, 5]], ub=8)
    with Amortizer("thm1", cache=tmp_path) as writer:
        writer.solve([1, 2, 4], knapsack)
    reader = Amortizer("thm1", cache=tmp_path)
    maintenance.compact(tmp_path, pruned)
    assert reader.solve([1, 2, 4], knapsack).source == "thm1"


@pytest.mark.parametrize("place", [0.0, 0.01, 0.3, 0.7, 0.999, "truncated", "emptied"])
def test_damage_costs_a_warning_and_some_solving(amortize, cli, caplog, place):
    cli.run("--scheme=thm1")
    expected = solutions()["value"]
    for name, content in contents().items():
        damaged = bytearray(content[: {"truncated": -9, "emptied": 0}.get(place)])
        if isinstance(place, float):
            damaged[int(place * len(damaged))] ^= 0x10
        (CACHE / name).write_bytes(damaged)
    assert "Damaged" in amortize("cache", "verify", status=1).stdout
    assert cli.run("--scheme=thm1", OWN)["solver_calls"] > 0
    assert solutions()["value"] == pytest.approx(expected)
    assert "damaged cache shard" in caplog.text
    amortize("cache", "compact")
    amortize("cache", "verify")
    assert cli.run("--scheme=thm1", OWN)["solver_calls"] == 0


def draft_path():
    with draft_in(CACHE) as path:
        return path


def test_compaction_touches_nothing_that_is_not_ours(amortize, cli):
    cli.run("--scheme=thm1")
    names = ".notes.tmp", ".tmp", "a.tmp", ".abc123.tmp", f".{'g' * 32}.tmp", "v1-mine.parquet"
    files, folder, link = [CACHE / name for name in names], draft_path(), draft_path()
    folder.mkdir(), link.symlink_to(names[0])
    for path in files:
        path.write_text("mine")
    for path in (*files, folder):
        os.utime(path, (0, 0))
    amortize("cache", "compact")
    assert [path.read_text() for path in (*files, link)] == ["mine"] * 7 and folder.is_dir()


@pytest.mark.parametrize("folder", ["a:b", "file:cache", "2027-01-01T10:00/cache"])
def test_a_relative_folder_may_have_a_colon(amortize, cli, folder):
    for command in ("cache warm c.parquet", "cache compact", "cache verify"):
        amortize(*command.split(), "--cache", folder)
    assert "Support: 300" in amortize("cache", "info", "--cache", folder).stdout
    assert cli.run("--scheme=thm1", OWN, "--cache", folder)["solver_calls"] == 0


def test_a_killed_writers_draft_is_no_damage_and_goes_once_stale(amortize, cli):
    cli.run("--scheme=thm1")
    fresh, stale = draft_path(), draft_path()
    fresh.write_bytes(b"PAR1"), stale.write_bytes(b"PAR1"), os.utime(stale, (0, 0))
    amortize("cache", "verify")
    amortize("cache", "compact")
    assert fresh.exists() and not stale.exists()


@pytest.mark.parametrize(
    "command",
    ["run c.parquet", "cache warm c.parquet", "cache info", "cache verify", "cache compact"],
)
def test_a_newer_format_is_refused_by_name_and_left_untouched(amortize, cli, command):
    cli.run("--scheme=thm1")
    (CACHE / "v3-anything.parquet").write_bytes(b"from a later release")
    before = contents()
    assert "cache format 3" in amortize(*command.split(), status=1).stderr
    assert contents() == before


def test_evicted_classes_stay_within_the_budget_and_lose_nothing(tmp_path):
    classes = [LinearConstraint([np.arange(1, 201)], ub=capacity) for capacity in range(50, 90)]
    objective = np.random.default_rng(0).random(200)
    with Amortizer("thm1", cache=tmp_path, memory=1) as amortizer:
        for expected in ("solver", "thm1"):
            for constraints in classes:
                assert amortizer.solve(objective, constraints).source == expected
                assert amortizer._engine.cache.nbytes <= 1 << 20
        assert amortizer.counts["classes"] > len(classes)


def test_a_full_class_stops_growing_and_stays_right(cli, monkeypatch):
    cli.run("--no-cache")
    expected = solutions()["value"]
    monkeypatch.setattr(evidence, "MAX_PROOFS", 2)
    cli.run("--scheme=thm3")
    assert solutions()["value"] == pytest.approx(expected)
    assert cli.info()["proofs"] <= 2 * cli.info()["classes"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_large_class_is_read_solution_by_solution_even_after_a_compaction(tmp_path, dtype):
    objectives = np.random.default_rng(0).random((700, 400)).astype(dtype)
    objectives[:, :3] += 1
    pick = LinearConstraint(np.ones((1, 400)), 1, 1)
    with Amortizer("thm1", cache=tmp_path) as writer:
        writer.solve_many(objectives, pick)
    reader = Amortizer("thm1", cache=tmp_path)
    assert reader.solve(objectives[0], pick).source == "thm1"
    maintenance.compact(tmp_path, pruned)
    answers = reader.solve_many(objectives, pick)
    assert set(answers.sources) == {"thm1"}
    assert answers.x.argmax(axis=1).tolist() == objectives.argmax(axis=1).tolist()
