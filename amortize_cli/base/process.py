"""Settings for a process that is ours alone: the command, or one of its workers."""

from __future__ import annotations

import atexit
import gc
import logging
import os

from amortize_cli.base import console

# Importing Numba makes this many objects, and none of them is garbage.
OBJECTS_BETWEEN_COLLECTIONS = 200_000


def configure() -> None:
    console.guard_standard_streams()
    console.show_warnings(logging.getLogger())
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Or the exit would search them all for cycles.
    # Nothing here multiplies large matrices in NumPy, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator clears huge pages, which takes a tenth of a short run.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
