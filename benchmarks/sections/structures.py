"""Tags and trees through every interface, and tours through `lazy=`, each beside its peers."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from amortize_cli import Amortizer
from benchmarks import harness, peers, word_peers
from benchmarks.bench import ALONE, Bench, fastest
from benchmarks.checks import agree
from benchmarks.harness import figure, microseconds, note, print_table
from benchmarks.tours import circuit_length, circuit_model
from benchmarks.word_runs import BATCH, imported, padded_batches, scores_of, structure_of
from benchmarks.words import Labels
from examples.tours import Tours

CITIES, MAPS = 20, 500


def _inputs(bench: Bench) -> Iterator[tuple[str, list[np.ndarray], Labels]]:
    for task in ("roles", "arcs"):
        rng = np.random.default_rng(bench.corpora.seed)
        name, scores, labels = scores_of(bench.corpora, task, rng)
        yield name, scores, labels
        noise = [rng.normal(size=c.shape).astype(np.float32) for c in scores]
        yield f"{task}, random", noise, labels


def _command(bench: Bench, scores: list[np.ndarray], labels: Labels) -> tuple[float, np.ndarray]:
    corpus, out = imported(bench.corpora, scores, labels), bench.corpora.scratch / "out"
    report = bench.fastest(lambda: harness.run(out, corpus, *ALONE))
    answers = pq.read_table(out / "solutions.parquet").to_pydict()
    return microseconds(report), np.where(
        np.equal(answers["status"], "optimal"), answers["value"], np.nan
    )


def _ours(bench: Bench, scores: list[np.ndarray], labels: Labels) -> list[tuple[float, Any]]:
    structure, batches = structure_of(labels), list(padded_batches(scores))

    def decode() -> list:
        amortizer = Amortizer()
        return [amortizer.decode(batch, structure, lengths) for batch, lengths in batches]

    def solve() -> list:
        amortizer = Amortizer()
        return [amortizer.solve(item, structure) for item in scores]

    Amortizer().decode(batches[0][0], structure, batches[0][1])  # Loads the machine code.
    (in_batches, outs), (alone, found) = (
        fastest(c, len(scores), bench.repeats) for c in (decode, solve)
    )
    decoded = [np.where(out.statuses == "optimal", out.values, np.nan) for out in outs]
    solved = [one.value if one.status == "optimal" else np.nan for one in found]
    return [_command(bench, scores, labels), (in_batches, np.concatenate(decoded)), (alone, solved)]


def words(bench: Bench) -> None:
    rows = []
    for name, scores, labels in _inputs(bench):
        exact = word_peers.viterbi_then_solver if labels else word_peers.edmonds
        # On random roles the solver is needed nearly always, and takes far longer.
        step = 20 if name == "roles, random" else 1
        some = scores[::step]
        lengths = {len(item) for item in some} if labels else ()
        with peers.models_built(word_peers.role_constraints(n, labels) for n in lengths):
            theirs, picks = fastest(
                partial(exact, some, labels), len(some), 1 if labels else bench.repeats
            )
        optima = [
            c[np.arange(len(c)), y].sum(dtype=float) for c, y in zip(some, picks, strict=True)
        ]
        ours = _ours(bench, scores, labels)
        for _, values in ours:
            agree(name, values[::step], optima)
        slower = max(ours[0][0], ours[1][0])
        row = [name, *(figure(each) for each, _ in ours), figure(theirs), figure(theirs / slower)]
        if labels:
            inexact, _ = fastest(
                partial(word_peers.viterbi, scores, labels), len(scores), bench.repeats
            )
        rows.append([*row, *((figure(inexact), figure(inexact / slower)) if labels else ("", ""))])
        note(" ".join(rows[-1]))
    header = "Scores", "The command", f"`decode`, {BATCH}", "`solve`", "Exact peer", "Our lead"
    print_table("Tags and trees, microseconds a sentence", [*header, "`viterbi`", "Our lead"], rows)


def tours(bench: Bench) -> None:
    roads, rng = Tours(CITIES), np.random.default_rng(bench.corpora.seed)
    maps = roads.lengths(rng.random((MAPS, CITIES, 2)))
    asked = {"constraints": roads.two_roads_each, "sense": "min", "lazy": roads.no_short_cycle}

    def at_once(lengths: np.ndarray) -> tuple[Amortizer, Sequence]:
        return (amortizer := Amortizer()), amortizer.solve_many(lengths, **asked)

    def in_a_loop(lengths: np.ndarray) -> tuple[Amortizer, Sequence]:
        return (amortizer := Amortizer()), [amortizer.solve(own, **asked) for own in lengths]

    circuit_model(CITIES), at_once(maps[:50])
    rows, traffic = [], maps[0] * rng.uniform(1, 1.5, maps.shape)
    for name, lengths in (("A new map each", maps), ("One map, with traffic", traffic)):
        start, optima = time.perf_counter(), [circuit_length(CITIES, own) for own in lengths]
        theirs, times = 1e6 * (time.perf_counter() - start) / MAPS, []
        for call in (at_once, in_a_loop):
            each, (amortizer, found) = fastest(partial(call, lengths), MAPS, bench.repeats)
            agree(name, [one.value if one.status == "optimal" else np.nan for one in found], optima)
            times.append(each)
        calls = amortizer.counts["separations"] / MAPS
        rows.append([name, *map(figure, (*times, calls, theirs, theirs / max(times)))])
    header = (
        "Objectives",
        "`solve_many`",
        "`solve`",
        "Callbacks each",
        "CP-SAT's circuit",
        "Our lead",
    )
    print_table(f"{MAPS} tours of {CITIES} cities, microseconds each", header, rows)
