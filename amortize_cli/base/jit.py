"""Compiled inner loops. They do not check bounds, so their input is validated first."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from amortize_cli.base.machine_code.internals import NOT_FOR_PYTHON, UNCOUNTED, Callee
from amortize_cli.base.machine_code.kernels import Kernel, Routine

Function = TypeVar("Function", bound=Callable[..., Any])

# An unsigned position spares the check for a negative index, which lets a loop vectorise.
unsigned = cast(Callable[[Any], int], np.uint64)
signed = cast(Callable[[Any], int], np.int64)


def kernel(function: Function) -> Function:
    """Compile `function` on first use, for the types of its annotations, and keep it on disk."""
    return cast(Function, Kernel(function, {}))


def light_kernel(function: Function) -> Function:
    """Mark a kernel that allocates no array, and so need not count references to its arguments."""
    return cast(Function, Kernel(function, UNCOUNTED))


def subroutine(function: Function) -> Function:
    """Mark a function that allocates no array, and is compiled into the kernels that call it."""
    return cast(Function, Callee(function, UNCOUNTED))


def routine(function: Callable[..., Any]) -> Routine:
    """Mark a `subroutine` that is large enough to be compiled and kept by itself.

    Python must `load` it before a kernel reaches it.
    """
    return Routine(function, UNCOUNTED | NOT_FOR_PYTHON)


def inlined(function: Function) -> Function:
    """Mark a helper of kernels, which a call would otherwise cost more than it does."""
    return cast(Function, Callee(function, {"inline": "always"}))


@inlined
def mixed(value: int) -> int:
    """Spread a key over the slots of a hash table. Tables compare their keys in full."""
    value = (value ^ (value >> 31)) * 0x2545F4914F6CDD1D
    return value ^ (value >> 29)
