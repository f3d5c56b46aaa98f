"""Caches that the first release wrote. Never regenerate these fixtures.

`format-1` has proofs with support and a diagram. `format-1-auto` has proofs that name no corpus.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli import write_corpus
from amortize_cli.cache.store import Store
from tests.cache.commands import CACHE
from tests.corpora import highs_optimum, solutions, write

STORED = Path(__file__).parent / "format-1"
CORPUS = STORED / "synthetic-corpus.jsonl"


@pytest.fixture(params=["as written", "compacted"])
def restore(request, amortize, cli):
    """Put a stored cache in place, and return the programs that it was made from."""

    def copy(folder):
        shutil.copytree(folder / "cache", CACHE)
        if request.param == "compacted":
            amortize("cache", "compact")
            assert {path.name[:3] for path in CACHE.glob("v*")} == {"v2-"}
        amortize("cache", "verify")
        return list(map(json.loads, (folder / CORPUS.name).read_text().splitlines()))

    return copy


def test_a_cache_and_a_run_open_whole(amortize, cli, restore):
    restore(STORED)
    facts = cli.info()
    assert (facts["entries"], facts["compiled_classes"], facts["support"]) == (41, 1, 40)
    for scheme, source, seen in (("auto", "compiled", None), ("thm1", "thm1", True)):
        again = cli.run("--scheme", scheme, "--reuse-own-answers", corpus=CORPUS)
        assert (again["compilations"], again["sources"]) == (0, {source: 40})
        assert solutions()["value"] == solutions(STORED / "run")["value"]
        assert again["cache_had_seen_corpus"] is seen and "own earlier answers" in cli.summary
    assert json.loads(amortize("report", STORED / "run", "--format=json").stdout)


@pytest.mark.parametrize(
    "folder", [STORED, STORED.with_name("format-1-auto")], ids=["warm", "auto"]
)
def test_it_inflates_no_measurement_of_its_own_corpus(cli, restore, folder):
    copy = write("copy.parquet", restore(folder))
    assert cli.run("--scheme=thm1", "--reuse-own-answers", corpus=copy)["solver_calls"] == 0
    for corpus in (copy, folder / CORPUS.name):
        for scheme in ("--scheme=thm1", "--scheme=auto"):
            cold = cli.outcome(scheme, "--no-cache", corpus=corpus)
            assert cli.compared(scheme, corpus=corpus) == cold


@pytest.mark.parametrize(
    "folder", [STORED, STORED.with_name("format-1-auto")], ids=["warm", "auto"]
)
def test_it_still_serves_other_corpora(cli, restore, folder):
    rows = restore(folder)
    write("c.jsonl", [row | {"objective": [3 * c for c in row["objective"]]} for row in rows])
    counts, _ = cli.outcome("--scheme=thm1", "--normalize", corpus="c.jsonl")
    assert counts["sources"] == {"thm1": len(rows)}


def test_its_diagram_answers_new_programs_and_is_compacted_into_a_plan(amortize, cli):
    shutil.copytree(STORED / "cache", CACHE)
    rng, rows = np.random.default_rng(0), list(map(json.loads, CORPUS.read_text().splitlines()))
    objectives = rng.uniform(1, 10, (40, len(rows[0]["objective"])))
    knapsack = LinearConstraint(rows[0]["a_dense"], ub=rows[0]["upper"])
    write_corpus("new.parquet", objectives, knapsack)
    optima = [highs_optimum(objective, knapsack) for objective in objectives]
    (fingerprint,) = Store(CACHE).fingerprints("diagram")
    (diagram,) = Store(CACHE).read("diagram", fingerprint)
    for _ in ("as written", "compacted"):
        facts = cli.run("--read-only-cache", corpus="new.parquet")
        assert (facts["compilations"], facts["sources"]) == (0, {"compiled": 40})
        assert solutions()["value"] == pytest.approx(optima)
        amortize("cache", "compact")
    (plan,) = Store(CACHE).read("plan", fingerprint)
    assert plan["method"].tobytes() == b"compiled/1"
    assert plan["content"].tobytes() == diagram["nodes"].tobytes() != b""
    assert not list(CACHE.glob("*-diagram-*"))


def test_its_support_is_not_counted_again(amortize, cli, restore):
    restore(STORED)
    cli.run("--scheme=thm1", corpus=CORPUS)
    amortize("cache", "warm", CORPUS)
    assert cli.info()["support"] == 40
