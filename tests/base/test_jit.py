"""Machine code and its store, shown on a copy of `base` with small kernels."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.corpora import ROOT

LOOP = """
from amortize_cli.base.jit import kernel
from amortize_cli.toy.helper import scaled

@kernel
def loop(x: int) -> int:
    return scaled(x)
"""
HELPER = """
from amortize_cli.base.jit import inlined
{}

@inlined
def scaled(x):
    return {} * x
"""
SUMS = """
from amortize_cli.base.arrays import AnyFloats, Floats
from amortize_cli.base.jit import kernel, routine

@kernel
def total(values: AnyFloats, start: float) -> float:
    for value in values:
        start += value
    return start

@routine
def first_and_count(values: Floats) -> tuple[float, int]:
    return values[0], len(values)

@kernel
def ask(values: Floats) -> tuple[float, int]:
    return first_and_count(values)
"""
COUNTING = """
import numpy as np
from numba.core import event

with event.install_recorder("numba:compile") as recorder:
    {}
compiled = [each.data["dispatcher"].py_func for _, each in recorder.buffer if each.is_end]
print(sum(function.__module__.startswith("amortize_cli") for function in compiled))
"""
CALL_LOOP = "from amortize_cli.toy.loop import loop; print(loop(1))"
IMPORTS = {
    "a name": ("from amortize_cli.toy.constants import FACTOR", "FACTOR"),
    "a module": ("from amortize_cli.toy import constants", "constants.FACTOR"),
}
NOTICE = "amortize is compiling"


class Toy:
    def __init__(self, folder):
        self.folder, self.package = folder, folder / "amortize_cli"
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / "amortize_cli" / "base", self.package / "base", ignore=ignored)
        (self.package / "toy").mkdir(), (self.package / "__init__.py").touch()
        self.environment = os.environ | {"PYTHONPATH": str(folder), "HOME": str(folder / "home")}
        self.environment.pop("NUMBA_CACHE_DIR", None)
        self.write(loop=LOOP, helper=HELPER.format("", 2), sums=SUMS)

    def write(self, **modules):
        for name, source in modules.items():
            (self.package / "toy" / f"{name}.py").write_text(source)

    def start(self, line=CALL_LOOP):
        command = [sys.executable, "-B", "-c", COUNTING.format(line)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, **streams)

    def finish(self, process):
        """Return what it printed, and how many of our functions it compiled."""
        output, self.errors = process.communicate()
        assert process.returncode == 0, self.errors
        *printed, compiled = output.splitlines()
        return "\n".join(printed), int(compiled)

    def run(self, line=CALL_LOOP):
        return self.finish(self.start(line))

    def stored(self):
        return [path for path in self.folder.rglob("amortize/toy.*") if path.is_file()]

    def block(self, *folders):
        """A file in its place stops root too from making a folder."""
        for folder in folders:
            Path(self.folder, folder).touch()


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path)


def test_it_is_kept_until_a_module_that_the_kernel_imports_changes(toy):
    assert toy.run() == ("2", 1) and toy.errors.count(NOTICE) == 1
    toy.write(unrelated="A = 2")
    assert toy.run() == ("2", 0) and toy.errors == ""
    toy.write(helper=HELPER.format("", 3))
    assert toy.run() == ("3", 1)


@pytest.mark.parametrize("form", IMPORTS)
def test_it_follows_what_that_module_imports_in_turn(toy, form):
    toy.write(helper=HELPER.format(*IMPORTS[form]), constants="FACTOR = 2")
    assert toy.run() == ("2", 1)
    toy.write(constants="FACTOR = 3")
    assert toy.run() == ("3", 1)


DAMAGE = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "one bit flipped": lambda content: content[:999] + bytes([content[999] ^ 1]) + content[1000:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_and_mended(toy, damage):
    toy.run()
    (path,) = toy.stored()
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert toy.run() == ("2", 1)
    assert toy.run() == ("2", 0)


def test_four_first_runs_at_once_compile_a_kernel_once(toy):
    results = [toy.finish(process) for process in [toy.start() for _ in range(4)]]
    assert sorted(results) == [("2", 0), ("2", 0), ("2", 0), ("2", 1)]


def test_an_install_that_cannot_be_written_uses_the_home_and_then_memory(toy):
    toy.block("amortize_cli/__pycache__")
    assert [toy.run(), toy.run()] == [("2", 1), ("2", 0)]
    assert [path.parent for path in toy.stored()] == [toy.folder / "home/.cache/amortize"]
    shutil.rmtree(toy.folder / "home")
    toy.block("home")
    assert [toy.run(), toy.run()] == [("2", 1), ("2", 1)] and "NUMBA_CACHE_DIR" in toy.errors


def test_a_named_folder_is_written_and_the_install_is_still_read(toy):
    toy.run()
    toy.environment["NUMBA_CACHE_DIR"] = str(toy.folder / "named")
    assert toy.run() == ("2", 0)
    toy.write(helper=HELPER.format("", 3))
    assert toy.run() == ("3", 1) and len(list(toy.folder.glob("named/amortize/toy.*"))) == 1


def test_code_without_bounds_checks_does_not_stand_in_for_code_with_them(toy):
    toy.environment["NUMBA_BOUNDSCHECK"] = "0"
    toy.run()
    toy.environment["NUMBA_BOUNDSCHECK"] = "1"
    assert toy.run() == ("2", 1)


def test_one_variant_serves_read_only_arrays_and_narrower_numbers(toy):
    line = "from amortize_cli.toy.sums import total; a = np.arange(4.0); b = np.frombuffer(a.data"
    line += ".tobytes()); print(total(a, 0.5), total(b, 1), total(b, np.float32(2)), total(a, 0.5))"
    assert toy.run(line) == ("6.5 7.0 8.0 6.5", 1)


def test_an_array_with_gaps_is_never_taken_for_a_contiguous_one(toy):
    line = "from amortize_cli.toy.sums import total; a = np.arange(4.0); "
    assert toy.run(line + "print(total(a, 0.0), total(a[::2], 0.0))") == ("6.0 2.0", 2)
    assert "total is not declared for" in toy.errors


def test_a_routine_is_compiled_apart_and_must_be_loaded(toy):
    imports = "from amortize_cli.toy.sums import *; "
    assert (
        "first_and_count is not loaded" in toy.start(imports + "ask(np.ones(3))").communicate()[1]
    )
    line = imports + "first_and_count.load(); print(ask(np.arange(2.0, 5.0)))"
    assert [toy.run(line), toy.run(line)] == [("(2.0, 3)", 1), ("(2.0, 3)", 0)]


def test_precompile_builds_every_variant_with_helpers_and_refuses_to_in_vain(toy):
    line = "from amortize_cli.base.machine_code.precompile import *; print(precompile(jobs=3))"
    toy.block("amortize_cli/__pycache__", "home")
    assert "set NUMBA_CACHE_DIR" in toy.start(line).communicate()[1]
    (toy.package / "__pycache__").unlink()
    assert toy.run(line)[0] == "(5, 5)" and len(toy.stored()) == 5
    assert toy.run(line) == ("(0, 5)", 0)
    single = "from amortize_cli.toy.sums import total; print(total(np.ones(3, np.float32), 0.0))"
    assert toy.run(single) == ("3.0", 0)


def test_a_source_that_changes_under_a_process_leaves_no_stale_code(toy):
    edit = f"open('amortize_cli/toy/helper.py', 'w').write({HELPER.format('', 3)!r})"
    assert toy.run(f"from amortize_cli.toy.loop import loop; {edit}; print(loop(1))") == ("2", 1)
    assert toy.run() == ("3", 1)


def test_a_helper_starts_whatever_the_path_holds_and_ends_with_a_killed_parent(toy, wait_until):
    toy.write(endless=LOOP + "\nimport sys, time\nif 'helper' in sys.argv[0]: time.sleep(3600)")
    line = (
        "import os, pathlib, sys; sys.path.append(pathlib.Path()); "
        "from amortize_cli.toy.endless import loop; "
        "from amortize_cli.base.machine_code.building import start_helpers; "
        "(helper,) = start_helpers(loop.variants * 2, 1); "
        "print(helper.pid, flush=True); os._exit(0)"
    )
    helper = psutil.Process(int(toy.start(line).stdout.readline()))
    with suppress(psutil.NoSuchProcess):
        wait_until(lambda: helper.status() == psutil.STATUS_ZOMBIE)
    assert not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE
