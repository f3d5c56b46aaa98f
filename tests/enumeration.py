"""Holding an `Amortizer` against all 2^n assignments of tiny programs."""

import os

import numpy as np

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
        constraints = truth.any_constraints(rng, seed)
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
