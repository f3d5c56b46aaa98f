"""Compiled inner loops. They do not check bounds, so their input is validated first."""

from __future__ import annotations

import functools
import inspect
import os
import re
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import xxhash

from amortize_cli.base import clock, process

Function = TypeVar("Function", bound=Callable[..., Any])

# An unsigned position spares the check for a negative index, which lets a loop vectorise.
unsigned = cast(Callable[[Any], int], np.uint64)
signed = cast(Callable[[Any], int], np.int64)

_PACKAGE = Path(__file__).parents[1]
_OWN_IMPORT = re.compile(r"^from amortize_cli\.([\w.]+) import (\([^)]*|.*)", re.MULTILINE)
_folders: set[Path] = set()

# Numba imports more of NumPy when it first meets an array. That is start-up too.
numba.typeof(np.zeros(1))


@functools.cache
def _version(source: Path) -> bytes:
    """Hash a module and all that it imports from the package.

    Numba notices a change only in a loop's own file, not in what the loop calls or reads.
    """
    text, imported = source.read_text("utf-8"), list[Path]()
    for module, names in _OWN_IMPORT.findall(text):
        path = _PACKAGE / module.replace(".", "/")
        inside = [path / name for name in re.findall(r"\w+", names)] if path.is_dir() else [path]
        imported += filter(Path.exists, (one.with_suffix(".py") for one in inside))
    return xxhash.xxh3_64_digest(text.encode() + b"".join(map(_version, imported)))


@functools.cache
def _machine_code_folder(source: str) -> str:
    writable = _PACKAGE / "__pycache__" if os.access(_PACKAGE, os.W_OK) else Path.home() / ".cache"
    root = Path(os.environ.get("NUMBA_CACHE_DIR", writable))
    _folders.add(folder := root / "amortize" / _version(Path(source)).hex())
    return str(folder)


def is_first_use() -> bool:
    return not any(any(folder.glob("*/*.nbi")) for folder in _folders)


def _compiled(function: Function, **options: bool) -> Function:
    # Numba settles on a folder when it wraps the function, so other code keeps its own.
    config: Any = numba.config
    theirs, config.CACHE_DIR = config.CACHE_DIR, _machine_code_folder(inspect.getfile(function))
    try:
        wrap: Any = numba.njit
        options |= {"cache": True, "nogil": True, "no_cfunc_wrapper": True}
        dispatcher = wrap(function, error_model="numpy", **options)
    finally:
        config.CACHE_DIR = theirs
    # Numba calls these for argument types that it has not met: to name them, and to load the code.
    compile_for, name_type = dispatcher._compile_for_args, dispatcher.typeof_pyval

    def start_up(*arguments: Any) -> Any:
        with clock.paused(), process.loading_compiled_code():
            return compile_for(*arguments)

    def first_type(argument: Any) -> Any:
        with nullcontext() if dispatcher.overloads else clock.paused():
            return name_type(argument)

    dispatcher._compile_for_args, dispatcher.typeof_pyval = start_up, first_type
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
