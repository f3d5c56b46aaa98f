"""A plain corpus reader and answer checker that use none of amortize.

They cover what the benchmark corpora use: Parquet, sparse constraints, no offsets or masks.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy import sparse
from scipy.optimize import LinearConstraint

CONSTRAINT_COLUMNS = ("a_indptr", "a_indices", "a_data", "lower", "upper")
ANSWER_COLUMNS = ["status", "active", "value", "bound"]
TOLERANCE = 2e-9  # the promised 1e-9, doubled for this script's own rounding
PEER_ERROR = 1e-6  # how far below the true optimum another solver's may lie


@dataclass(eq=False)
class Constraints:
    matrix: sparse.csr_array
    lower: np.ndarray
    upper: np.ndarray

    def for_scipy(self) -> LinearConstraint:
        return LinearConstraint(self.matrix, self.lower, self.upper)

    def hold(self, y: np.ndarray) -> bool:
        activity = self.matrix @ y
        return bool((activity >= self.lower - 1e-9).all() and (activity <= self.upper + 1e-9).all())


@dataclass
class Instance:
    row: int  # in the corpus
    gains: np.ndarray  # the objective, negated if it is minimised
    sign: int
    constraints: Constraints
    required: tuple[int, ...] = ()  # its locks, which `read` does not look for


def read(path: str | Path) -> Iterator[Instance]:
    seen: dict[tuple, Constraints] = {}
    rows = itertools.count()
    for batch in pq.ParquetFile(path).iter_batches(1024):
        senses = (
            batch["sense"].to_pylist() if "sense" in batch.schema.names else ["max"] * len(batch)
        )
        columns = [batch[name] for name in ("objective", *CONSTRAINT_COLUMNS)]
        lists = [(column.values.to_numpy(), column.offsets.to_pylist()) for column in columns]
        for row, sense in enumerate(senses):
            objective, *parts = (values[at[row] : at[row + 1]] for values, at in lists)
            key = (len(objective), *(part.tobytes() for part in parts))
            if key not in seen:
                indptr, indices, data, lower, upper = (part.copy() for part in parts)
                shape = len(upper), len(objective)
                matrix = sparse.csr_array((data.astype(float), indices, indptr), shape=shape)
                seen[key] = Constraints(matrix, lower.astype(float), upper.astype(float))
            sign = -1 if sense == "min" else 1
            yield Instance(next(rows), sign * objective.astype(float), sign, seen[key])


def by_class(instances: Iterable[Instance]) -> dict[Constraints, list[Instance]]:
    classes = defaultdict(list)
    for one in instances:
        classes[one.constraints].append(one)
    return classes


def check(
    corpus: str | Path, solutions: str | Path, optima: Mapping[int, float], exact: bool = True
) -> list[str]:
    """Return what is wrong with a run. Optimality is judged on the rows that `optima` has."""
    answers = pq.read_table(solutions, columns=ANSWER_COLUMNS).to_pylist()
    verdicts = (
        (one.row, fault_of(one, answer, optima.get(one.row), exact))
        for one, answer in zip(read(corpus), answers, strict=True)
    )
    return [f"row {row}: {fault}" for row, fault in verdicts if fault]


def fault_of(
    instance: Instance, answer: dict, optimum: float | None, exact: bool = True
) -> str | None:
    if answer["active"] is None:
        return "no answer"
    y = np.zeros(len(instance.gains))
    y[answer["active"]] = 1
    scale, sign = np.abs(instance.gains).max(), instance.sign
    gain, slack = instance.gains @ y, TOLERANCE * scale
    best = gain if optimum is None else sign * optimum
    faults = {
        "infeasible": not instance.constraints.hold(y),
        "breaks a lock": not y[list(instance.required)].all(),
        "wrong value": abs(gain - sign * answer["value"]) > slack,
        "beats the known optimum": gain - best > PEER_ERROR * scale,
        "false bound": best - sign * answer["bound"] > slack,
        "falsely optimal": answer["status"] == "optimal" and best - gain > slack,
        "not proven": exact and answer["status"] != "optimal",
    }
    return next((name for name, found in faults.items() if found), None)
