"""Running amortize as a user would, and printing Markdown tables."""

from __future__ import annotations

import contextlib
import io
import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from amortize_cli.cli import main

AMORTIZE = (sys.executable, "-m", "amortize_cli")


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


def run_here(out: Path, *arguments: object) -> dict:
    """The same in this process, for many short runs that starting up would outlast."""
    with contextlib.redirect_stdout(io.StringIO()):
        words = "run", "--out", out, "--force", "--quiet", *arguments
        if status := main([*map(str, words)], "amortize", standalone_mode=False):
            sys.exit(status)
    return json.loads((out / "report.json").read_text())


def median_by(key: str, reports: Sequence[dict]) -> dict:
    return sorted(reports, key=lambda report: report[key])[len(reports) // 2]


def figure(value: float | None) -> str:
    if value is None:
        return "no calls"
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def microseconds(report: dict) -> float:
    """The inference time of a run, for each program."""
    return 1e6 * report["inference_seconds"] / report["instances"]


def answered_by(sources: Mapping[str, int]) -> str:
    total = sum(sources.values())
    return ", ".join(f"{name} {n / total:.1%}" for name, n in Counter(sources).most_common())


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    print(f"\n## {title}\n", lines[0], "|---" * len(header) + "|", *lines[1:], sep="\n", flush=True)


def note(text: str) -> None:
    print(time.strftime("%X"), text, file=sys.stderr, flush=True)
