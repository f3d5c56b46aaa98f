"""Finding the corpora, running amortize as a user would, and printing Markdown tables."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

AMORTIZE = (sys.executable, "-m", "amortize_cli")
# Corpus -> the generator, rows and seed of its synthetic stand-in.
STAND_INS = {
    "srl-warm": ("srl", 30_000, 1),
    "srl-test": ("srl", 2000, 2),
    "knapsack": ("knapsack", 2000, 0),
    "relations": ("relations", 4000, 0),
    "drift": ("drift", 200, 0),
    "unrepeated": ("unrepeated", 300, 0),
    "parts": ("parts", 300, 0),
}
ALWAYS_SYNTHETIC = ("unrepeated", "parts")


def find_corpora(folder: Path | None, scratch: Path) -> dict[str, Path]:
    """Return the Parquet corpora in `folder`, or synthetic ones without it."""
    from amortize_cli.synthetic import CORPORA

    paths = sorted(folder.glob("*.parquet")) if folder else []
    corpora = {path.stem: path.absolute() for path in paths if not path.stem.endswith(".scores")}
    if folder and "srl-warm" not in corpora and (folder / "srl-warm.scores.parquet").exists():
        corpora["srl-warm"] = scratch / "srl-warm.parquet"
        scores = folder / "srl-warm.scores.parquet"
        timed(*AMORTIZE, "import", "srl", scores, "--softmax", "-o", corpora["srl-warm"])
    for name in ALWAYS_SYNTHETIC if folder else STAND_INS:
        generator, rows, seed = STAND_INS[name]
        corpora[name] = scratch / f"synthetic-{name}.parquet"
        CORPORA[generator](corpora[name], rows, seed)
    return corpora


def timed(*command: object) -> tuple[float, float]:
    """Run a command, and return its wall seconds and its peak memory in MiB."""
    # A child's peak starts at its parent's, so a small process in between does the measuring.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); "
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    output = subprocess.check_output([sys.executable, "-c", measure, *map(str, command)])
    seconds, peak = map(float, output.split())
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def run(out: Path, *arguments: object) -> dict:
    """Return the report of `amortize run`, with `wall` seconds and `peak` MiB added."""
    wall, peak = timed(*AMORTIZE, "run", "--out", out, "--force", "--quiet", *arguments)
    return json.loads((out / "report.json").read_text()) | {"wall": wall, "peak": peak}


def median_by(key: str, reports: Sequence[dict]) -> dict:
    return sorted(reports, key=lambda report: report[key])[len(reports) // 2]


def figure(value: float | None) -> str:
    if value is None:
        return "no calls"
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    print(f"\n## {title}\n", lines[0], "|---" * len(header) + "|", *lines[1:], sep="\n", flush=True)


def note(text: str) -> None:
    print(time.strftime("%X"), text, file=sys.stderr, flush=True)


def describe_machine(folder: Path | None) -> None:
    print(f"{os.cpu_count()} cores; {'corpora from a folder' if folder else 'synthetic corpora'}")
