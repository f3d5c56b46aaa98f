"""Sharing the compiling between this process and helpers, which hand it over through the store."""

from __future__ import annotations

import atexit
import functools
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numba

from amortize_cli.base.console import compiling_notice
from amortize_cli.base.machine_code import store
from amortize_cli.base.machine_code.internals import Code
from amortize_cli.base.machine_code.variants import Variant

# A process that holds a lock for longer than any kernel takes has been suspended.
PATIENCE_SECONDS = 120.0
POLL_SECONDS = 0.2
# Each needs some 300 MB, and more would only wait for the slowest kernel.
MAX_HELPERS_OF_A_RUN = 3

_expected: dict[Any, None] = {}
_helpers: list[subprocess.Popen[bytes]] = []


def cores() -> int:
    config: Any = numba.config
    return config.NUMBA_DEFAULT_NUM_THREADS


def expect(kernels: Iterable[Any]) -> None:
    """Name kernels that go together, slowest first. If one is missing, idle cores build them."""
    _expected.update(dict.fromkeys(kernels))


def provide(variant: Variant) -> Code:
    """Return the variant's code, however long that takes."""
    if not variant.load():
        _announce()
        expected = [each for kernel in _expected for each in kernel.variants]
        if variant in expected:
            if not _helpers:
                _helpers.extend(start_helpers(expected, min(cores() - 1, MAX_HELPERS_OF_A_RUN)))
            while not variant.build() and expected:
                expected.pop().build()  # while another process is at this one
        if not variant.load():
            variant.build(PATIENCE_SECONDS)
        if not variant.load():
            variant.compile()
    assert variant.code is not None
    return variant.code


def build_all(variants: Sequence[Variant], jobs: int) -> Iterator[int]:
    """Yield how many are built, now and then. Helpers do the work, as Numba can swallow Ctrl-C."""
    left, helpers = list(variants), start_helpers(variants, jobs)
    while any(helper.poll() is None for helper in helpers):
        time.sleep(POLL_SECONDS)
        left = [variant for variant in left if not variant.is_built()]
        yield len(variants) - len(left)
    for variant in left:
        variant.build(PATIENCE_SECONDS)


def start_helpers(variants: Sequence[Variant], count: int) -> list[subprocess.Popen[bytes]]:
    """They end with this process. What a helper fails at, this process does when it needs it."""
    names = [variant.name for variant in variants if not variant.is_built()]
    command = [sys.executable, "-P", "-m", f"{__package__}.helper", *names]
    paths = os.pathsep.join(map(str, (store.PACKAGE.parent, *sys.path)))
    environment, silent, helpers = os.environ | {"PYTHONPATH": paths}, subprocess.DEVNULL, []
    for _ in range(min(count, len(names) - 1) if store.writable_folder() else 0):
        try:
            helper = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=silent, stderr=silent, env=environment
            )
        except OSError:
            break
        atexit.register(_stop, helper)
        helpers.append(helper)
    return helpers


def _stop(helper: subprocess.Popen[bytes]) -> None:
    helper.kill()
    helper.communicate()


@functools.cache
def _announce() -> None:
    if store.writable_folder():
        remedy = "This is done once, and `amortize precompile` does it all ahead of time."
    else:
        remedy = "No folder can keep them, so every process waits: set NUMBA_CACHE_DIR to one."
    compiling_notice.warning("amortize is compiling the inner loops that it needs. %s", remedy)
