"""The distinct solutions of a class, numbered by content if stored, and then as they arrive."""

from __future__ import annotations

import numpy as np

from amortize_cli.base.arrays import Floats, Int32s, Ints
from amortize_cli.base.jit import inlined, kernel, light_kernel, mixed, unsigned
from amortize_cli.cache.origins import program_hashes, ranges

# Of solutions that tie for the best score, only this many are tested.
MAX_TIES = 32
ABSENT = -1
EVERY_SOLUTION = np.full(1, ABSENT, np.int64)


class Solutions:
    """Solution i has the variables `active[start[i]:start[i + 1]]` at 1."""

    def __init__(self, variables: int) -> None:
        self._variables, self._count = variables, 0
        self._start, self._active = np.zeros(1, np.int64), np.zeros(0, np.int32)
        self._table = np.full(2, ABSENT, np.int32)

    def __len__(self) -> int:
        return self._count

    @property
    def nbytes(self) -> int:
        return 2 * (16 * self._count + 4 * self._start.item(self._count))  # with room to grow

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, int]:
        return self._start, self._active, self._count

    def active(self, number: int) -> np.ndarray:
        return self._active[self._start.item(number) : self._start.item(number + 1)]

    def assignment(self, number: int) -> np.ndarray:
        chosen = np.zeros(self._variables, np.uint8)
        chosen.put(self.active(number), 1)
        return chosen

    def number(self, chosen: np.ndarray, add: bool) -> int | None:
        active = chosen.nonzero()[0].astype(np.int32)
        number = self._intern(np.array([0, len(active)]), active, add).item()
        return None if number == ABSENT else number

    def unpack(self, packed: list[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
        """Take in the solutions of some records, and return their numbers here.

        Numbers break ties, so they must not depend on which record holds what.
        """
        if not packed:
            return []
        lengths = np.concatenate([np.diff(start) for start, _ in packed])
        start, active = _offsets(lengths), np.concatenate([active for _, active in packed])
        order = program_hashes(active, start).argsort()
        active = active[ranges(start[order], lengths[order])]
        numbers = np.empty(len(order), np.int64)
        numbers[order] = self._intern(_offsets(lengths[order]), active, True)
        return np.split(numbers, np.cumsum([len(start) - 1 for start, _ in packed[:-1]]).tolist())

    def pack(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lists = [self.active(number) for number in numbers.tolist()]
        return np.cumsum([0, *map(len, lists)]), np.concatenate([self._active[:0], *lists])

    def best(
        self, objective: np.ndarray, tolerance: float, among: np.ndarray = EVERY_SOLUTION
    ) -> list[int]:
        """Return the best-scoring solutions: no other can be optimal. None uses a -inf."""
        return best_solutions(*self.arrays, among, objective, tolerance).tolist()

    def _intern(self, start: np.ndarray, active: np.ndarray, add: bool) -> np.ndarray:
        count, used = self._count + len(start) - 1, self._start.item(self._count) + len(active)
        if add and used > len(self._active):
            self._active = _extended(self._active, 2 * used)
        if add and count >= len(self._start):
            self._start = _extended(self._start, 1 << count.bit_length())
            self._table = np.full(2 * len(self._start), ABSENT, np.int32)
            own = self._start[: self._count + 1].copy(), self._active[: used - len(active)].copy()
            _intern(
                self._start, self._active, self._table, 0, *own, True, np.empty(count, np.int64)
            )
        numbers = np.empty(len(start) - 1, np.int64)
        held = self._start, self._active, self._table, self._count
        self._count = _intern(*held, start, active, add, numbers)
        return numbers


def _offsets(lengths: np.ndarray) -> np.ndarray:
    return np.append(0, lengths.cumsum())


def _extended(array: np.ndarray, size: int) -> np.ndarray:
    longer = np.zeros(size, array.dtype)
    longer[: len(array)] = array
    return longer


@inlined
def _equal(left: np.ndarray, right: np.ndarray) -> bool:
    same = len(left) == len(right)
    for k in range(len(left) if same else 0):
        same &= left[k] == right[k]
    return same


@light_kernel
def _intern(
    start: Ints,
    active: Int32s,
    table: Int32s,
    count: int,
    new_start: Ints,
    new_active: Int32s,
    add: bool,
    numbers: Ints,
) -> int:
    """Look each new solution up in the hash table, and return the number of solutions after."""
    for new in range(len(new_start) - 1):
        wanted, digest = new_active[new_start[new] : new_start[new + 1]], 0
        for k in range(len(wanted)):
            digest = mixed(digest + wanted[k] + 1)
        slot = digest & (len(table) - 1)
        while table[slot] != ABSENT and not _equal(
            wanted, active[start[table[slot]] : start[table[slot] + 1]]
        ):
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] == ABSENT and add:
            for k in range(len(wanted)):
                active[start[count] + k] = wanted[k]
            table[slot], start[count + 1] = count, start[count] + len(wanted)
            count += 1
        numbers[new] = table[slot]
    return count


@kernel
def best_solutions(
    start: Ints,
    active: Int32s,
    count: int,
    among: Ints,
    objective: Floats,
    tolerance: float,
) -> np.ndarray:
    every = len(among) == 1 and among[0] == ABSENT
    scores = np.empty(count if every else len(among))
    top, top_score = 0, -np.inf
    for at in range(len(scores)):
        number, score = unsigned(at if every else among[at]), 0.0
        for k in range(unsigned(start[number]), unsigned(start[number + unsigned(1)])):
            score += objective[np.uint32(active[k])]
        scores[at] = score
        if score > top_score:
            top, top_score = at, score
    found, ties = np.empty(MAX_TIES, np.int64), 0
    if top_score > -np.inf:
        found[0], ties = top if every else among[top], 1
        for at in range(len(scores)):
            # Beside the lowest float, top_score - tolerance would be -inf.
            if top_score - scores[at] <= tolerance and at != top and ties < MAX_TIES:
                found[ties] = at if every else among[at]
                ties += 1
    return found[:ties]
