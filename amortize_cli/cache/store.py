"""A folder of shards, seen as records by class. Any number of processes may share one."""

from __future__ import annotations

import logging
import os
from collections import Counter, OrderedDict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from amortize_cli.base import clock
from amortize_cli.base.errors import AmortizeError, first_line
from amortize_cli.cache.gone import Gone
from amortize_cli.cache.origins import Origins
from amortize_cli.cache.shard import (
    FIELDS,
    Damaged,
    Entry,
    Record,
    RowGroup,
    Shard,
    list_shards,
    new_writer,
    origins_of,
    write_shard,
)

PENDING_BYTES = 32 << 20
DECODED_BYTES = 16 << 20
MAX_OPEN_SHARDS = 16
log = logging.getLogger(__name__)
Result = TypeVar("Result")


class Unwritable(AmortizeError):
    """What was learned could not be saved. No answer is the worse for it."""


class _Index:
    """Where the records of one kind lie: 24 bytes a record, however large the records are."""

    def __init__(self, parts: list[tuple[Shard, np.ndarray, np.ndarray]]) -> None:
        self._shards = [shard for shard, _, _ in parts]
        fingerprints = np.concatenate([np.zeros((0, 2), np.int64), *(f for _, f, _ in parts)])
        order = np.argsort(fingerprints[:, 0], kind="stable")
        self._heads, self._tails = fingerprints[order, 0], fingerprints[order, 1]
        places = [(number << 32) + groups for number, (_, _, groups) in enumerate(parts)]
        self._places = np.concatenate([np.zeros(0, np.int64), *places])[order]

    def find(self, fingerprint: bytes) -> list[tuple[Shard, int]]:
        if not self._shards:
            return []
        head = int.from_bytes(fingerprint[:8], "little", signed=True)
        found = self._places[
            self._heads.searchsorted(head) : self._heads.searchsorted(head, "right")
        ]
        places = dict.fromkeys(found.tolist())
        return [(self._shards[place >> 32], place & 0xFFFFFFFF) for place in places]

    def fingerprints(self) -> list[bytes]:
        pairs = np.stack([self._heads, self._tails], axis=1).astype("<i8")
        return [pair.tobytes() for pair in np.unique(pairs.view("V16"))]


