"""Keeping the shards few, by merging small ones of about one size.

A record is rewritten a few times in all, and no large shard is touched. Records are copied as they
are, with their origins and writers, so no run can tell that they have moved.
"""

from __future__ import annotations

import bisect
import itertools
import logging
import os
import stat
from collections import defaultdict
from pathlib import Path

import pyarrow as pa

from amortize_cli.base.errors import AmortizeError
from amortize_cli.cache.replacing import retire, sole_replacer
from amortize_cli.cache.shard import Entry, Shard, new_writer, write_shard
from amortize_cli.cache.store import Store

# So many shards of one kind and tier are merged. Each tier ends below its number of bytes.
CROWD = 8
TIERS = 32 << 10, 256 << 10, 2 << 20
# The most that one save rewrites. A longer backlog takes several.
MAX_BYTES, MAX_SHARDS = CROWD * TIERS[-1], 256

log = logging.getLogger(__name__)


def merge_small_shards(store: Store) -> None:
    """Never waits and never fails: what is not merged now is merged after a later save."""
    try:
        store.refresh()
        if _crowd(store, MAX_BYTES):
            with sole_replacer(store.folder, wait=False):
                store.refresh()
                _merge_crowds(store)
    except (OSError, AmortizeError, NotImplementedError, pa.ArrowException) as error:
        log.debug("the small shards of %s were not merged: %s", store.folder, error)


def _merge_crowds(store: Store) -> None:
    room = MAX_BYTES
    for _ in range(3 * len(TIERS)):  # once for each kind and tier, if all are crowded
        if not (crowd := _crowd(store, room)):
            return
        room -= sum(shard.size for shard in crowd)
        if sound := store.contents(crowd):
            # A merge that was killed before it deleted its shards has left copies.
            entries = {_content(entry): entry for own in sound.values() for entry in own}
            write_shard(store.folder, crowd[0].kind, list(entries.values()), new_writer())
            retire(store.folder, sound)
        store.refresh()


def _crowd(store: Store, room: int) -> list[Shard]:
    """Return shards to merge, of the lowest tier that has enough within so many bytes."""
    tiers: defaultdict[tuple[int, str], list[Shard]] = defaultdict(list)
    for shard in _deletable(store.folder, store.shards):
        # Converting format 1 is for `cache compact`, as the first release cannot read the result.
        if shard.size < TIERS[-1] and not shard.is_format_1:
            tiers[bisect.bisect(TIERS, shard.size), shard.kind].append(shard)
    for _, shards in sorted(tiers.items()):
        totals = itertools.accumulate(shard.size for shard in shards[:MAX_SHARDS])
        if (fitting := sum(total <= room for total in totals)) >= CROWD:
            return shards[:fitting]
    return []


def _deletable(folder: Path, shards: list[Shard]) -> list[Shard]:
    """In a folder like /tmp, the shards of other users would be copied again and again."""
    if not folder.stat().st_mode & stat.S_ISVTX:
        return shards
    return [shard for shard in shards if shard.path.stat().st_uid == os.geteuid()]


def _content(entry: Entry) -> tuple[bytes, ...]:
    return entry.fingerprint, *(entry.record[name].tobytes() for name in sorted(entry.record))
