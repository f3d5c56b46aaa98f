"""Every use of Numba beyond its documented interface, each with its reason."""

# mypy: disable-error-code="attr-defined, arg-type"

from __future__ import annotations

import ctypes
import functools
import pickle
import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm
import numba
import numba.extending
from numba import _dynfunc, types
from numba.core import cgutils, serialize
from numba.core.compiler_lock import global_compiler_lock as compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import _nrt_python
from numba.core.typeconv import Conversion

from amortize_cli.base import clock

__all__ = ["compiler_lock"]

Options = dict[str, Any]

# With tuples of arrays, counting the references to them makes the simplex many times slower.
UNCOUNTED = {"_nrt": False}
# Compiling the conversion of Python's objects takes longer than most functions do.
NOT_FOR_PYTHON = {"no_cpython_wrapper": True}
_ALWAYS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class Dispatcher(CPUDispatcher):
    """What `numba.njit` makes. A call with argument types that are new to it goes to `compile`."""

    def __init__(self, function: Callable[..., Any], options: Options) -> None:
        super().__init__(function, locals={}, targetoptions=_ALWAYS | options)
        self._entries: dict[tuple[Any, ...], Any] = {}

    def answer_with(self, entry: Any, given: tuple[Any, ...]) -> None:
        """Numba alone would compile again for each mix of read-only and writable arrays."""
        if given not in self._entries:
            self._entries[given] = entry
            self._insert([kind._code for kind in given], entry, False)

    def typeof_pyval(self, val: Any) -> Any:
        """Naming the first call's types is start-up, and takes as long as a small corpus does."""
        with nullcontext() if self._entries else clock.paused():
            return super().typeof_pyval(val)

    def _compilation_chain_init_hook(self) -> None:
        """Numba would search all installed packages for extensions, which only compiling needs."""


class Callee:
    """Compiled callers see `for_callers`, which is made only when one of them is compiled."""

    def __init__(self, function: Callable[..., Any], options: Options) -> None:
        self.py_func, self.targetoptions = function, options

    @functools.cached_property
    def for_callers(self) -> Any:
        return Dispatcher(self.py_func, self.targetoptions | NOT_FOR_PYTHON)

    @property
    def _numba_type_(self) -> Any:
        return cpu_target.typing_context.resolve_value_type(self.for_callers)


class Code(NamedTuple):
    entry: Any  # for Python, if it may call this
    address: int  # for `call_through`
    owner: Any  # of the memory


def converts_safely(given: Any, wanted: Any) -> bool:
    """A kernel writes only to its outputs, so any array may be read-only."""
    if isinstance(given, tuple | types.BaseTuple) and isinstance(wanted, tuple | types.BaseTuple):
        return len(given) == len(wanted) and all(map(converts_safely, given, wanted))
    if isinstance(given, types.Array):
        return given.copy(readonly=False) == wanted
    conversion = cpu_target.typing_context.can_convert(given, wanted)
    return conversion is not None and conversion <= Conversion.safe


@functools.cache
def target() -> str:
    """All that machine code depends on beside its source."""
    config: Any = numba.config
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
    processor = cpu_target.target_context.codegen().magic_tuple()
    return repr((versions, processor, config.BOUNDSCHECK, int(config.OPT)))


def compile_to_bytes(function: Callable[..., Any], options: Options, signature: Any) -> bytes:
    dispatcher = Dispatcher(function, options)
    dispatcher.compile(signature)
    (result,) = dispatcher.overloads.values()
    names = result.fndesc
    symbols = names.llvm_func_name, names.llvm_cpython_wrapper_name, names.env_name
    object_code, _ = result.library.serialize_using_object_code()[2]
    return serialize.dumps((object_code, result.environment, *symbols))


def load(content: bytes, function: Callable[..., Any]) -> Code:
    """Numba's own cache would first import the compiler and SciPy, in every process.

    Nor can it read from a read-only folder, or get over a damaged index.
    """
    object_code, environment, body, wrapper, environment_name = pickle.loads(content)
    _name_runtime_functions()
    # Numba's names are unique only within a process, so each kernel gets its own linker.
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.set_object_cache(getbuffer_func=lambda module: object_code)
    engine.finalize_object()
    entry = None
    if address := engine.get_function_address(wrapper):
        slot = ctypes.c_void_p.from_address(engine.get_global_value_address(environment_name))
        slot.value, module = id(environment), sys.modules[function.__module__]
        entry = _dynfunc.make_function(module, function.__name__, "", address, environment, ())
    return Code(entry, engine.get_function_address(body), engine)


@functools.cache
def _name_runtime_functions() -> None:
    """Numba does this only when it first compiles. Its context names the other C functions."""
    cpu_target.target_context.codegen()
    for name, address in _nrt_python.c_helpers.items():
        llvm.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


def call_through(symbol: str, signature_of: Callable[[], Any]) -> Any:
    """Return a function for compiled callers, which calls the address that `symbol` holds.

    Numba would copy the callee into each of its callers, and optimise it again in each.
    """

    def call(typing: Any, *given: Any) -> Any:
        signature = signature_of()
        result, wanted = signature.return_type, signature.args

        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            convention = context.call_conv
            kind = convention.get_function_type(result, wanted).as_pointer()
            callee = builder.load(context.get_c_value(builder, kind, symbol))
            with cgutils.if_unlikely(builder, cgutils.is_null(builder, callee)):
                convention.return_user_exc(builder, RuntimeError, (f"{symbol} is not loaded",))
            values = cgutils.unpack_tuple(builder, arguments[0])
            status, value = convention.call_function(builder, callee, result, wanted, values)
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return value

        return result(types.StarArgTuple.from_types(wanted)), generate

    return numba.extending.intrinsic(call)
