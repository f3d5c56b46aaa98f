"""Seeded generators of synthetic corpora, for examples, tests and benchmarks.

Each function in `CORPORA` takes a path, a number of programs and a seed, and replaces the file.
`python -m amortize_cli.synthetic FOLDER` writes the sample files of the repository.
"""

from __future__ import annotations

import itertools
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint

from amortize_cli.base.files import published
from amortize_cli.formats.corpus_writer import write_corpus
from amortize_cli.formats.srl.importer import import_srl
from amortize_cli.formats.srl.scores import ScoresTable

_PHRASES = {
    "A0": ("the bank", "a small firm", "our neighbours", "the city council"),
    "A1": ("the old shares", "some wheat", "a new plan", "the last ticket"),
    "A2": ("to the museum", "for a friend", "to its members"),
    "A3": ("at half price", "for ten coins"),
    "AM-LOC": ("in the harbour", "at the market"),
    "AM-MNR": ("with great care", "very quickly"),
    "AM-MOD": ("will", "might"),
    "AM-TMP": ("last week", "on market day", "before noon"),
    "C-A1": ("of real value", "from the north"),
    "R-A0": ("that", "which"),
    "R-A1": ("that", "which"),
}
_LABELS = (*_PHRASES, "O")
TAG_LABELS = ("O", "B-V", "B-A0", "I-A0", "B-A1", "I-A1", "B-A2", "I-A2", "B-R-A0")
# The labels that the simulated model confuses each one with.
_RIVALS = {"A0": ("A1",), "A1": ("A0", "A2"), "A2": ("A1", "A3"), "O": ("A1", "A2", "AM-LOC")}
_OTHER_RIVALS = ("O", "A2", "AM-TMP")
# Both are listed from common to rare, and drawn by Zipf's law.
_VERBS = ("sell", "give", "buy", "offer", "send", "show", "lend", "bring", "leave", "promise")
_FRAMES = (
    "A0 V A1",
    "A1 V",
    "A0 V A1 AM-TMP",
    "A0 V A1 A2",
    "A0 AM-MOD V A1",
    "A0 R-A0 V A1",
    "A1 V A2",
    "A0 V A1 AM-LOC",
    "AM-TMP A0 V A1",
    "A0 V A1 AM-MNR",
    "A1 R-A1 A0 V",
    "A0 AM-MOD V A1 A2 AM-TMP",
    "A0 V A1 AM-TMP C-A1",
    "A0 V A1 A3 AM-LOC AM-TMP",
)


