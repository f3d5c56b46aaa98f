"""Rebuild Table 3 and Figures 2 to 5 of Srikumar, Kundu and Roth (2012)."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import AMORTIZE, note

ROOT = Path(__file__).parents[1]
RESULTS = ("table3.md", "table3.tex", "figures.html")


class Source(NamedTuple):
    name: str  # in a folder of corpora: NAME.parquet, or else NAME.scores.parquet
    sample: str  # its stand-in in data_samples/
    importer: tuple[str, ...]


TEST = Source("srl-test", "synthetic-srl.parquet", ("srl", "--softmax"))
WARM = Source("srl-warm", "synthetic-srl-scores.jsonl", ("srl", "--softmax"))
TAGS = Source("ewt-pos", "synthetic-tag-scores.jsonl", ("tags",))
TREES = Source("ewt-arcs", "synthetic-arc-scores.jsonl", ("arcs",))


def amortize(*words: object) -> None:
    note(" ".join(map(str, ("amortize", *words))))
    if status := subprocess.run([*AMORTIZE, *map(str, words)], stdout=sys.stderr).returncode:
        sys.exit(status)


def locate(source: Source, folder: Path | None) -> Path:
    if folder is None:
        return ROOT / "data_samples" / source.sample
    names = f"{source.name}.parquet", f"{source.name}.scores.parquet"
    if found := [folder / name for name in names if (folder / name).is_file()]:
        return found[0]
    sys.exit(f"{folder} has no {' or '.join(names)}: see benchmarks/corpora/README.md")


def as_corpus(source: Source, path: Path, out: Path) -> Path:
    if not path.stem.endswith("scores"):
        return path
    corpus = out / "corpora" / f"{path.stem.removesuffix('.scores')}.parquet"
    amortize("import", *source.importer, path, "-o", corpus)
    return corpus


def rebuild(paths: dict[Source, Path], out: Path) -> None:
    corpora = {source: as_corpus(source, path, out) for source, path in paths.items()}
    runs = [out / name for name in ("table3", "figure5", "tags", "trees", "roles")]
    with tempfile.TemporaryDirectory() as cache:
        amortize("cache", "warm", corpora[WARM], "--cache", cache)
        for run in runs[:2]:
            config = ROOT / "configs" / f"compare-{run.name}.toml"
            amortize("compare", corpora[TEST], "--config", config, "--cache", cache, "--out", run)
    for source, run in zip((TAGS, TREES, WARM), runs[2:], strict=True):
        amortize("run", corpora[source], "--no-cache", "--out", run)
    for name in RESULTS:
        amortize("report", *(runs if name.endswith(".html") else runs[:1]), "-o", out / name)


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.paper", description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, help="real corpora, in place of the samples"
    )
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    options = parser.parse_args(words)
    if options.out.exists():
        parser.error(f"{options.out} exists: name a new folder")
    rebuild({one: locate(one, options.folder) for one in (TEST, WARM, TAGS, TREES)}, options.out)
    print((options.out / RESULTS[0]).read_text(encoding="utf-8"))
    if not options.folder:
        print("These are the synthetic samples, which say nothing about real data.")
    print(f"Wrote {', '.join(RESULTS)} to {options.out}")


if __name__ == "__main__":
    main()
