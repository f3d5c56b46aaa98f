"""Compiled inner loops. They do not check bounds, so their input is validated first."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from amortize_cli import clock

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def subroutine(function: Function) -> Function:
    """Mark a kernel that allocates no array, and so need not count references to its arguments.

    With tuples of arrays, the counting can cost more than the work.
    """
    options = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}
    return cast(Function, numba.njit(**options)(function))  # type: ignore[call-overload]


def inlined(function: Function) -> Function:
    """Mark a helper of kernels, which a call would otherwise cost more than it does."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


@inlined
def mixed(value: int) -> int:
    """Spread a key over the slots of a hash table. Tables compare their keys in full."""
    value = (value ^ (value >> 31)) * 0x2545F4914F6CDD1D
    return value ^ (value >> 29)


class _PauseWhileCompiling(event.Listener):
    def on_start(self, event: event.Event) -> None:
        clock.pause()

    def on_end(self, event: event.Event) -> None:
        clock.resume()


event.register("numba:compiler_lock", _PauseWhileCompiling())
# Numba imports more of NumPy when it first meets an array. That is start-up too.
numba.typeof(np.zeros(1))
