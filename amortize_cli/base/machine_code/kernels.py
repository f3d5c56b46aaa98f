"""The two kinds of compiled function that are stored: those for Python, and those for kernels."""

from __future__ import annotations

import ctypes
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import llvmlite.binding

from amortize_cli.base import clock
from amortize_cli.base.machine_code import internals
from amortize_cli.base.machine_code.building import provide
from amortize_cli.base.machine_code.signatures import argument_types, return_type
from amortize_cli.base.machine_code.variants import Variant, note_source


class Kernel(internals.Callee, internals.Dispatcher):
    """Other kernels get a copy for their own types, which becomes part of their code."""

    def __init__(self, function: Callable[..., Any], options: internals.Options) -> None:
        internals.Dispatcher.__init__(self, function, options)
        note_source(function)

    @cached_property
    def variants(self) -> list[Variant]:
        signature_of, numbers = self._signatures.__getitem__, range(len(self._signatures))
        return [Variant(self.py_func, self.targetoptions, n, signature_of) for n in numbers]

    @cached_property
    def _signatures(self) -> list[tuple[Any, ...]]:
        return argument_types(self.py_func)

    def compile(self, sig: Any) -> Any:
        with clock.paused(), internals.compiler_lock:
            for variant, declared in zip(self.variants, self._signatures, strict=True):
                if internals.converts_safely(sig, declared):
                    self.answer_with(entry := provide(variant).entry, sig)
                    return entry
            problem = f"{self.py_func.__name__} is not declared for {sig}, so it is compiled again"
            warnings.warn(problem, RuntimeWarning, stacklevel=1)
            return super().compile(sig)


class Routine(internals.Callee):
    """Kernels call it through an address that `load` fills in."""

    def __init__(self, function: Callable[..., Any], options: internals.Options) -> None:
        super().__init__(function, options)
        note_source(function)
        self._address, self._has_looked = ctypes.c_void_p(), False
        symbol = f"{function.__module__}.{function.__name__}"
        llvmlite.binding.add_symbol(symbol, ctypes.addressof(self._address))
        self.for_callers = internals.call_through(symbol, self._signature)
        self.variants = [Variant(function, options, 0, self._signature)]

    def _signature(self, number: int = 0) -> Any:
        return return_type(self.py_func)(*argument_types(self.py_func)[number])

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self.py_func.__name__} is for kernels to call")

    def load(self) -> None:
        if not self._address:
            with clock.paused(), internals.compiler_lock:
                self._address.value = provide(self.variants[0]).address

    def load_if_built(self) -> bool:
        if not self._has_looked:
            self._has_looked = True
            with clock.paused():
                if self.variants[0].is_built():
                    self.load()
        return bool(self._address)
