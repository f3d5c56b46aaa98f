"""Compiled inner loops. They do not check bounds, so their input is validated first."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import xxhash

from amortize_cli import clock, process

Function = TypeVar("Function", bound=Callable[..., Any])

# An unsigned position spares the check for a negative index, which lets a loop vectorise.
unsigned = cast(Callable[[Any], int], np.uint64)
signed = cast(Callable[[Any], int], np.int64)
# What compiled code can depend on, by calling it or by reading a constant.
_SOURCES = ("jit.py", "limits.py", "program/*.py", "diagram/*.py", "theorems/*.py", "tree/*.py")


def _machine_code_folder() -> str:
    """Numba notices a change only in a loop's own file. After an upgrade that is not enough."""
    package = Path(__file__).parent
    sources = sorted(path for pattern in _SOURCES for path in package.glob(pattern))
    version = xxhash.xxh3_64_hexdigest(b"".join(path.read_bytes() for path in sources))
    writable = package / "__pycache__" if os.access(package, os.W_OK) else Path.home() / ".cache"
    return str(Path(os.environ.get("NUMBA_CACHE_DIR", writable)) / f"amortize-{version}")


_FOLDER = _machine_code_folder()


# Numba imports more of NumPy when it first meets an array. That is start-up too.
numba.typeof(np.zeros(1))


def is_first_use() -> bool:
    return next(Path(_FOLDER).glob("*/*.nbi"), None) is None


def _compiled(function: Function, **options: bool) -> Function:
    # Numba settles on a folder when it wraps the function, so other code keeps its own.
    config: Any = numba.config
    theirs, config.CACHE_DIR = config.CACHE_DIR, _FOLDER
    try:
        wrap: Any = numba.njit
        options |= {"cache": True, "nogil": True, "no_cfunc_wrapper": True}
        dispatcher = wrap(function, error_model="numpy", **options)
    finally:
        config.CACHE_DIR = theirs
    # Numba calls this for argument types that it has not met, to compile or load the code.
    compile_for = dispatcher._compile_for_args

    def start_up(*arguments: Any) -> Any:
        with clock.paused(), process.loading_compiled_code():
            return compile_for(*arguments)

    dispatcher._compile_for_args = start_up
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk."""
    return _compiled(function)


def light_kernel(function: Function) -> Function:
    """Mark a kernel that allocates no array, and so need not count references to its arguments.

    With tuples of arrays, the counting can cost more than the work.
    """
    return _compiled(function, _nrt=False)


def subroutine(function: Function) -> Function:
    """Mark a `light_kernel` that only other kernels call, which makes it quicker to compile."""
    return _compiled(function, _nrt=False, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """Mark a helper of kernels, which a call would otherwise cost more than it does."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


@inlined
def mixed(value: int) -> int:
    """Spread a key over the slots of a hash table. Tables compare their keys in full."""
    value = (value ^ (value >> 31)) * 0x2545F4914F6CDD1D
    return value ^ (value >> 29)
