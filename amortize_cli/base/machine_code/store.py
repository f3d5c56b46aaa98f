"""Machine code on disk: one checksummed file for each variant of a kernel, and no index.

A file's name says all that its content depends on, so any number of processes may write it.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import xxhash

from amortize_cli.base.files import published

PACKAGE = Path(__file__).parents[2]
_TOP = str(PACKAGE.parent)
_OWN_IMPORT = re.compile(r"\nfrom (amortize_cli\.[\w.]+) import (\([^)]*|.*)")
_NAME = re.compile(r"\w+")
_CHECKSUM_BYTES = 8


@functools.cache
def source_version(module: str) -> bytes:
    """Hash a module and all that it imports from the package, which its kernels may call."""
    try:
        with open(os.path.join(_TOP, *module.split(".")) + ".py", "rb") as file:
            source = b"\n" + file.read()
    except (FileNotFoundError, NotADirectoryError):
        return b""  # It is a package, and so the names taken from it are modules.
    digest = xxhash.xxh3_64(source)
    for other, names in _OWN_IMPORT.findall(source.decode()):
        if version := source_version(other):
            digest.update(version)
        else:
            digest.update(b"".join(source_version(f"{other}.{n}") for n in _NAME.findall(names)))
    return digest.digest()


@functools.cache
def folders() -> list[Path]:
    """All are read, so that a read-only install keeps what was compiled with it."""
    roots = os.environ.get("NUMBA_CACHE_DIR"), PACKAGE / "__pycache__"
    found = [Path(root, "amortize").absolute() for root in roots if root]
    with suppress(RuntimeError):  # There is no home.
        found.append(Path.home() / ".cache" / "amortize")
    return found


@functools.cache
def writable_folder() -> Path | None:
    for folder in folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK | os.X_OK):
                return folder
    return None


def read(name: str) -> bytes | None:
    """A damaged file counts as none, and is written over."""
    for folder in folders():
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == xxhash.xxh3_64_digest(content):
                return content
    return None


def write(name: str, content: bytes) -> None:
    """A full disk only means that the next process compiles it again."""
    if folder := writable_folder():
        with suppress(OSError), published(folder / name) as draft:
            draft.write_bytes(xxhash.xxh3_64_digest(content) + content)


@contextmanager
def claimed(name: str, seconds: float) -> Iterator[bool]:
    """Yield whether no other process is writing `name`, after waiting so long for that.

    The lock only saves work, so a file system without locks goes without.
    """
    import filelock

    with ExitStack() as stack:
        is_ours = True
        try:
            if folder := writable_folder():
                stack.enter_context(filelock.FileLock(folder / "locks" / name, timeout=seconds))
        except filelock.Timeout:
            is_ours = False
        except (OSError, NotImplementedError):
            pass
        yield is_ours
