"""Print the tables of docs/performance.md: amortize beside its peers, with its answers checked."""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.catalog import Catalog, MissingCorpus
from benchmarks.harness import note
from benchmarks.sections.bounds import bounds
from benchmarks.sections.caches import rerun, warm
from benchmarks.sections.deadlines import deadlines
from benchmarks.sections.explain import explain
from benchmarks.sections.export import export
from benchmarks.sections.first_run import first_run
from benchmarks.sections.growth import growth
from benchmarks.sections.interfaces import interfaces
from benchmarks.sections.leads import leads, peers
from benchmarks.sections.locks import locks
from benchmarks.sections.paper import paper
from benchmarks.sections.process import process
from benchmarks.sections.ranks import ranks
from benchmarks.sections.structures import tours, words
from benchmarks.sections.temperature import temperature

SECTIONS = {
    one.__name__: one
    for one in (
        leads, peers, interfaces, words, tours, ranks, locks, bounds, deadlines, explain, export,
        warm, rerun, process, first_run, growth, paper, temperature,
    )
}  # fmt: skip


def command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="real corpora, to replace their synthetic stand-ins")
    add("--only", nargs="+", choices=SECTIONS, help="the sections to run")
    add("--corpus", nargs="+", metavar="NAME", help="the corpora to use")
    add("--seed", type=int, default=0, help="of the synthetic corpora")
    add("--shuffle", action="store_true", help="reorder the families' variables and rows")
    add("--scale", type=int, default=1, help="multiply the variables of every corpus")
    add("--repeats", type=int, default=3, help="the most runs of ours for one figure")
    add("--peer-seconds", type=float, default=4, help="for each peer and corpus")
    return parser


def main(words: Sequence[str] | None = None) -> None:
    parser = command_line()
    options = parser.parse_args(words)
    if options.folder and not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    if min(options.repeats, options.scale) < 1 or options.seed < 0:
        parser.error("--repeats and --scale must be at least 1, and --seed at least 0")
    with tempfile.TemporaryDirectory() as scratch:
        corpora = Catalog(
            options.folder, Path(scratch), options.seed, options.shuffle, options.scale
        )
        picked = options.corpus or corpora.names
        if unknown := [name for name in picked if name not in corpora.names]:
            parser.error(f"no corpus {unknown[0]}: choose from {', '.join(corpora.names)}")
        print(corpora.describe(), flush=True)
        bench = Bench(corpora, picked, options.repeats, options.peer_seconds)
        for name in options.only or SECTIONS:
            try:
                SECTIONS[name](bench)
            except MissingCorpus as missing:
                # Leaving a section out is a failure only if it was asked for by name.
                tell = sys.exit if options.only else note
                tell(f"the section {name} needs {missing}")


if __name__ == "__main__":
    main()
