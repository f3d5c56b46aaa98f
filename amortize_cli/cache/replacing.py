"""Replacing shards by others that hold their records, beside runs on any host."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from amortize_cli.base.files import is_draft
from amortize_cli.cache.gone import unless_gone
from amortize_cli.cache.shard import Shard

# On NFS, only a lock on a regular file holds across hosts.
LOCK = ".lock"
# No live writer keeps a draft this long.
STALE_DRAFT_SECONDS = 3600


@contextmanager
def sole_replacer(folder: Path, wait: bool) -> Iterator[None]:
    """Unless it may `wait`, this raises TimeoutError while another process holds the lock."""
    import filelock  # Most runs replace nothing.

    # Whoever may write to the folder must be able to open the file for writing.
    with filelock.FileLock(folder / LOCK, timeout=-1 if wait else 0, mode=0o666):
        yield


def retire(folder: Path, shards: Iterable[Shard]) -> None:
    """Delete shards whose successors have been published, and the drafts of killed writers."""
    if hasattr(os, "O_DIRECTORY"):  # Windows cannot sync a folder.
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(handle)  # The new names must be durable before the old files go.
        finally:
            os.close(handle)
    for shard in shards:
        with unless_gone():
            shard.path.unlink()
    for path in folder.iterdir():
        with suppress(OSError):
            if is_draft(path) and time.time() - path.stat().st_mtime > STALE_DRAFT_SECONDS:
                path.unlink()
