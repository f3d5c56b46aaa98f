"""The solutions of one class, their support, and the objectives that prove them.

A *scope* is the hash of a class key, which narrows reuse to that key, or None for the whole class.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from amortize_cli.cache.gone import Gone
from amortize_cli.cache.origins import column_hashes
from amortize_cli.cache.proofs import Proof, Proofs, narrowed
from amortize_cli.cache.shard import Record
from amortize_cli.cache.solutions import EVERY_SOLUTION, Solutions
from amortize_cli.cache.support import Support, Tally, pack_tallies, unpack_tallies

# A class that holds this many objective coefficients, or proofs, learns no further proofs.
MAX_COEFFICIENTS = 12_000_000
MAX_PROOFS = 200_000
_BULK = "objectives32", "objectives64", "proof_slack", "proof_scale", "proof_key", "tally_rows"


def is_full(proofs: int, variables: int) -> bool:
    return proofs >= MAX_PROOFS or (proofs > 1 and proofs * variables >= MAX_COEFFICIENTS)


class _Stored(NamedTuple):
    """The proofs of a record, sorted by solution."""

    solutions: np.ndarray
    position: np.ndarray  # the inverse of `solutions`, with -1 for those that it lacks
    start: np.ndarray
    objectives: np.ndarray  # for each solution in turn, its `Proofs.columns`
    slack: np.ndarray
    scale: np.ndarray
    key: np.ndarray


class Evidence:
    def __init__(self, variables: int, records: list[Record]) -> None:
        self.variables = variables
        self.solutions = Solutions(variables)
        self._stored: list[_Stored] = []
        self._proofs: dict[tuple[int, int | None, bool], Proofs] = {}
        self._candidates: dict[int, np.ndarray] = {}
        self._learned_by_key: defaultdict[int, list[int]] = defaultdict(list)
        self._unsaved: defaultdict[int, list[Proof]] = defaultdict(list)
        # The size decides what is evicted, so it must not depend on when the class was saved.
        self._nbytes = 2000 + sum(record[name].nbytes for record in records for name in _BULK)
        self.has_lost_proofs = False  # since a shard went while they were on disk
        tallies = []
        packed = [(record["solution_start"], record["solution_active"]) for record in records]
        for record, numbers in zip(records, self.solutions.unpack(packed), strict=True):
            tallies += unpack_tallies(record["tally_span"], record["tally_rows"], numbers)
            if len(record["proof_key"]):
                width = "objectives64" if len(record["objectives64"]) else "objectives32"
                position = np.full(len(self.solutions), -1)
                position[numbers] = np.arange(len(numbers))
                arrays = (record[f"proof_{name}"] for name in ("slack", "scale", "key"))
                stored = _Stored(numbers, position, record["proof_start"], record[width], *arrays)
                self._stored.append(stored)
        self.support = Support(tallies)
        self.proof_count = sum(len(stored.key) for stored in self._stored)

    @classmethod
    def of(cls, records: list[Record]) -> Evidence:
        return cls(int(records[0]["variables"][0]), records)

    @property
    def nbytes(self) -> int:
        return self._nbytes + self.solutions.nbytes

    @property
    def stored_in_memory(self) -> list[_Stored]:
        """The records with proofs, but for those so large that they were left on disk."""
        return [stored for stored in self._stored if isinstance(stored.objectives, np.ndarray)]

    @property
    def full(self) -> bool:
        return is_full(self.proof_count, self.variables)

    def best(self, objective: np.ndarray, tolerance: float, scope: int | None) -> list[int]:
        among = EVERY_SOLUTION if scope is None else self._candidates_of(scope)
        return self.solutions.best(objective, tolerance, among)

    def proofs(self, solution: int, scope: int | None, spare: bool = False) -> Proofs:
        """Return the proofs that are searched, or the `spare` ones that are only saved."""
        proofs = self._proofs.get((solution, scope, spare))
        if proofs is None:
            stored = None if spare else self._in_order(solution, scope)
            proofs = Proofs(*stored[:3]) if stored else Proofs.empty(self.variables)
            self._proofs[solution, scope, spare] = proofs
            self._nbytes += proofs.nbytes
        return proofs

    def stored_proofs(self, solution: int) -> list[Proof]:
        if not (stored := self._in_order(solution, None)):
            return []
        return [
            Proof(objective.astype(np.float64), float(slack), float(scale), int(key))
            for objective, slack, scale, key in zip(stored[0].T, *stored[1:], strict=True)
        ]

    def proof_hashes(self) -> list[np.ndarray]:
        """Return the hashes of the programs that the stored proofs answered."""
        return [
            column_hashes(columns)
            for solution in range(len(self.solutions))
            for columns, *_ in self._stored_parts(solution, None)
        ]

    def add(self, solution: int, proof: Proof, scope: int | None, spare: bool = False) -> None:
        proofs = self.proofs(solution, scope, spare)
        if scope is not None and not proofs.count:
            self._learned_by_key[scope].append(solution)
            self._candidates.pop(scope, None)
        self._nbytes -= proofs.nbytes
        proofs.append(proof)
        self._unsaved[solution].append(proof._replace(objective=proof.objective.copy()))
        self._nbytes += proofs.nbytes + proof.objective.nbytes + 250
        self.proof_count += 1

    def take_unsaved(self, in_use: bool) -> Record | None:
        """Return what has been learned since the last call, as a record."""
        unsaved, self._unsaved = self._unsaved, defaultdict(list)
        tallies = self.support.take_unsaved(in_use)
        return self.pack(unsaved, tallies) if unsaved or tallies else None

    def pack(self, proofs: dict[int, list[Proof]], tallies: list[Tally]) -> Record:
        spans, rows = pack_tallies(tallies)
        numbers = np.array(sorted({*proofs, *rows[:, 0].tolist()}), np.int64)
        rows[:, 0] = numbers.searchsorted(rows[:, 0])
        lists = [proofs.get(number, []) for number in numbers.tolist()]
        flat = [proof for proofs_of_one in lists for proof in proofs_of_one]
        blocks = [np.array([proof.objective for proof in own]).T.ravel() for own in lists]
        objectives = narrowed(np.concatenate([np.zeros(0), *blocks]))
        start, active = self.solutions.pack(numbers)
        return {
            "variables": np.array([self.variables]),
            "solution_start": start,
            "solution_active": active,
            "proof_start": np.cumsum([0, *map(len, lists)]),
            "proof_key": np.array([proof.key for proof in flat], np.int64),
            "proof_slack": np.array([proof.slack for proof in flat]),
            "proof_scale": np.array([proof.scale for proof in flat]),
            "objectives32": objectives if objectives.itemsize == 4 else np.zeros(0, np.float32),
            "objectives64": objectives if objectives.itemsize == 8 else np.zeros(0),
            "tally_span": spans,
            "tally_rows": rows,
        }

    def _in_order(self, solution: int, scope: int | None) -> tuple[np.ndarray, ...] | None:
        """Join a solution's stored proofs in an order that their content alone decides."""
        if not (parts := self._stored_parts(solution, scope)):
            return None
        arrays = parts[0] if len(parts) == 1 else tuple(map(np.hstack, zip(*parts, strict=True)))
        columns, slack, _, key = arrays
        if len(key) == 1:
            return arrays
        order = np.lexsort((key, slack, column_hashes(columns)))
        return tuple(array.take(order, -1) for array in arrays)

    def _stored_parts(self, solution: int, scope: int | None) -> list[tuple[np.ndarray, ...]]:
        parts = []
        for stored in self._stored:
            if solution < len(stored.position) and (at := stored.position.item(solution)) >= 0:
                first, stop, n = stored.start.item(at), stored.start.item(at + 1), self.variables
                facts = [array[first:stop] for array in stored[4:]]
                own = None if scope is None else np.flatnonzero(facts[-1] == scope)
                if stop > first and (own is None or len(own)):
                    try:
                        columns = stored.objectives[first * n : stop * n]
                    except Gone:
                        self.has_lost_proofs = True
                        continue
                    part = columns.reshape(n, stop - first), *facts
                    parts.append(part if own is None else tuple(a.take(own, -1) for a in part))
        return parts

    def _candidates_of(self, key: int) -> np.ndarray:
        if key not in self._candidates:
            found = [np.array(self._learned_by_key.get(key, []), np.int64)]
            for stored in self._stored:
                owners = stored.start.searchsorted(np.flatnonzero(stored.key == key), "right") - 1
                found.append(stored.solutions[owners])
            self._candidates[key] = np.unique(np.concatenate(found))
            self._nbytes += 300
        return self._candidates[key]
