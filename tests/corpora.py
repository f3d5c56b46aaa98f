"""Small corpora for tests, and reading what a run wrote."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from amortize_cli import write_corpus

ROOT = Path(__file__).parent.parent
SRL_SAMPLE = ROOT / "data_samples" / "synthetic-srl.parquet"
PICK_ONE = {
    "a_indptr": [0, 3],
    "a_indices": [0, 1, 2],
    "a_data": [1, 1, 1],
    "lower": [1],
    "upper": [1],
}


def pick_one(count=3, **extra):
    """Rows whose answer is variable (row mod 3)."""
    return [
        {"id": f"r{row}", "objective": np.roll([3.0, 1.0, 2.0], row).tolist(), **PICK_ONE, **extra}
        for row in range(count)
    ]


def write(path, rows, **options):
    path = Path(path)
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        names = dict.fromkeys(name for row in rows for name in row)
        pq.write_table(pa.table({n: [row.get(n) for row in rows] for n in names}), path, **options)
    return path


def srl_slice(path, rows, **options):
    pq.write_table(pq.read_table(SRL_SAMPLE).slice(0, rows), path, **options)
    return path


def market_split(seed=0):
    """A program that no solver finishes in a test's lifetime, though solutions are easy to find."""
    weights = np.random.default_rng(seed).integers(1, 100, (8, 70))
    return {
        "objective": weights.sum(axis=0).tolist(),
        "a_dense": weights.tolist(),
        "upper": (weights.sum(axis=1) // 2).tolist(),
    }


def _hard_knapsack(rng, items):
    """All weights but one are tens, and the capacity ends in 9, so no LP bound is nearly met.

    A second, short row keeps it from the specialist.
    """
    weights = np.append(10 * rng.integers(2, 10, items - 1), 1)
    return LinearConstraint([weights, np.arange(items) < 3], ub=[weights.sum() // 20 * 10 + 9, 2])


def hard_corpus(path, count, kind="knapsack"):
    """Programs that branching takes very long over, though their diagrams are tiny.

    So `auto` compiles and stores them however it is tuned. The class of a `knapsack` is always
    the same, that of an `unrepeated` one never is, and `parts` come from a small pool.
    """
    rng = np.random.default_rng(0)
    items = 100 if kind == "parts" else 30  # so that no whole is worth compiling
    pool = [_hard_knapsack(rng, items) for _ in range(count if kind == "unrepeated" else 6)]
    constraints = pool if kind == "unrepeated" else pool[:1] * count
    if kind == "parts":
        constraints = [
            side_by_side([pool[at] for at in rng.integers(6, size=8)]) for _ in range(count)
        ]
    weights = [sparse.csr_array(rows.A)[::2].sum(axis=0) for rows in constraints]
    write_corpus(path, [w + rng.random(len(w)) / 10 for w in weights], constraints, force=True)
    return path


def side_by_side(parts):
    lower, upper = (np.concatenate([getattr(p, side) for p in parts]) for side in ("lb", "ub"))
    return LinearConstraint(sparse.block_diag([sparse.csr_array(p.A) for p in parts]), lower, upper)


def solutions(folder="out"):
    return pq.read_table(Path(folder) / "solutions.parquet").to_pydict()


def report(folder="out"):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads((Path(folder) / "report.json").read_text(), parse_constant=refuse)


def obeys(x, constraints):
    return bool((np.array(constraints.residual(x.astype(np.int64))) >= 0).all())


def highs_answer(objective, constraints):
    """Return the best 0-1 vector by HiGHS, or None if the program is infeasible."""
    options, allowed = {"mip_rel_gap": 0, "presolve": False}, objective > -np.inf
    costs, bounds = np.where(allowed, -objective, 0), Bounds(0, allowed)
    x = milp(costs, constraints=constraints, integrality=1, bounds=bounds, options=options).x
    return None if x is None else x.round()


def highs_optimum(objective, constraints):
    """Return the maximum by HiGHS, or None if the program is infeasible."""
    x = highs_answer(objective, constraints)
    return None if x is None else float(objective[x == 1].sum())


def highs_optima(path):
    optima = []
    for row in pq.read_table(path).to_pylist():
        shape = len(row["upper"]), len(row["objective"])
        matrix = sparse.csr_array((row["a_data"], row["a_indices"], row["a_indptr"]), shape=shape)
        constraints = LinearConstraint(matrix, row["lower"], row["upper"])
        optima.append(highs_optimum(np.array(row["objective"]), constraints))
    return optima
