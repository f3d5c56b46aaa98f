"""Writing files so that nobody ever meets half of one."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash

from amortize_cli.base.errors import AmortizeError, SettingsError
from amortize_cli.base.streams import descriptor_of, is_stream, open_stream, send

DRAFT_SUFFIX = ".tmp"


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """Yield a hidden, unused path in `folder`, and remove whatever is left there afterwards."""
    draft = folder / f".{uuid.uuid4().hex}{DRAFT_SUFFIX}"
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def is_draft(path: Path) -> bool:
    """Tell whether `draft_in` made this file. Any other is somebody else's."""
    has_our_name = re.fullmatch(rf"\.[0-9a-f]{{32}}{re.escape(DRAFT_SUFFIX)}", path.name)
    return bool(has_our_name) and path.is_file() and not path.is_symlink()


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


def same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


def check_output(path: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Make sure that writing `path` loses nothing. Not even --force replaces an input."""
    if path.is_dir():
        raise AmortizeError(f"{path} is a folder: name a file to write")
    if path.is_file() and any(same_file(path, each) for each in inputs):
        raise SettingsError(f"{path} is an input of this command: name another file to write")
    if descriptor_of(path) is not None:
        if not path.exists():
            raise AmortizeError(f"{path} is not open: name a file to write")
        return
    if path.is_socket():
        raise AmortizeError(f"{path} is a socket: name a file or a pipe to write")
    if (path.is_file() or path.is_block_device()) and not force:
        raise AmortizeError(f"{path} already exists: pass --force to replace it")
    target = Path(os.path.realpath(path))
    if target.is_symlink():
        raise AmortizeError(f"{path} is a loop of links: name a file to write")
    if not (existing := next(each for each in target.parents if each.exists())).is_dir():
        raise AmortizeError(f"{existing} is a file: name a place in a folder")


@contextmanager
def published_output(path: Path) -> Iterator[Path]:
    """Yield a draft of an output that the user named. Nothing reaches `path` if the block fails.

    Links are followed, missing folders are made, and a pipe or a device is written to.
    """
    if is_stream(path):
        # Opened first, so that a FIFO's reader sees the end after a failure too.
        with open_stream(path) as stream, tempfile.TemporaryDirectory(prefix="amortize-") as folder:
            draft = Path(folder, "output")
            yield draft
            send(draft, stream)
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    with draft_in(target.parent) as draft:
        try:
            # The file to replace may be private, so its draft is.
            draft.touch(0o600 if target.exists() else 0o666)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(target.parent)) from error
        with suppress(OSError):
            shutil.copystat(target, draft)  # for its access control list, if it exists
            draft.chmod(0o600)
        yield draft
        if not target.exists():
            publish(draft, target)
        elif target.stat().st_nlink > 1:
            _overwrite(draft, target)
        else:
            _replace(draft, target)


def _replace(draft: Path, target: Path) -> None:
    """Keep the owner, the group and the permissions, as far as the system lets us."""
    old = target.stat()
    publish(draft, target)
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(target, -1, old.st_gid)
            os.chown(target, old.st_uid, -1)
    with suppress(OSError):
        target.chmod(old.st_mode & 0o777)


def _overwrite(draft: Path, target: Path) -> None:
    """Write in place, as a rename would part `target` from its other hard links."""
    old_size = target.stat().st_size
    with draft.open("rb") as content:
        # Growing comes first: it is the step that can run out of space, and it can be undone.
        try:
            with target.open("ab") as file:
                content.seek(old_size)
                shutil.copyfileobj(content, file)
        except BaseException:
            os.truncate(target, old_size)
            raise
        with target.open("r+b") as file:
            content.seek(0)
            shutil.copyfileobj(content, file)
            file.truncate()
            os.fsync(file.fileno())


def content_hash(path: Path) -> str:
    """Return the 128-bit XXH3 of a whole file, in hex."""
    digest, buffer = xxhash.xxh3_128(), memoryview(bytearray(1 << 18))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(buffer):
            digest.update(buffer[:size])
    return digest.hexdigest()
