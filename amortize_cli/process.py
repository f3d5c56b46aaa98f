"""Settings for a process that is ours alone: the command, or one of its workers."""

from __future__ import annotations

import atexit
import gc
import logging
import os

# Importing Numba makes this many objects, and none of them is garbage.
_THRESHOLD = 200_000


def configure() -> None:
    logging.basicConfig(format="Warning: %(message)s", level=logging.WARNING)
    gc.set_threshold(_THRESHOLD)
    atexit.register(gc.freeze)
    # Nothing here multiplies large matrices in NumPy, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def exempt_from_collection() -> None:
    """Spare the collector from walking what start-up has left, unless the process is a user's."""
    if gc.get_threshold()[0] == _THRESHOLD:
        gc.freeze()
