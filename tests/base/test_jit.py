"""Stored machine code follows the source, shown on a copy of `base` with one small kernel."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.corpora import ROOT

LOOP = """
from amortize_cli.base.jit import kernel
from amortize_cli.toy.helper import scaled

@kernel
def loop(x):
    return scaled(x)
"""
HELPER = """
from amortize_cli.base.jit import inlined
{}

@inlined
def scaled(x):
    return {} * x
"""
REPORT = "from amortize_cli.toy.loop import loop; print(loop(1), len(loop.stats.cache_hits))"
IMPORTS = {
    "a name": ("from amortize_cli.toy.constants import FACTOR", "FACTOR"),
    "a module": ("from amortize_cli.toy import constants", "constants.FACTOR"),
}


@pytest.fixture
def run(tmp_path):
    """Write some modules, and return what the kernel gives and whether it came from the disk."""
    package = tmp_path / "amortize_cli"
    base = ROOT / "amortize_cli" / "base"
    shutil.copytree(base, package / "base", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "toy").mkdir(), (package / "__init__.py").touch()
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path)}

    def write_and_run(**modules):
        for name, source in modules.items():
            (package / "toy" / f"{name}.py").write_text(source)
        command = [sys.executable, "-B", "-c", REPORT]
        result, hits = subprocess.check_output(command, cwd=tmp_path, env=environment).split()
        return int(result), bool(int(hits))

    return write_and_run


def test_it_is_kept_until_a_module_that_the_kernel_imports_changes(run):
    assert run(loop=LOOP, helper=HELPER.format("", 2), unrelated="A = 1") == (2, False)
    assert run(unrelated="A = 2") == (2, True)
    assert run(helper=HELPER.format("", 3)) == (3, False)


@pytest.mark.parametrize("form", IMPORTS)
def test_it_follows_what_that_module_imports_in_turn(run, form):
    assert run(loop=LOOP, helper=HELPER.format(*IMPORTS[form]), constants="FACTOR = 2") == (
        2,
        False,
    )
    assert run(constants="FACTOR = 3") == (3, False)
