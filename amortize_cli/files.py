"""Writing files so that nobody ever meets half of one."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash

from amortize_cli.errors import AmortizeError, SettingsError

DRAFT_SUFFIX = ".tmp"


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """Yield a hidden, unused path in `folder`, and remove whatever is left there afterwards."""
    draft = folder / f".{uuid.uuid4().hex}{DRAFT_SUFFIX}"
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def publish(draft: Path, path: Path) -> None:
    """Rename a finished draft. Syncing first keeps it whole through a power cut too."""
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    draft.replace(path)


@contextmanager
def published(path: Path) -> Iterator[Path]:
    """Yield a draft path to write to; it replaces `path` only if the block succeeds."""
    with draft_in(path.parent) as draft:
        yield draft
        publish(draft, path)


@contextmanager
def folder_handle(folder: Path) -> Iterator[int]:
    """Yield a descriptor for locking or syncing a folder. Closing it lets go of any lock."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        yield handle
    finally:
        os.close(handle)


def check_output(path: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Make sure that writing `path` loses nothing. Not even --force replaces an input."""
    if path.is_dir():
        raise AmortizeError(f"{path} is a folder: name a file to write")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise SettingsError(f"{path} is an input of this command: name another file to write")
    if path.exists() and not force:
        raise AmortizeError(f"{path} already exists: pass --force to replace it")
    if not (existing := next(each for each in path.absolute().parents if each.exists())).is_dir():
        raise AmortizeError(f"{existing} is a file: name a place in a folder")


@contextmanager
def published_output(path: Path) -> Iterator[Path]:
    """As `published`, for a file that the user named, whose folder may not exist yet."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with published(path) as draft:
        yield draft


def content_hash(path: Path) -> str:
    """Return the 128-bit XXH3 of a whole file, in hex."""
    digest, buffer = xxhash.xxh3_128(), memoryview(bytearray(1 << 18))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(buffer):
            digest.update(buffer[:size])
    return digest.hexdigest()
