"""Write the corpora that are not SRL: knapsack, relations and drift.

    python other_corpora.py SOURCES OUT_DIR [SEED]

SOURCES holds the checkouts predopt-benchmarks, Data-miplib3 and TablERT-CNN: see README.md.
SEED changes only the simulated costs of drift.
"""

from __future__ import annotations

import gzip
import itertools
import json
import sys
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from ortools.linear_solver.python import model_builder
from scipy import sparse

TYPES = ["Peop", "Org", "Loc", "Other"]
RELATIONS = {
    "Live_In": ("Peop", "Loc"),
    "OrgBased_In": ("Org", "Loc"),
    "Located_In": ("Loc", "Loc"),
    "Work_For": ("Peop", "Org"),
    "Kill": ("Peop", "Peop"),
}
LINKS = [*RELATIONS, "none"]
BUCKETS = 2**18


def constraint_columns(matrix, lower, upper) -> dict[str, np.ndarray]:
    matrix = sparse.csr_array(matrix)
    return {
        "a_indptr": matrix.indptr.astype(np.int32),
        "a_indices": matrix.indices.astype(np.int32),
        "a_data": matrix.data.astype(float),
        "lower": np.asarray(lower, float),
        "upper": np.asarray(upper, float),
    }


def knapsack(sources: Path) -> Iterator[dict]:
    """789 days of energy prices under three capacities, in date order."""
    with np.load(sources / "predopt-benchmarks/Knapsack/Trainer/Data.npz") as arrays:
        weights = arrays["weights"]
        values = np.concatenate([arrays["y_train"], arrays["y_test"]]).reshape(-1, len(weights))
    for (day, objective), capacity in itertools.product(enumerate(values), (60, 120, 180)):
        yield {
            "id": f"day{day}-cap{capacity}",
            "class_key": f"cap{capacity}",
            "objective": objective,
            **constraint_columns(weights[None], [-np.inf], [capacity]),
        }


def drift(sources: Path, seed: int, steps: int = 250) -> Iterator[dict]:
    """Four MIPLIB 3 models whose costs wander about 10% around the published ones."""
    rng = np.random.default_rng(seed)
    for name in ("p0033", "lseu", "p0201", "stein27"):
        model = model_builder.Model()
        text = gzip.decompress((sources / "Data-miplib3" / f"{name}.gz").read_bytes()).decode()
        if not model.import_from_mps_string(text):
            raise ValueError(f"{name}.gz is not an MPS model")
        proto = model.export_to_proto()
        matrix = np.zeros((len(proto.constraint), len(proto.variable)))
        for row, constraint in zip(matrix, proto.constraint, strict=True):
            row[list(constraint.var_index)] = constraint.coefficient
        columns = constraint_columns(
            matrix,
            [c.lower_bound for c in proto.constraint],
            [c.upper_bound for c in proto.constraint],
        )
        costs = np.array([v.objective_coefficient for v in proto.variable])
        noise = rng.normal(0, 0.1, len(costs))
        for step in range(steps):
            noise = 0.99 * noise + rng.normal(0, 0.1 * np.sqrt(1 - 0.99**2), len(costs))
            yield {
                "id": f"{name}-{step}",
                "class_key": name,
                "sense": "min",
                "objective": costs * np.exp(noise),
                **columns,
            }


@cache
def entity_relation_constraints(n: int) -> dict[str, np.ndarray]:
    """Roth and Yih (2004): one label each, and a relation fixes the types of its two ends."""
    pairs = list(itertools.permutations(range(n), 2))
    width = n * len(TYPES) + len(pairs) * len(LINKS)
    rows = [({i * len(TYPES) + t: 1 for t in range(len(TYPES))}, 1, 1) for i in range(n)]
    for p, pair in enumerate(pairs):
        first = n * len(TYPES) + p * len(LINKS)
        rows.append(({first + r: 1 for r in range(len(LINKS))}, 1, 1))
        for r, ends in enumerate(RELATIONS.values()):
            for entity, kind in zip(pair, ends, strict=True):
                rows.append(
                    ({first + r: 1, entity * len(TYPES) + TYPES.index(kind): -1}, -np.inf, 0)
                )
    matrix = sparse.lil_array((len(rows), width))
    for i, (row, _, _) in enumerate(rows):
        matrix[i, list(row)] = list(row.values())
    return constraint_columns(matrix, [r[1] for r in rows], [r[2] for r in rows])


