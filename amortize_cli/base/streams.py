"""Outputs that cannot be replaced, only written to: pipes, devices and open descriptors."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from amortize_cli.base.console import visible
from amortize_cli.base.errors import AmortizeError

_DESCRIPTORS = Path("/dev/fd")
STDOUT = _DESCRIPTORS / "1"
_MAX_LINKS = 40


def descriptor_of(path: Path) -> int | None:
    """Return the number of this process's descriptor that `path` leads to, as /dev/stdout does."""
    for _ in range(_MAX_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == str(_DESCRIPTORS.resolve()):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def is_stream(path: Path) -> bool:
    is_special = path.is_fifo() or path.is_char_device() or path.is_block_device()
    return is_special or descriptor_of(path) is not None


@contextmanager
def open_stream(path: Path) -> Iterator[BinaryIO]:
    """A descriptor is used as it is: opening it anew would empty the file that `>>` named."""
    number = descriptor_of(path)
    if number == 1 and hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        yield sys.stdout.buffer
    else:
        with open(path if number is None else os.dup(number), "wb") as stream:
            yield stream


def send(draft: Path, stream: BinaryIO) -> None:
    """Copy a finished draft byte for byte, unless it goes to a terminal."""
    if stream.isatty():
        try:
            with draft.open(encoding="utf-8", newline="\n") as lines:
                stream.writelines(visible(line).encode() for line in lines)
        except UnicodeDecodeError as error:
            remedy = "name a file with -o, or redirect it"
            raise AmortizeError(f"a terminal cannot show this binary output: {remedy}") from error
    else:
        with draft.open("rb") as content:
            shutil.copyfileobj(content, stream)
    stream.flush()
