"""Settings for a process that is ours alone: the command, or one of its workers."""

from __future__ import annotations

import atexit
import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from amortize_cli.base import console

# Importing Numba makes this many objects, and none of them is garbage.
_THRESHOLD = 200_000
_BLAS = "scipy.linalg.cython_blas"


def configure() -> None:
    console.guard_standard_streams()
    console.show_warnings(logging.getLogger())
    gc.set_threshold(_THRESHOLD)
    atexit.register(gc.freeze)
    # Nothing here multiplies large matrices in NumPy, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@contextmanager
def loading_compiled_code() -> Iterator[None]:
    """Shorten Numba's start-up, unless the process is a user's."""
    is_ours = gc.get_threshold()[0] == _THRESHOLD
    # Numba imports all of scipy.linalg to learn whether it has a BLAS, which no loop here uses.
    hides_blas = is_ours and "scipy.linalg" not in sys.modules
    if hides_blas:
        sys.modules[_BLAS] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        if hides_blas:
            sys.modules.pop(_BLAS, None)
        if is_ours:
            gc.freeze()