class Store:
    def __init__(
        self, folder: Path, read_only: bool = False, warn: bool = True, writer: str | None = None
    ) -> None:
        self.folder, self.read_only, self._warn = folder.absolute(), read_only, warn
        self._writer = writer or new_writer()
        self.loaded_from_others: set[Origins] = set()
        self._has_dropped = False
        self.shards_written = 0
        self.damaged: dict[Path, str] = {}
        self._gone: set[Path] = set()  # On NFS, the folder may list these for a while yet.
        self._shards: dict[Path, tuple[Shard, np.ndarray, np.ndarray, int]] = {}
        self._indexes: dict[str, _Index] = {}
        self._decoded: OrderedDict[tuple[Shard, int], RowGroup] = OrderedDict()
        self._pending: dict[str, dict[bytes, list[Entry]]] = {kind: {} for kind in FIELDS}
        self._open: list[Shard] = []
        self._pending_bytes = self._decoded_bytes = 0
        self.refresh()

    @property
    def shards(self) -> list[Shard]:
        return [shard for shard, *_ in self._shards.values()]

    def entries(self) -> int:
        return sum(count for *_, count in self._shards.values())

    def fingerprints(self, kind: str) -> list[bytes]:
        return self._index(kind).fingerprints()

    def refresh(self) -> None:
        """Notice the shards that other processes have added or compacted away."""
        listed = list_shards(self.folder)
        paths = {shard.path for shard in listed}
        for path in self._shards.keys() - paths:
            self._forget(path)
        self._gone &= paths
        met = {*self._shards, *self.damaged, *self._gone}
        if not all([self._admit(shard) for shard in listed if shard.path not in met]):
            self.refresh()

    def read(self, kind: str, fingerprint: bytes) -> list[Record]:
        """Return every sound record of a class. Damage costs a warning and those records."""
        records = []
        for shard, group in self._index(kind).find(fingerprint):
            try:
                if shard.path not in self.damaged:
                    records += (found := self._row_group(shard, group).records(fingerprint))
                    if kind != "programs":
                        theirs = (each for each in found if shard.writer_of(each) != self._writer)
                        self.loaded_from_others.update(map(origins_of, theirs))
            except Damaged as damage:
                self._reject(shard, damage)
            except Gone:
                # A compaction publishes before it deletes, so the records are in a new shard.
                self._miss(shard)
                self.refresh()
                return self.read(kind, fingerprint)
        return records + [entry.record for entry in self._pending[kind].get(fingerprint, ())]

    def add(self, kind: str, fingerprint: bytes, record: Record) -> None:
        """Never fails. Records that find no room are dropped, and the next `flush` says so."""
        if self._pending_bytes > PENDING_BYTES:
            self._has_dropped = True
            return
        entry = Entry(fingerprint, record)
        self._pending[kind].setdefault(fingerprint, []).append(entry)
        self._pending_bytes += entry.nbytes
        if self._pending_bytes > PENDING_BYTES:
            with suppress(Unwritable):
                self.flush()

    def flush(self) -> None:
        """Write the pending records, or raise `Unwritable` and keep them for another try."""
        with clock.paused():
            for kind, pending in self._pending.items():
                if pending:
                    self._write(kind, [entry for entries in pending.values() for entry in entries])
                    pending.clear()
        self._pending_bytes = 0
        if self._has_dropped:
            self._has_dropped = False
            raise Unwritable(f"cannot save all to the cache {self.folder}: writing failed earlier")

    def verify(self) -> None:
        """Hash every shard now, and not when it is first needed."""
        self._with_each_shard(Shard.verify)

    def census(self) -> Counter[Origins]:
        """Count the entries by their origins. Those of a failure or of support alone count 0."""
        counts: Counter[Origins] = Counter()
        for own in self._with_each_shard(Shard.census):
            counts.update(own)
        return counts

    def contents(self, shards: list[Shard]) -> dict[Shard, list[Entry]]:
        """Return all that these shards hold, but for those that are damaged or gone."""
        found = {}
        for shard in shards:
            try:
                found[shard] = shard.read_all()
            except Damaged as damage:
                self._reject(shard, damage)
            except Gone:
                self._miss(shard)
        return found

    def _with_each_shard(self, action: Callable[[Shard], Result]) -> list[Result]:
        results = []
        for shard in self.shards:
            try:
                results.append(action(shard))
            except Damaged as damage:
                self._reject(shard, damage)
            except Gone:
                self._miss(shard)
                self.refresh()
                return self._with_each_shard(action)
        return results

    def _write(self, kind: str, entries: list[Entry]) -> None:
        try:
            shard = write_shard(self.folder, kind, entries, self._writer)
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else first_line(error)
            remedy = "make it a folder that can be written, with room, or name another"
            message = f"cannot save to the cache {self.folder} ({reason}): {remedy}"
            raise Unwritable(message) from error
        self.shards_written += 1
        self._admit(shard)

    def _admit(self, shard: Shard) -> bool:
        """Index a shard. Return False if a compaction has replaced it meanwhile."""
        try:
            self._shards[shard.path] = shard, *shard.read_index()
            self._indexes.pop(shard.kind, None)
        except Damaged as damage:
            self._reject(shard, damage)
        except Gone:
            self._miss(shard)
            return False
        return True

    def _reject(self, shard: Shard, damage: Damaged) -> None:
        if self._warn:
            advice = "`amortize cache compact` sets it aside"
            log.warning("ignoring the damaged cache shard %s (%s); %s", shard.path, damage, advice)
        self.damaged[shard.path] = str(damage)
        self._forget(shard.path)

    def _miss(self, shard: Shard) -> None:
        self._gone.add(shard.path)
        self._forget(shard.path)

    def _forget(self, path: Path) -> None:
        self._shards.pop(path, None)
        self._indexes.clear()

    def _index(self, kind: str) -> _Index:
        if kind not in self._indexes:
            parts = [part[:3] for part in self._shards.values() if part[0].kind == kind]
            self._indexes[kind] = _Index(parts)
        return self._indexes[kind]

    def _row_group(self, shard: Shard, group: int) -> RowGroup:
        if (shard, group) in self._decoded:
            self._decoded.move_to_end((shard, group))
            return self._decoded[shard, group]
        self._decoded[shard, group] = decoded = shard.read_group(group)
        self._decoded_bytes += decoded.nbytes
        while self._decoded_bytes > DECODED_BYTES:
            self._decoded_bytes -= self._decoded.popitem(last=False)[1].nbytes
        if shard not in self._open:
            self._open.append(shard)
        if len(self._open) > MAX_OPEN_SHARDS:
            self._open.pop(0).close()
        return decoded
