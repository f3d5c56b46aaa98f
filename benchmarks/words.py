"""Scores of words: the real ones of a folder, or synthetic stand-ins."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

Labels = tuple[str, ...]  # empty for arcs
SENTENCES, MEAN_WORDS = 1600, {"roles": 21, "arcs": 13}
_BASES = [*(f"ARG{n}" for n in range(6)), *(f"ARGM-{n}" for n in range(20)), "V"]
_ROLES = [*_BASES, *(kind + role for kind in ("C-", "R-") for role in _BASES[:16])]


def load_words(path: Path) -> tuple[list[np.ndarray], Labels]:
    table = pq.read_table(path, columns=["scores"])
    scores = [row.values.flatten().to_numpy().reshape(len(row), -1) for row in table["scores"]]
    return scores, tuple(json.loads((pq.read_schema(path).metadata or {}).get(b"labels", "[]")))


def write_words(path: Path, scores: list[np.ndarray], labels: Labels) -> None:
    table = pa.table({"scores": [list(item.astype(np.float32)) for item in scores]})
    pq.write_table(
        table.replace_schema_metadata({"labels": json.dumps(labels)} if labels else None), path
    )


def synthetic(task: str, rng: np.random.Generator) -> tuple[list[np.ndarray], Labels]:
    """A model that is mostly right: noise, and a lead for a valid answer."""
    labels = ("O", *(part + role for role in _ROLES for part in ("B-", "I-"))) * (task == "roles")
    scores = []
    for length in 1 + rng.gamma(2.5, MEAN_WORDS[task] / 2.5, SENTENCES).astype(int):
        truth = _spans(rng, length) if labels else _heads(rng, length)
        scores.append(item := rng.normal(size=(length, len(labels) or length + 1)))
        item[np.arange(length), truth] += 5
    return scores, labels


def _spans(rng: np.random.Generator, length: int) -> np.ndarray:
    begins = np.append(True, rng.random(length - 1) < 4 / length)
    span = np.minimum(begins.cumsum() - 1, len(_BASES))
    role = rng.permutation(len(_BASES) + 1)[span]
    return np.where((role == 0) | (span == len(_BASES)), 0, 2 * role - begins)


def _heads(rng: np.random.Generator, length: int) -> np.ndarray:
    order, heads = rng.permutation(length), np.zeros(length, int)
    heads[order[1:]] = 1 + order[rng.integers(np.arange(1, length))]
    return heads