def decisions(sentence: dict) -> list[tuple[np.ndarray, int, int]]:
    """List (features, number of labels, gold label) for each entity, then each ordered pair."""
    words = [w.lower() for w in sentence["tokens"]]
    tags = sentence["tags"]
    starts = [i for i, tag in enumerate(tags) if tag[0] in "BU"]
    spans = list(zip(starts, (i + 1 for i, tag in enumerate(tags) if tag[0] in "LU"), strict=True))
    links = {(r["head"], r["tail"]): r["type"] for r in sentence["relations"]}

    def hashed(features: list[str]) -> np.ndarray:
        return np.unique([zlib.crc32(f.encode()) % BUCKETS for f in features])

    def mention(start: int, end: int) -> list[str]:
        inside = [f"w={w}" for w in words[start:end]]
        around = [f"<{words[start - 1 : start]}", f">{words[end : end + 1]}"]
        return [*inside, *around, f"n={end - start}", f"s={words[end - 1][-3:]}"]

    found = [(hashed(mention(*s)), len(TYPES), TYPES.index(tags[s[0]][2:])) for s in spans]
    for i, j in itertools.permutations(range(len(spans)), 2):
        between = words[spans[min(i, j)][1] : spans[max(i, j)][0]]
        features = [f"d{j - i}", f"g{i < j}{min(len(between), 9)}"]
        features += [f"b{i < j}{w}" for w in between[:12]]
        features += [f"h{f}" for f in mention(*spans[i])] + [f"t{f}" for f in mention(*spans[j])]
        found.append((hashed(features), len(LINKS), LINKS.index(links.get((i, j), "none"))))
    return found


def entity_relation(sources: Path, epochs: int = 12) -> Iterator[dict]:
    """Every CoNLL04 training sentence, scored afresh after each epoch of logistic regression."""
    sentences = json.loads(
        (sources / "TablERT-CNN/data/datasets/conll04/conll04_train.json").read_text()
    )
    parts = [decisions(sentence) for sentence in sentences]
    weights = np.zeros((BUCKETS, len(LINKS)))
    for epoch in range(epochs):
        for features, labels, gold in itertools.chain.from_iterable(parts):
            gradient = np.exp(weights[features, :labels].sum(axis=0))
            gradient /= gradient.sum()
            gradient[gold] -= 1
            weights[features, :labels] -= 0.02 / (1 + epoch) * gradient
        for sentence, part in zip(sentences, parts, strict=True):
            n = sum(labels == len(TYPES) for _, labels, _ in part)
            firsts = np.cumsum([0, *(labels for _, labels, _ in part)])[:-1]
            yield {
                "id": f"epoch{epoch}-{sentence['orig_id']}",
                "class_key": f"entities/{n}",
                "objective": np.concatenate([weights[f, :k].sum(axis=0) for f, k, _ in part]),
                **entity_relation_constraints(n),
                "gold": (firsts + [gold for _, _, gold in part]).astype(np.int32),
                "unscored": (firsts[n:] + LINKS.index("none")).astype(np.int32),
            }


def main(sources_dir: str, out: str, seed: str = "0") -> None:
    sources = Path(sources_dir)
    Path(out).mkdir(parents=True, exist_ok=True)
    corpora = {
        "knapsack": knapsack(sources),
        "drift": drift(sources, int(seed)),
        "relations": entity_relation(sources),
    }
    for name, rows in corpora.items():
        table = pa.Table.from_pylist(list(rows))
        pq.write_table(
            table, Path(out) / f"{name}.parquet", compression="zstd", row_group_size=1024
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
