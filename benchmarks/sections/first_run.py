"""The README's first command without any machine code, beside the first release."""

from __future__ import annotations

import compileall
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.catalog import MissingCorpus
from benchmarks.harness import AMORTIZE, figure, print_table

RUNS = 5
ROOT = Path(__file__).parents[2]
RELEASE = "4866064"
FIRST_COMMAND = "run", "--quiet", ROOT / "data_samples" / "synthetic-srl.parquet"


def seconds_when_fresh(package: Path, *arguments: object) -> float:
    """Time a copy of the package as pip leaves it: with byte code, and no machine code."""
    with tempfile.TemporaryDirectory() as folder:
        ignored = shutil.ignore_patterns("__pycache__")
        copy = shutil.copytree(package, Path(folder, package.name), ignore=ignored)
        compileall.compile_dir(copy, quiet=1)
        environment = os.environ | {"HOME": folder, "NUMBA_CACHE_DIR": f"{folder}/code"}
        command, start = [*AMORTIZE, *map(str, arguments)], time.perf_counter()
        subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


def first_run(bench: Bench) -> None:
    archive, released = bench.corpora.scratch / "release.zip", bench.corpora.scratch / "release"
    if subprocess.run(["git", "archive", "-o", archive, RELEASE], cwd=ROOT).returncode:
        raise MissingCorpus(f"the commit {RELEASE}")
    shutil.unpack_archive(archive, released)
    packages = ROOT / "amortize_cli", released / "amortize_cli"
    times = [[seconds_when_fresh(own, *FIRST_COMMAND) for own in packages] for _ in range(RUNS)]
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    everything = seconds_when_fresh(packages[0], "precompile", "--quiet")
    header = ["The first command", "In 0.1.0", "Ratio", "`amortize precompile`"]
    row = map(figure, (ours, theirs, ours / theirs, everything))
    print_table("Without machine code, seconds", header, [list(row)])