def srl_scores(count: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """Yield rows of a scores table, with gold, as a model that is mostly right would write them.

    As in real text, a few argument patterns make up most of the rows. The best label of each
    candidate alone breaks a constraint in about one row in ten.
    """
    rng = np.random.default_rng(seed)
    # One simulated model for every seed, so that one corpus can warm the cache for another.
    background = np.random.default_rng(2012).uniform(-3, -1, (len(_LABELS), len(_LABELS)))
    for row in range(count):
        frame = _FRAMES[_zipf(rng, len(_FRAMES))].split()
        verb = _zipf(rng, len(_VERBS))
        words: list[str] = []
        truth: dict[tuple[int, int], str] = {}
        for role in frame:
            phrase = [_VERBS[verb]] if role == "V" else str(rng.choice(_PHRASES[role])).split()
            if role != "V":
                truth[len(words), len(words) + len(phrase)] = role
            else:
                position = len(words)
            words += phrase
        # The parser misses some arguments, and proposes parts of others.
        spans = [span for span in truth if rng.random() > 0.04] or list(truth)
        spans += [(a + 1, b) for a, b in truth if b - a > 1 and rng.random() < 0.06]
        roles = 4 if "A3" in frame or verb % 2 == 0 else 3
        yield {
            "id": f"synthetic-{row}",
            "words": words,
            "predicate": _VERBS[verb],
            "position": position,
            "core_roles": _LABELS[:roles],
            "candidates": [
                {"start": a, "end": b, "scores": _logits(rng, truth.get((a, b), "O"), background)}
                for a, b in sorted(spans)
            ],
            "gold": [{"start": a, "end": b, "label": role} for (a, b), role in truth.items()],
        }


def _zipf(rng: np.random.Generator, count: int) -> int:
    weights = 1 / np.arange(1, count + 1) ** 1.2
    return int(rng.choice(count, p=weights / weights.sum()))


def _logits(rng: np.random.Generator, label: str, background: np.ndarray) -> dict[str, float]:
    rival = rng.choice([other for other in _RIVALS.get(label, _OTHER_RIVALS) if other != label])
    logits = background[_LABELS.index(label)].copy()
    logits[_LABELS.index(rival)] = 1
    logits[_LABELS.index(label)] = 1.05 + round(rng.normal(3.2, 2.1), 1)
    return dict(zip(_LABELS, logits.round(2).tolist(), strict=True))


def write_srl_scores(path: Path, count: int, seed: int = 0) -> None:
    """Write `srl_scores` as JSON Lines."""
    _write_lines(path, srl_scores(count, seed))


def _write_lines(path: Path, records: Iterable[dict[str, Any]]) -> None:
    with published(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def tag_scores(count: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """Yield the sentences of `srl_scores` as a tagger of their core roles would score them."""
    rng = np.random.default_rng(seed)
    for row in srl_scores(count, seed):
        gold = ["O"] * len(row["words"])
        gold[row["position"]] = "B-V"
        for start, end, role in map(dict.values, row["gold"]):
            if f"B-{role}" in TAG_LABELS:
                gold[start:end] = [f"B-{role}"] + [f"I-{role}"] * (end - start - 1)
        scores = _noisy(rng, [TAG_LABELS.index(label) for label in gold], len(TAG_LABELS))
        kept = {name: row[name] for name in ("id", "words")}
        yield kept | {"labels": TAG_LABELS, "gold": gold, "scores": scores}


def arc_scores(count: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """Likewise for a parser. A phrase hangs from its last word, and that from the verb."""
    rng = np.random.default_rng(seed)
    for row in srl_scores(count, seed):
        gold = [0] * len(row["words"])
        for start, end, _ in map(dict.values, row["gold"]):
            gold[start:end] = [end] * (end - start - 1) + [row["position"] + 1]
        kept = {name: row[name] for name in ("id", "words")}
        yield kept | {"gold": gold, "scores": _noisy(rng, gold, len(gold) + 1)}


def _noisy(rng: np.random.Generator, right: list[int], width: int) -> list[list[float]]:
    return (rng.normal(size=(len(right), width)) + 3 * np.eye(width)[right]).round(2).tolist()


def srl_corpus(path: Path, count: int, seed: int = 0, softmax: bool = True) -> None:
    """Semantic role labelling: `srl_scores`, through the importer, with float32 scores."""
    with tempfile.TemporaryDirectory() as folder:
        write_srl_scores(Path(folder, "scores.jsonl"), count, seed)
        table = ScoresTable(Path(folder, "scores.jsonl"))
        table.dtype = np.float32
        import_srl(table, path, 1.0 if softmax else None)


def knapsack_corpus(path: Path, count: int, seed: int = 0, items: int = 48) -> None:
    """Fixed weights, three capacities and daily prices: no one-hot groups, a fractional LP."""
    weights, values = _knapsack(np.random.default_rng(seed), count, items)
    limits = [LinearConstraint(weights, ub=int(weights.sum() * part)) for part in (0.25, 0.5, 0.75)]
    write_corpus(path, values, [limits[row % 3] for row in range(count)], force=True)


def _knapsack(rng: np.random.Generator, count: int, items: int) -> tuple[np.ndarray, np.ndarray]:
    weights = rng.choice([3, 5, 7], items)
    usual = weights * (10 + 4 * np.sin(np.linspace(0, 4 * np.pi, items)))
    values = usual * rng.lognormal(0, 0.3, (count, 1)) * rng.lognormal(0, 0.1, (count, items))
    return weights, values.round(2)


def relations_corpus(path: Path, count: int, seed: int = 0, max_entities: int = 8) -> None:
    """A type for each entity and a relation for each ordered pair, which needs certain types."""
    rng = np.random.default_rng(seed)
    types, signatures = 4, [(0, 1), (0, 2), (1, 2), (2, 2), (0, 0)]
    sizes = [2 + _zipf(rng, max_entities - 1) for _ in range(count)]
    classes = {size: _relation_constraints(size, types, signatures) for size in set(sizes)}
    objectives, gold, unscored = [], [], []
    for size in sizes:
        kinds = rng.integers(types, size=size)
        chosen, nulls = (np.arange(size) * types + kinds).tolist(), []
        start = size * types
        for head, tail in itertools.permutations(kinds.tolist(), 2):
            related = (head, tail) in signatures and rng.random() < 0.5
            nulls.append(start + len(signatures))
            chosen.append(start + signatures.index((head, tail)) if related else nulls[-1])
            start += len(signatures) + 1
        scores = rng.normal(0, 1, start).astype(np.float32)
        scores[chosen] += 3
        scores[nulls] += 1
        objectives.append(scores)
        gold.append(chosen)
        unscored.append(nulls)
    constraints = [classes[size] for size in sizes]
    write_corpus(path, objectives, constraints, gold=gold, unscored=unscored, force=True)


def _relation_constraints(
    size: int, types: int, signatures: list[tuple[int, int]]
) -> LinearConstraint:
    pairs, width = list(itertools.permutations(range(size), 2)), len(signatures) + 1
    one_hot = sparse.block_diag([np.ones((1, n)) for n in [types] * size + [width] * len(pairs)])
    needs = np.array(
        [
            (size * types + pair * width + relation, entity * types + kind)
            for pair, entities in enumerate(pairs)
            for relation, signature in enumerate(signatures)
            for entity, kind in zip(entities, signature, strict=True)
        ]
    )
    variables = sparse.eye_array(one_hot.shape[1], format="csr")
    matrix = sparse.vstack([one_hot, variables[needs[:, 0]] - variables[needs[:, 1]]])
    heights = [one_hot.shape[0], len(needs)]
    return LinearConstraint(matrix, np.repeat([1, -np.inf], heights), np.repeat([1, 0], heights))


def drift_corpus(
    path: Path, count: int, seed: int = 0, variables: int = 40, step: float = 0.005
) -> None:
    """One covering program with several dense rows, whose costs take a slow random walk."""
    rng = np.random.default_rng(seed)
    supplies = rng.integers(1, 100, (4, variables))
    # Costs that follow the supplies leave many answers nearly tied, which makes proofs hard.
    first = supplies.mean(axis=0) + rng.uniform(0, 30, variables)
    costs = first * np.exp(rng.normal(0, step, (count, variables)).cumsum(axis=0))
    demands = LinearConstraint(supplies, lb=supplies.sum(axis=1) // 3)
    write_corpus(path, costs, demands, sense="min", force=True)


def unrepeated_corpus(path: Path, count: int, seed: int = 0, variables: int = 20) -> None:
    """Every program has constraints of its own, so there is nothing to reuse."""
    rng = np.random.default_rng(seed)
    constraints = [_packing(rng, 4, variables) for _ in range(count)]
    write_corpus(path, rng.normal(1, 1, (count, variables)), constraints, force=True)


def parts_corpus(path: Path, count: int, seed: int = 0, pool: int = 6, parts: int = 5) -> None:
    """Programs made of independent parts from a small pool: the parts repeat, wholes rarely."""
    rng = np.random.default_rng(seed)
    shapes = [_packing(rng, 2, int(rng.integers(6, 11))) for _ in range(pool)]
    constraints = []
    for _ in range(count):
        drawn = [shapes[index] for index in rng.integers(pool, size=parts)]
        matrix = sparse.block_diag([sparse.csr_array(part.A) for part in drawn])
        constraints.append(LinearConstraint(matrix, ub=np.concatenate([p.ub for p in drawn])))
    objectives = [rng.normal(1, 1, constraint.A.shape[1]) for constraint in constraints]
    write_corpus(path, objectives, constraints, force=True)


def _packing(rng: np.random.Generator, rows: int, variables: int) -> LinearConstraint:
    weights = rng.integers(1, 20, (rows, variables))
    return LinearConstraint(weights, ub=weights.sum(axis=1) * 2 // 5)


CORPORA: dict[str, Callable[..., None]] = {
    "srl": srl_corpus,
    "knapsack": knapsack_corpus,
    "relations": relations_corpus,
    "drift": drift_corpus,
    "unrepeated": unrepeated_corpus,
    "parts": parts_corpus,
}


def write_samples(folder: Path) -> None:
    """Write the files that `data_samples/README.md` describes."""
    folder.mkdir(parents=True, exist_ok=True)
    srl_corpus(folder / "synthetic-srl.parquet", 2000)
    write_srl_scores(folder / "synthetic-srl-scores.jsonl", 60, seed=1)
    _write_lines(folder / "synthetic-tag-scores.jsonl", tag_scores(40))
    _write_lines(folder / "synthetic-arc-scores.jsonl", arc_scores(40))
    weights, values = _knapsack(np.random.default_rng(0), 30, 10)
    names = [f"item{number}" for number in range(1, len(weights) + 1)]

    def total(coefficients: np.ndarray) -> str:
        return " + ".join(f"{c:g} {name}" for c, name in zip(coefficients, names, strict=True))

    model = [
        "\\ A synthetic knapsack",
        f"Maximize\n value: {total(values[0])}",
        f"Subject To\n weight: {total(weights)} <= {weights.sum() // 2}",
        f"Binary\n {' '.join(names)}",
        "End",
    ]
    table = [",".join(["id", *names])]
    table += [f"day{n}," + ",".join(f"{v:.2f}" for v in row) for n, row in enumerate(values, 1)]
    for name, lines in (("knapsack.lp", model), ("knapsack-objectives.csv", table)):
        with published(folder / f"synthetic-{name}") as draft:
            draft.write_text("\n".join(lines) + "\n", "utf-8", newline="\n")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Write the synthetic sample files into FOLDER."""
    write_samples(folder)


if __name__ == "__main__":
    main()
