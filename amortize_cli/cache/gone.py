"""Files that another process has deleted. On NFS, even one that is open can go."""

from __future__ import annotations

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class Gone(Exception):
    """A shard has been replaced by another, or deleted."""


def means_gone(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOENT, errno.ESTALE)


@contextmanager
def unless_gone() -> Iterator[None]:
    """Leave the block quietly if its file or folder is gone."""
    try:
        yield
    except OSError as error:
        if not means_gone(error):
            raise
