"""The part of a cache that one run may use, and where that run puts what it learns."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from amortize_cli.base import clock
from amortize_cli.cache.held import Held
from amortize_cli.cache.listings import add_listing
from amortize_cli.cache.merging import merge_small_shards
from amortize_cli.cache.origins import NO_ORIGIN, Origins
from amortize_cli.cache.shard import Record, origins_of
from amortize_cli.cache.store import Store

MAX_HELD_CLASSES = 10_000


@dataclass(frozen=True)
class Access:
    """By default, all of the cache is used."""

    allowed: frozenset[Origins] | None = None
    # For a run that may not read its corpus's records: a folder for those that it makes itself.
    private: Path | None = None
    writer: str | None = None  # tells the run's shards from all others


class View:
    def __init__(self, folder: Path, read_only: bool, access: Access | None = None) -> None:
        access = access or Access()
        self.shared = Store(folder, read_only, writer=access.writer)
        self._private = Store(access.private) if access.private else None
        self._stores = [store for store in (self._private, self.shared) if store]
        self._allowed = access.allowed
        self._held: dict[bytes, Held] = {}
        self._origins: Origins = (NO_ORIGIN,)
        self._unlisted: list[list[tuple[int, np.ndarray]]] = []
        self._written_at_merge = 0

    @property
    def keeps_records(self) -> bool:
        return any(not store.read_only for store in self._stores)

    def begin(self, origins: Origins) -> None:
        """Start on the files of a batch. Whatever the last ones taught must have been saved."""
        self._origins, self._unlisted = origins, []
        for store in self._stores:
            store.refresh()

    def learn_from(self, hashes_by_origin: list[tuple[int, np.ndarray]]) -> None:
        """Name a batch about to be answered. Its programs are listed once a record is added."""
        if not self.shared.read_only:
            self._unlisted.append(hashes_by_origin)

    def read(self, kind: str, fingerprint: bytes) -> list[Record]:
        records = list(filter(self._allows, self.shared.read(kind, fingerprint)))
        return records + (self._private.read(kind, fingerprint) if self._private else [])

    def add(self, kind: str, fingerprint: bytes, record: Record) -> None:
        origins = {"origins": np.array(self._origins)}
        with clock.paused():
            if self._private:
                self._private.add(kind, fingerprint, record | origins)
            if self.shared.read_only:
                return
            if news := self._news(fingerprint, record) if kind == "evidence" else record:
                while self._unlisted:
                    for origin, hashes in self._unlisted.pop():
                        add_listing(self.shared, origin, hashes)
                self.shared.add(kind, fingerprint, news | origins)

    def forget_earlier_batches(self) -> None:
        """All that they taught has been added. The last batch may still be under way."""
        del self._unlisted[:-1]

    def flush(self) -> None:
        try:
            if self._private:
                self._private.flush()
        finally:
            self.shared.flush()
        # Only a run that adds to the folder pays for keeping it in order.
        if self.shared.shards_written > self._written_at_merge:
            self._written_at_merge = self.shared.shards_written
            with clock.paused():
                merge_small_shards(self.shared)

    def _allows(self, record: Record) -> bool:
        return self._allowed is None or origins_of(record) in self._allowed

    def _news(self, fingerprint: bytes, record: Record) -> Record | None:
        """What the run could not see may hold the same already, or may have filled the class."""
        if fingerprint not in self._held:
            stored = [] if self._allowed is None else self.shared.read("evidence", fingerprint)
            if not stored:
                return record
            if len(self._held) == MAX_HELD_CLASSES:
                self._held.clear()
            # `cache warm` leaves out other corpora, whose records must not stand in for its own.
            unseen = [each for each in stored if self._private and not self._allows(each)]
            self._held[fingerprint] = Held(stored, unseen)
        return self._held[fingerprint].news(record)
