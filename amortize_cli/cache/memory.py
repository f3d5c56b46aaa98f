"""Which classes stay in memory."""

from __future__ import annotations

from collections import OrderedDict
from typing import TYPE_CHECKING

from amortize_cli.cache.known import KnownClass
from amortize_cli.problem.constraints import Constraints

if TYPE_CHECKING:
    from amortize_cli.cache.view import View

# Classes that only one program has needed get this share of the budget, so that a stream of them
# neither fills the memory nor pushes out the classes that recur.
NEWCOMERS_SHARE = 0.05


class _Shelf:
    """Classes with their sizes, the least recently used first."""

    def __init__(self) -> None:
        self.sizes: OrderedDict[KnownClass, int] = OrderedDict()
        self.nbytes = 0

    def put(self, known: KnownClass) -> None:
        self.sizes[known] = size = known.nbytes
        self.nbytes += size

    def take(self, known: KnownClass) -> None:
        self.nbytes -= self.sizes.pop(known, 0)

    def take_oldest(self) -> KnownClass:
        known, size = self.sizes.popitem(last=False)
        self.nbytes -= size
        return known


class Cache:
    """Keeps the most recently used classes within a memory budget, over an optional folder."""

    def __init__(self, view: View | None, memory: int) -> None:
        self.view, self._memory = view, memory
        self._classes: dict[bytes, KnownClass] = {}
        # A class that is in use lies on neither shelf, so it cannot be evicted.
        self._newcomers, self._regulars = _Shelf(), _Shelf()

    def __contains__(self, constraints: Constraints) -> bool:
        return constraints.fingerprint in self._classes

    @property
    def nbytes(self) -> int:
        return self._newcomers.nbytes + self._regulars.nbytes

    def acquire(self, constraints: Constraints, programs: int) -> KnownClass:
        """Return a class for answering so many programs. It stays in memory until `release`."""
        known = self._classes.get(constraints.fingerprint)
        if known is None:
            known = self._classes[constraints.fingerprint] = KnownClass(constraints, self.view)
        else:
            (self._regulars if known.programs_seen > 1 else self._newcomers).take(known)
        known.users += 1
        known.programs_seen += programs
        return known

    def release(self, known: KnownClass) -> None:
        known.users -= 1
        if known.users:
            return
        newcomers, regulars = self._newcomers, self._regulars
        (regulars if known.programs_seen > 1 else newcomers).put(known)
        while newcomers.nbytes > NEWCOMERS_SHARE * self._memory and len(newcomers.sizes) > 1:
            oldest = newcomers.take_oldest()
            if oldest.is_only_copy:
                oldest.programs_seen += 1
                regulars.put(oldest)
            else:
                self._evict(oldest)
        while newcomers.nbytes + regulars.nbytes > self._memory and len(regulars.sizes) > 1:
            self._evict(regulars.take_oldest())

    def forget(self, constraints: Constraints) -> None:
        """Drop a class that will not come again, unless another thread is on it."""
        if (known := self._classes.get(constraints.fingerprint)) and not known.users:
            self._newcomers.take(known)
            self._regulars.take(known)
            self._evict(known)

    def collect(self) -> None:
        """Hand what every class has learned to the view, which need not write it yet."""
        if self.view is not None and self.view.keeps_records:
            for known in self._classes.values():
                known.save()
            self.view.forget_earlier_batches()

    def save(self) -> None:
        """Raises `Unwritable` if the folder does not take what is new."""
        self.collect()
        if self.view is not None:
            self.view.flush()

    def _evict(self, known: KnownClass) -> None:
        del self._classes[known.constraints.fingerprint]
        known.save()
