"""Building all machine code ahead of time."""

from __future__ import annotations

import compileall
import importlib

from tqdm import tqdm

from amortize_cli.base.errors import AmortizeError
from amortize_cli.base.machine_code import store
from amortize_cli.base.machine_code.building import build_all, cores
from amortize_cli.base.machine_code.kernels import Kernel, Routine
from amortize_cli.base.machine_code.variants import Variant

# Each needs some 300 MB, and more would only wait for the slowest kernel.
MAX_DEFAULT_JOBS = 16


def all_variants() -> list[Variant]:
    """Modules without kernels are not imported, as some need extras."""
    found: dict[Kernel | Routine, None] = {}
    for path in sorted(store.PACKAGE.rglob("*.py")):
        if "\nfrom amortize_cli.base.jit import " in path.read_text("utf-8"):
            parts = path.relative_to(store.PACKAGE.parent).with_suffix("").parts
            members = vars(importlib.import_module(".".join(parts))).values()
            found |= {each: None for each in members if isinstance(each, Kernel | Routine)}
    return [variant for each in found for variant in each.variants]


def precompile(jobs: int | None = None, quiet: bool = False) -> tuple[int, int]:
    """Return how many variants of kernels were missing, and how many there are."""
    # Some installers leave out the byte code, and a read-only install can never add it.
    compileall.compile_dir(store.PACKAGE, quiet=2)
    variants = all_variants()
    if missing := [variant for variant in variants if not variant.is_stored()]:
        if store.writable_folder():
            with tqdm(
                total=len(missing), unit=" kernels", leave=False, disable=quiet or None
            ) as bar:
                for done in build_all(missing, jobs or min(cores(), MAX_DEFAULT_JOBS)):
                    bar.update(done - bar.n)
        if not all(variant.is_stored() for variant in missing):
            places = store.writable_folder() or " or ".join(map(str, store.folders()))
            remedy = "set NUMBA_CACHE_DIR to a folder that can be written, with room"
            raise AmortizeError(f"cannot keep the machine code in {places}: {remedy}")
    return len(missing), len(variants)
