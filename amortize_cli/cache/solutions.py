"""The distinct solutions of a class, numbered in order of arrival."""

from __future__ import annotations

import itertools

import numpy as np

from amortize_cli.jit import kernel

# Of solutions that tie for the best score, only this many are tested.
MAX_TIES = 32


class Solutions:
    def __init__(self, variables: int) -> None:
        self._variables = variables
        self._numbers: dict[bytes, int] = {}
        self._start, self._active = np.zeros(8, np.int64), np.zeros(8, np.int32)

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def nbytes(self) -> int:
        return 2 * self._active.nbytes + 150 * len(self)

    def active(self, number: int) -> np.ndarray:
        return self._active[self._start[number] : self._start[number + 1]]

    def assignment(self, number: int) -> np.ndarray:
        chosen = np.zeros(self._variables, np.uint8)
        chosen[self.active(number)] = 1
        return chosen

    def number(self, chosen: np.ndarray, add: bool) -> int | None:
        spelling = chosen.nonzero()[0].astype(np.int32).tobytes()
        if add and spelling not in self._numbers:
            self._add([spelling])
        return self._numbers.get(spelling)

    def unpack(self, start: np.ndarray, active: np.ndarray) -> np.ndarray:
        """Take in a record's solutions, and return their numbers here."""
        packed, bounds = active.tobytes(), itertools.pairwise((4 * start).tolist())
        spellings = [packed[first:last] for first, last in bounds]
        self._add([spelling for spelling in spellings if spelling not in self._numbers])
        return np.array([self._numbers[spelling] for spelling in spellings], np.int64)

    def pack(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lists = [self.active(number) for number in numbers.tolist()]
        return np.cumsum([0, *map(len, lists)]), np.concatenate([self._active[:0], *lists])

    def best(self, objective: np.ndarray, tolerance: float, among: np.ndarray | None) -> list[int]:
        """Return the best-scoring solutions: no other can be optimal. None uses a -inf."""
        among = np.arange(len(self)) if among is None else among
        return _best(self._start, self._active, among, objective, tolerance).tolist()

    def _add(self, spellings: list[bytes]) -> None:
        count, added = len(self), np.frombuffer(b"".join(spellings), np.int32)
        used, total = int(self._start[count]), count + len(spellings)
        if total >= len(self._start):
            self._start = np.resize(self._start, 2 * total)
        if used + len(added) > len(self._active):
            self._active = np.resize(self._active, 2 * (used + len(added)))
        self._active[used : used + len(added)] = added
        ends = itertools.accumulate((len(spelling) // 4 for spelling in spellings), initial=used)
        self._start[count : total + 1] = list(ends)
        self._numbers.update(zip(spellings, range(count, total), strict=True))


@kernel
def _best(
    start: np.ndarray, active: np.ndarray, among: np.ndarray, objective: np.ndarray, slack: float
) -> np.ndarray:
    scores, top = np.empty(len(among)), 0
    for at in range(len(among)):
        score = 0.0
        for k in range(np.uint64(start[among[at]]), np.uint64(start[among[at] + 1])):
            score += objective[np.uint32(active[k])]
        scores[at] = score
        top = at if score > scores[top] else top
    found, count = np.empty(MAX_TIES, np.int64), 0
    if len(among) and scores[top] > -np.inf:
        found[0], count = among[top], 1
        for at in range(len(among)):
            if at != top and count < MAX_TIES and scores[at] >= scores[top] - slack:
                found[count] = among[at]
                count += 1
    return found[:count]
