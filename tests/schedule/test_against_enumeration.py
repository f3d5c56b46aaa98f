"""Every scheme, and every stage of `auto` on its own, held against all 2^n assignments."""

import os

import numpy as np
import pytest
from amortize_cli.stages import compiled, schemes
from amortize_cli.stages.cascade import Cascade

from amortize_cli import Amortizer
from tests import truth

# Raise it for a longer hunt.
SEEDS = range(int(os.environ.get("AMORTIZE_TEST_SEEDS", 40)))
EXACT = [
    {"scheme": "auto"},
    {"scheme": "baseline"},
    {"scheme": "margin"},
    *(
        {"scheme": f"thm{n}", "normalize": normalize}
        for n in (1, 2, 3)
        for normalize in (False, True)
    ),
]
APPROXIMATE = [
    *({"scheme": s, "eps": 0.3, "normalize": n} for s in ("thm1", "thm3") for n in (False, True)),
    {"scheme": "most-frequent", "support": 2},
    {"scheme": "top-k", "support": 1, "top_k": 3},
]


def name(options):
    return "-".join(f"{key}={value}" for key, value in options.items() if value).removeprefix(
        "scheme="
    )


def hold_against_enumeration(amortizer, seeds, exact=True, stream=truth.random_objectives):
    sources = set()
    for seed in seeds:
        rng = np.random.default_rng(seed)
        constraints = truth.random_constraints(rng)
        feasible = truth.feasible_set(constraints)
        objectives = stream(rng, constraints.A.shape[1], 24)
        for sense, sign, rows in (("max", 1, objectives[:16]), ("min", -1, objectives[16:])):
            solutions = amortizer.solve_many(sign * rows, constraints, sense)
            for row, (objective, solution) in enumerate(zip(sign * rows, solutions, strict=True)):
                try:
                    truth.check(solution, objective, feasible, sense, exact)
                except (AssertionError, KeyError) as error:
                    error.add_note(f"seed {seed}, {sense} row {row}: {objective!r} {solution}")
                    raise
                sources.add(solution.source)
    return sources


@pytest.mark.parametrize("options", EXACT, ids=name)
def test_exact_schemes_prove_true_optima(options):
    sources = hold_against_enumeration(Amortizer(**options), SEEDS)
    own = {"auto": "relaxation", "baseline": "solver"}.get(options["scheme"], options["scheme"])
    assert own in sources


@pytest.mark.parametrize("options", APPROXIMATE, ids=name)
def test_approximate_schemes_are_feasible_with_true_bounds(options):
    assert options["scheme"] in hold_against_enumeration(Amortizer(**options), SEEDS, exact=False)


@pytest.mark.parametrize("options", EXACT, ids=name)
def test_no_bonus_or_penalty_blurs_the_other_scores(options):
    """A bonus of 1e9 must not make `optimal` mean "within 1"."""
    hold_against_enumeration(Amortizer(**options), SEEDS[::2], stream=truth.outsized_objectives)


@pytest.mark.parametrize("options", EXACT + APPROXIMATE, ids=name)
def test_sums_that_overflow_admit_no_forbidden_variable_and_no_false_bound(options):
    amortizer, exact = Amortizer(**options), options in EXACT
    hold_against_enumeration(amortizer, SEEDS[::4], exact, truth.masked_objectives)


@pytest.mark.parametrize(
    ("kept", "source"),
    [
        ("Compiled", "compiled"),
        ("Search", "search"),
        ("Decompose", "relaxation"),
        ("WhileItPays", "thm1"),
        ("TreeSearch", "tree"),
        ("Lp", "lp"),
    ],
)
def test_each_stage_of_auto_is_exact_without_the_others(monkeypatch, kept, source):
    """On tiny programs the first stages answer everything, which would hide the later ones."""

    def only(context) -> Cascade:
        cascade = schemes.auto(context)
        for stages in (cascade.sweeps, cascade.steps):
            stages[:] = [s for s in stages if type(s).__name__ in (kept, "Relaxation", "Solve")]
        return cascade

    monkeypatch.setitem(schemes.SCHEMES, "auto", only)
    monkeypatch.setattr(compiled, "MIN_BUDGET", 0)
    amortizer = Amortizer()
    assert source in hold_against_enumeration(amortizer, range(2 * len(SEEDS)))
    assert source in hold_against_enumeration(amortizer, SEEDS, stream=truth.outsized_objectives)
    hold_against_enumeration(amortizer, SEEDS[::4], stream=truth.masked_objectives)
    assert bool(amortizer.counts["decomposed"]) == (kept == "Decompose")


@pytest.mark.parametrize("first", APPROXIMATE, ids=name)
def test_a_cache_first_used_by_an_approximate_run_proves_nothing_false(tmp_path, first):
    seeds = SEEDS[: len(SEEDS) // 4]
    with Amortizer(cache=tmp_path, **first) as amortizer:
        hold_against_enumeration(amortizer, seeds, exact=False)
    for scheme in ("thm1", "thm3", "margin"):
        amortizer = Amortizer(scheme, cache=tmp_path, read_only=True)
        assert "thm1" in hold_against_enumeration(amortizer, seeds)
