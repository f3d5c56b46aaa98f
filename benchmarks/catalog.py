"""Which corpora there are, where each comes from, and which specialist solves it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from amortize_cli import synthetic
from benchmarks import blocks, families, specialists
from benchmarks.harness import AMORTIZE, timed
from benchmarks.peers import Gains, Peer, class_by_class
from benchmarks.reference import Constraints, Instance

# Corpus -> the generator, number of programs and first seed of its synthetic version.
STAND_INS = {
    "srl-warm": ("srl", 30_000, 1),
    "srl-test": ("srl", 2000, 2),
    "knapsack": ("knapsack", 2000, 0),
    "relations": ("relations", 4000, 0),
    "drift": ("drift", 200, 0),
}
RARELY_REPEATED = {"unrepeated": ("unrepeated", 300, 0), "parts": ("parts", 300, 0)}
ALWAYS_SYNTHETIC = (*families.FAMILIES, *RARELY_REPEATED)
WARM_SCORES = "srl-warm.scores.parquet"


class MissingCorpus(Exception):
    """A section cannot run on the corpora that were picked."""


class Catalog:
    """The real corpora in `folder`, or stand-ins without it, and the synthetic ones.

    `catalog[name]` is a Parquet file, which is made in `scratch` when first asked for.
    At a larger `scale` a family grows. In the others, that many programs are joined into one.
    """

    def __init__(
        self,
        folder: Path | None,
        scratch: Path,
        seed: int = 0,
        shuffle: bool = False,
        scale: int = 1,
    ) -> None:
        self.scratch, self.seed, self.shuffle, self.scale = scratch, seed, shuffle, scale
        self.folder = folder
        self.real = _real_corpora(folder) if folder else {}
        self.names = [*(self.real if folder else STAND_INS), *ALWAYS_SYNTHETIC]

    def __getitem__(self, name: str) -> Path:
        if self.scale == 1 or name in families.FAMILIES:
            return self._as_it_is(name)
        path = self.scratch / f"{name}-joined.parquet"
        if not path.exists():
            blocks.write(path, blocks.joined(self._as_it_is(name), self.scale), self.seed)
        return path

    def _as_it_is(self, name: str) -> Path:
        if name in self.real and self.real[name].name != WARM_SCORES:
            return self.real[name]
        path = self.scratch / f"{name}.parquet"
        if not path.exists():
            self._make(name, path)
        return path

    def _make(self, name: str, path: Path) -> None:
        if name in self.real:
            timed(*AMORTIZE, "import", "srl", self.real[name], "--softmax", "-o", path)
        elif name in families.FAMILIES:
            blocks.write(path, self.family(name), self.seed)
        else:
            generator, count, first_seed = (STAND_INS | RARELY_REPEATED)[name]
            synthetic.CORPORA[generator](path, count, first_seed + self.seed)

    def scores(self, name: str) -> Path:
        """The logits that an SRL corpus is imported from."""
        if self.folder:
            if not (path := self.folder / f"{name}.scores.parquet").exists():
                raise MissingCorpus(str(path))
        elif not (path := self.scratch / f"{name}.scores.jsonl").exists():
            _, count, first_seed = STAND_INS[name]
            synthetic.write_srl_scores(path, count, first_seed + self.seed)
        return path

    def family(self, name: str) -> list[blocks.Block]:
        return self.arranged(families.generate(name, self.seed, self.scale))

    def arranged(self, family: Sequence[blocks.Block]) -> list[blocks.Block]:
        rng = np.random.default_rng(self.seed)
        return [block.shuffled(rng) if self.shuffle else block for block in family]

    def specialist(self, name: str) -> Peer | None:
        if name == "knapsack" and self.scale == 1:
            return _knapsack_specialist
        if name in families.FAMILIES:
            return family_specialist(families.generate(name, self.seed, self.scale), self.seed)
        return None

    def label(self, name: str) -> str:
        """The name in a table, where a stand-in must not pass for the real corpus."""
        return f"{name} (synthetic)" if name in STAND_INS and name not in self.real else name

    def describe(self) -> str:
        real = ", ".join(self.real) or "none"
        order = ", with the families' variables and rows shuffled" if self.shuffle else ""
        size = f" All have {self.scale} times their variables." if self.scale > 1 else ""
        return (
            f"{os.cpu_count()} cores. Corpora from a folder: {real}. "
            f"The rest are synthetic, from seed {self.seed}{order}.{size}"
        )


def _real_corpora(folder: Path) -> dict[str, Path]:
    found = {
        path.stem: path.absolute()
        for path in sorted(folder.glob("*.parquet"))
        if not path.stem.endswith(".scores") and path.stem not in ALWAYS_SYNTHETIC
    }
    if (folder / WARM_SCORES).exists():
        found.setdefault("srl-warm", folder / WARM_SCORES)
    return found


def family_specialist(family: Sequence[blocks.Block], seed: int) -> Peer | None:
    """Solves the blocks as they were generated, and so never sees the corpus's order."""
    jobs = [(block.specialist, block.objectives) for block in family if block.specialist]
    if len(jobs) < len(family):
        return None
    rows = np.argsort(blocks.stream_order(family, seed)).tolist()
    sign = -1 if family[0].sense == "min" else 1

    def peer(_: Sequence[Instance]) -> Iterator[Gains]:
        values = np.concatenate([solve(objectives) for solve, objectives in jobs])
        yield dict(zip(rows, (sign * values).tolist(), strict=True))

    return peer


def _knapsack_specialist(instances: Sequence[Instance]) -> Iterator[Gains]:
    def maxima(c: np.ndarray, k: Constraints) -> np.ndarray:
        (weights,), (capacity,) = k.matrix.toarray().astype(int), k.upper
        return specialists.knapsack_table(c, weights, int(capacity))

    yield class_by_class(maxima, instances)
