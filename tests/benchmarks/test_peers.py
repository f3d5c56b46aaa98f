"""The peers are the benchmark's judges, so they are held against SciPy's HiGHS."""

from functools import cache

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

from benchmarks import blocks, families
from benchmarks.catalog import Catalog, family_specialist
from benchmarks.peers import GENERAL_PEERS
from benchmarks.race import race
from benchmarks.reference import read

WITH_SPECIALIST = "bio-entities", "path-", "assignment", "knapsack-fine"


@cache
def few_programs(name):
    """Two programs from each of the two smallest classes."""
    return [block.first(2) for block in families.generate(name)[:2]]


def optimum(gains, constraints):
    options = {"mip_rel_gap": 0}
    return -milp(
        -gains, constraints=constraints, integrality=1, bounds=Bounds(0, 1), options=options
    ).fun


def assert_agree_with_highs(path, peers):
    result = race(path, peers, seconds=np.inf)
    for one in read(path):
        k = one.constraints
        best = optimum(one.gains, LinearConstraint(k.matrix, k.lower, k.upper))
        found = {name: timing.gains[one.row] for name, timing in result.timings.items()}
        assert found == pytest.approx(dict.fromkeys(peers, best), abs=1e-6)
        assert result.optima[one.row] == pytest.approx(one.sign * best, abs=1e-6)


@pytest.mark.parametrize("name", families.FAMILIES)
def test_peers_find_the_optima_of_a_shuffled_family(tmp_path, name):
    """The specialist solves the natural order, so its values must also land on the right rows."""
    family, rng = few_programs(name), np.random.default_rng(0)
    blocks.write(tmp_path / "corpus.parquet", [block.shuffled(rng) for block in family], seed=3)
    peers = {"batched": GENERAL_PEERS["batched"]}
    if specialist := family_specialist(family, seed=3):
        peers["specialist"] = specialist
    assert ("specialist" in peers) == name.startswith(WITH_SPECIALIST)
    assert_agree_with_highs(tmp_path / "corpus.parquet", peers)


def test_every_peer_finds_the_optima_of_small_knapsacks(tmp_path):
    rng, family = np.random.default_rng(0), []
    for capacity in (4, 30):
        rows = blocks.Rows()
        rows.add(np.arange(12), weights=rng.choice([3, 5, 7], 12), upper=capacity)
        family.append(rows.block(rng.normal(1, 1, (10, 12))))
    blocks.write(tmp_path / "knapsack.parquet", family, seed=0)
    corpora = Catalog(tmp_path, tmp_path)
    peers = GENERAL_PEERS | {"specialist": corpora.specialist("knapsack")}
    assert_agree_with_highs(corpora["knapsack"], peers)


@pytest.mark.parametrize("name", ["temporal", "facilities", "knapsack-3d"])
def test_shuffling_changes_the_program_and_keeps_its_optimum(name):
    natural = few_programs(name)[0]
    shuffled = natural.shuffled(np.random.default_rng(0))
    assert (natural.constraints.A != shuffled.constraints.A).nnz
    sign = -1 if natural.sense == "min" else 1
    before, after = (optimum(sign * b.objectives[0], b.constraints) for b in (natural, shuffled))
    assert after == pytest.approx(before)
