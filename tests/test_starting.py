"""The whole product after `precompile`, and where nothing but its output can be written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer
from amortize_cli.base.machine_code.precompile import all_variants, precompile
from amortize_cli.base.machine_code.store import folders
from amortize_cli.methods.simplex import model
from amortize_cli.methods.table import METHODS
from tests.corpora import ROOT
from tests.workbench import table

SAMPLE = ROOT / "data_samples" / "synthetic-srl.parquet"
EVERY_SCHEME = """
import sys
import numpy as np
from numba.core import event
from amortize_cli import Amortizer
from amortize_cli.base.settings import SCHEME_NAMES
from amortize_cli.cli import main
from amortize_cli.structures import Tags, Tree

scores = np.random.default_rng(0).normal(size=(3, 4, 5))
with event.install_recorder("numba:compile") as recorder:
    for scheme in set(SCHEME_NAMES) - {"net"}:
        main(["run", sys.argv[1], "--scheme", scheme, "--out", scheme], standalone_mode=False)
    for structure in Tree(), Tags(["O", "B-ARG0", "I-ARG0", "B-ARG1", "B-V"], rules="srl"):
        for kind in np.float32, np.float64:
            Amortizer().decode(scores.astype(kind), structure)
            Amortizer().decode(scores.astype(kind), structure, k=2)
assert not recorder.buffer, recorder.buffer[0][1].data
"""
WITHOUT_A_HOME = """
import pwd
pwd.getpwuid = {}.__getitem__  # as for a user without an account
from amortize_cli.base.machine_code.store import writable_folder
from amortize_cli.cli import main
assert writable_folder() is None
main()
"""


@pytest.fixture(scope="module")
def precompiled():
    precompile(quiet=True)


def test_after_precompile_no_scheme_compiles_anything(precompiled, amortize, tmp_path):
    assert "compiled already" in amortize("precompile").stdout
    pq.write_table(pq.read_table(SAMPLE).slice(0, 150), "corpus.parquet")
    command = [sys.executable, "-c", EVERY_SCHEME, "corpus.parquet"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "thm3" / "solutions.parquet").exists()


def test_it_solves_from_a_read_only_install_without_a_home(precompiled, tmp_path):
    ignored, install = shutil.ignore_patterns("__pycache__"), tmp_path / "install"
    package = shutil.copytree(ROOT / "amortize_cli", install / "amortize_cli", ignore=ignored)
    (kept := package / "__pycache__" / "amortize").mkdir(parents=True)
    for variant in all_variants():
        paths = (folder / variant.file_name for folder in folders())
        shutil.copy(next(filter(Path.exists, paths)), kept)
    subprocess.run(["chmod", "-R", "a-w", install], check=True)
    # Root may write anything until it gives up that right.
    humbly = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    command = [*humbly, sys.executable, "-c", WITHOUT_A_HOME, "run", SAMPLE]
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(install)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    subprocess.run(["chmod", "-R", "u+w", install], check=True)
    assert (done.returncode, done.stderr) == (0, "") and "2,000 optimal" in done.stdout


def test_answers_do_not_depend_on_whether_the_tree_was_compiled(monkeypatch):
    """Whole scores make ties, which any difference in the search would break otherwise."""
    rng = np.random.default_rng(0)
    weights = rng.integers(1, 30, (3, 40))
    rows, objectives = (
        LinearConstraint(weights, ub=weights.sum(1) // 3),
        rng.integers(1, 4, (30, 40)),
    )
    with table({"simplex": METHODS["simplex"]}):
        model.search_tree.load()
        at_once = Amortizer().solve_many(objectives, rows)
        monkeypatch.setattr(model.search_tree, "load_if_built", lambda: False)
        after_a_try = Amortizer().solve_many(objectives, rows)
        assert set(at_once.sources) == {"simplex"}
    assert set(at_once.statuses) == {"optimal"}
    assert np.array_equal(at_once.x, after_a_try.x)
