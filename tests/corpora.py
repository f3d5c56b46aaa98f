"""Small corpora for tests, and reading what a run wrote."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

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


def solutions(folder="out"):
    return pq.read_table(Path(folder) / "solutions.parquet").to_pydict()


def report(folder="out"):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads((Path(folder) / "report.json").read_text(), parse_constant=refuse)


def highs_optimum(objective, constraints):
    """Return the maximum by HiGHS, or None if the program is infeasible."""
    options = {"mip_rel_gap": 0, "presolve": False}
    result = milp(
        -objective, constraints=constraints, integrality=1, bounds=Bounds(0, 1), options=options
    )
    return None if result.x is None else float(objective @ result.x.round())


def highs_optima(path):
    optima = []
    for row in pq.read_table(path).to_pylist():
        shape = len(row["upper"]), len(row["objective"])
        matrix = sparse.csr_array((row["a_data"], row["a_indices"], row["a_indptr"]), shape=shape)
        constraints = LinearConstraint(matrix, row["lower"], row["upper"])
        optima.append(highs_optimum(np.array(row["objective"]), constraints))
    return optima
