"""The scores of words that the sections use, as padded batches and as a corpus."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from amortize_cli.structures import Tags, Tree
from benchmarks import harness
from benchmarks.catalog import Catalog
from benchmarks.words import Labels, load_words, synthetic, write_words

BATCH = 32


def scores_of(
    corpora: Catalog, task: str, rng: np.random.Generator
) -> tuple[str, list[np.ndarray], Labels]:
    """Return the name, scores and labels of "roles" or "arcs", real or else synthetic."""
    real = corpora.folder and corpora.folder / f"ewt-{task}.scores.parquet"
    if real and real.exists():
        name, (scores, labels) = f"ewt-{task}", load_words(real)
    else:
        name, (scores, labels) = f"{task} (synthetic)", synthetic(task, rng)
    return name, [item.astype(np.float32) for item in scores], labels


def structure_of(labels: Labels) -> Tags | Tree:
    return Tags(labels, "srl") if labels else Tree()


def padded_batches(scores: list[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for first in range(0, len(scores), BATCH):
        items = scores[first : first + BATCH]
        batch = np.zeros((len(items), *np.max([item.shape for item in items], 0)), np.float32)
        for row, item in zip(batch, items, strict=True):
            row[: item.shape[0], : item.shape[1]] = item
        yield batch, np.array([len(item) for item in items])


def imported(corpora: Catalog, scores: list[np.ndarray], labels: Labels) -> Path:
    source, corpus = corpora.scratch / "s.parquet", corpora.scratch / "c.parquet"
    write_words(source, scores, labels)
    kind = ("tags", "--rules", "srl") if labels else ("arcs",)
    harness.timed(*harness.AMORTIZE, "import", *kind, source, "-o", corpus, "--force")
    return corpus
