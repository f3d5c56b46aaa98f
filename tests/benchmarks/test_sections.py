"""The sections around a solve run on tiny samples, and their own peers and checks are sound."""

import itertools

import numpy as np
import pytest

from benchmarks import blocks, budgets, catalog, rank_peers, samples, specialists, speed, words
from benchmarks.checks import check_answers, check_ranks
from benchmarks.peers import models_built
from benchmarks.reference import Instance
from benchmarks.sections import deadlines, explain, ranks, temperature
from tests import word_truth


@pytest.fixture
def tiny(monkeypatch):
    monkeypatch.setitem(catalog.STAND_INS, "srl-warm", ("srl", 50, 1))
    monkeypatch.setitem(catalog.STAND_INS, "srl-test", ("srl", 20, 2))
    monkeypatch.setattr(deadlines, "HARD", dict(list(deadlines.HARD.items())[2:3]))
    for module, sizes in {
        samples: {"MOST_PROGRAMS": 12},
        words: {"SENTENCES": 12},
        budgets: {"PROGRAMS": 12},
        ranks: {"LINEUPS": 4, "MOST_CALLS": 2},
        deadlines: {"LIMIT": 0.05, "CITIES": 12},
        temperature: {"FACTORS": [30], "THEOREMS": ["thm3"]},
        explain: {"SIZES": [(40, 5)]},
    }.items():
        for name, size in sizes.items():
            monkeypatch.setattr(module, name, size)


@pytest.mark.parametrize(
    ("section", "corpus", "tables", "rows"),
    [
        ("ranks", "lineup", 3, 3 + 4 + 1),
        ("locks", "knapsack-3d", 2, 1 + 1),
        ("bounds", "path-small", 1, 3 * 5),
        ("deadlines", "knapsack-3d", 2, 3 + 1),
        ("explain", "lineup", 1, 1),
        ("export", "srl-warm", 1, 1),
        ("temperature", "srl-warm srl-test", 1, 1),
    ],
)
def test_a_section_prints_its_tables(tiny, capsys, section, corpus, tables, rows):
    options = "--repeats=1", "--peer-seconds=0.2", "--shuffle", "--seed=1"
    speed.main(["--only", section, "--corpus", *corpus.split(), *options])
    lines = capsys.readouterr().out.splitlines()
    assert sum(line.startswith("|---") for line in lines) == tables
    assert sum(line.startswith("| ") for line in lines) == tables + rows


def best_values(feasible, scores, count):
    return pytest.approx(sorted(np.array(feasible) @ scores.ravel(), reverse=True)[:count])


@pytest.mark.parametrize("length", [1, 2, 4])
def test_the_peers_for_words_rank_as_enumeration_does(length):
    rng, labels = np.random.default_rng(length), ("O", "B-X", "I-X", "B-Y", "I-Y")
    tags, arcs = rng.normal(size=(length, len(labels))), rng.normal(size=(length, length + 1))
    ((values, paths),) = rank_peers.best_paths([tags], labels, 7)
    exists = values > -np.inf
    assert values[exists] == best_values(word_truth.taggings(length, labels, "bio"), tags, 7)
    assert tags[np.arange(length), paths[exists]].sum(axis=1) == pytest.approx(values[exists])
    assert rank_peers.best_trees(arcs, 7) == best_values(word_truth.trees(length, False), arcs, 7)


@pytest.mark.parametrize(("least", "distance"), [(0, 1), (0, 3), (3, 1), (3, 3)])
def test_both_kinds_of_cut_rank_as_enumeration_does(least, distance):
    rows, c, kept = blocks.Rows(), np.random.default_rng(0).normal(size=6), []
    rows.add(np.arange(6), lower=least, upper=3)
    for x in sorted(np.array([*itertools.product((0, 1), repeat=6)]), key=lambda x: -c @ x):
        if least <= x.sum() <= 3 and all((x != other).sum() >= distance for other in kept):
            kept.append(x)
    k = rows.block(c[None]).instances()[0].constraints
    with models_built([k]):
        assert rank_peers.by_cuts(c, k, 9, distance, np.inf).values == best_values(kept, c, 9)


def test_the_table_returns_the_best_items_for_each_capacity():
    rng = np.random.default_rng(0)
    gains, weights = rng.normal(1, 1, (70, 8)), rng.integers(1, 30, 8)
    capacities, every = rng.integers(0, 60, 70), np.array([*itertools.product((0, 1), repeat=8)])
    values = np.where(every @ weights <= capacities[:, None], gains @ every.T, -np.inf)
    assert (specialists.knapsack_items(gains, weights, capacities) == every[values.argmax(1)]).all()


@pytest.fixture
def one_of_three():
    rows = blocks.Rows()
    rows.one_of([0, 1, 2])
    return rows.block(np.array([[3.0, 2.0, 1.0]])).instances()[0]


def pick(variable, **other):
    value = 3 - variable
    return {"status": "optimal", "active": [variable], "value": value, "bound": value} | other


@pytest.mark.parametrize(
    ("fault", "variables", "values"),
    [
        ("too few", [0], [3, 2]),
        ("rank 2: false bound", [0, 2], [3, 2]),
        ("rank 2: too close", [0, 0], [3]),
        ("rank 3: out of order", [0, 2, 1], [3]),
    ],
)
def test_wrong_ranks_end_the_benchmark(one_of_three, fault, variables, values):
    with pytest.raises(SystemExit, match=fault):
        check_ranks("tiny", one_of_three, [*map(pick, variables)], values)


def test_a_broken_lock_or_too_wide_a_gap_ends_the_benchmark(one_of_three):
    locked = Instance(0, one_of_three.gains, 1, one_of_three.constraints, required=(1,))
    with pytest.raises(SystemExit, match="breaks a lock"):
        check_answers("tiny", [locked], [pick(0)], {})
    with pytest.raises(SystemExit, match="outside the gap"):
        check_answers("tiny", [one_of_three], [pick(1, status="feasible", bound=3)], {}, gap=0.4)
