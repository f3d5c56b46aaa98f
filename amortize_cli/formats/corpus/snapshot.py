"""Making sure that what is read from a file is the content that was hashed."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from amortize_cli.base.errors import InputError
from amortize_cli.base.files import content_hash

# How far a file system's clock may step at once: one that counts whole seconds, and any other.
COARSE_TICK_SECONDS, TICK_SECONDS = 2.0, 0.01


class Stamp(NamedTuple):
    """What any write or replacement changes. Copying a file's times cannot set `changed_ns`."""

    size: int
    inode: int
    modified_ns: int
    changed_ns: int


def stamp_of(path: Path) -> Stamp | None:
    try:
        # NFS asks the server on opening, where a plain stat may repeat an old answer.
        with path.open("rb", buffering=0) as file:
            stat = os.fstat(file.fileno())
    except FileNotFoundError:
        return None
    return Stamp(stat.st_size, stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns)


def settled_stamp(path: Path) -> Stamp | None:
    """Return the stamp once the clock has moved on, so that no later write can get the same."""
    if stamp := stamp_of(path):
        tick = TICK_SECONDS if stamp.changed_ns % 10**9 else COARSE_TICK_SECONDS
        if 0 <= (age := time.time() - stamp.changed_ns / 1e9) < 2 * tick:
            time.sleep(2 * tick - age)
    return stamp


@dataclass(frozen=True)
class Snapshot:
    name: str
    path: Path
    stamp: Stamp | None  # taken before the file was first opened
    digest: str

    def confirm(self) -> Stamp:
        """Return the file's stamp of now, or fail if it has other content.

        A new stamp alone proves nothing: `touch`, a new link or another host's mount gives one.
        """
        stamp = settled_stamp(self.path)
        if stamp and (stamp == self.stamp or _digest_under(self.path, stamp) == self.digest):
            return stamp
        raise self.changed()

    def changed(self) -> InputError:
        return InputError(f"{self.name}: changed while in use; start again once it is final")


@lru_cache(1024)
def _digest_under(path: Path, stamp: Stamp) -> str | None:
    digest = content_hash(path)
    return digest if stamp_of(path) == stamp else None
