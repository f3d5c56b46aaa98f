"""Programs with one or two locks each, against the same programs without."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from amortize_cli import Amortizer
from benchmarks import peers, samples, word_peers
from benchmarks.bench import Bench, fastest
from benchmarks.catalog import RARELY_REPEATED
from benchmarks.changed_peers import LOCKED_PEERS
from benchmarks.checks import agree, check_answers
from benchmarks.harness import figure, note, print_table
from benchmarks.race import race_on
from benchmarks.reference import Instance, by_class
from benchmarks.word_runs import padded_batches, scores_of, structure_of

MOST_CLASSES = 20
WORD_STEP = 20  # The peer for roles often needs its solver, and so gets a sample.
HEADER = (
    "Corpus", "First programs", "Locks that bite", "`solve_many`", "Locked", "Ratio",
    "The command", "Locked", "Ratio", "Best general peer", "Its µs", "Our lead",
)  # fmt: skip


def locks(bench: Bench) -> None:
    corpora = [name for name in bench.picked if name not in RARELY_REPEATED]
    rows = sorted((_corpus_row(bench, corpus) for corpus in corpora), reverse=True)
    print_table("Locks, microseconds a program", HEADER, (row for _, row in rows))
    print("\nA lead is that of the slower of `solve_many` and the command.", flush=True)
    roles(bench)


def _one_or_two(rng: np.random.Generator, choices: Sequence[int] | np.ndarray) -> list[int]:
    return sorted(rng.permutation(choices)[: rng.integers(1, 3)].tolist())


def with_locks(
    instances: list[Instance], answers: list[dict], rng: np.random.Generator
) -> list[Instance]:
    """Take each program's locks from another's optimum, and from outside its own if any are."""
    ones = {one.row: set(answer["active"]) for one, answer in zip(instances, answers, strict=True)}
    classes, locked = by_class(instances), []
    for one in instances:
        members, own = classes[one.constraints], ones[one.row]
        others = (ones[members[at].row] - own for at in rng.permutation(len(members)))
        required = _one_or_two(rng, sorted(next(filter(None, others), own)))
        locked.append(replace(one, required=tuple(required)))
    return locked


def _corpus_row(bench: Bench, corpus: str) -> tuple[float, list[str]]:
    instances, maxima = samples.first_programs(bench, corpus)
    common = sorted(by_class(instances).values(), key=len)[-MOST_CLASSES:]
    instances = sorted((one for members in common for one in members), key=lambda one: one.row)
    plain = samples.affordable_in_python(instances)
    best = samples.solve_by_class(plain, 1)[1]
    locked = with_locks(plain, best, np.random.default_rng(bench.corpora.seed))
    samples.solve_by_class(locked[: samples.FEWEST_PROGRAMS], 1)
    peer = bench.race(corpus).fastest(LOCKED_PEERS)
    race = race_on(locked, {peer: LOCKED_PEERS[peer]}, bench.sample_seconds)
    times = []
    for some, optima in ((plain, maxima), (locked, race.optima)):
        found = samples.solve_by_class(some, bench.repeats)
        for each, answers in (found, bench.run_here(samples.write_sample(bench, some))):
            check_answers(corpus, some, answers, optima)
            times.append(each)
    api, command, locked_api, locked_command = times
    bite = np.mean(
        [not {*one.required} <= {*a["active"]} for one, a in zip(locked, best, strict=True)]
    )
    theirs = race.timings[peer].microseconds
    row = [
        bench.corpora.label(corpus),
        f"{len(plain):,}",
        f"{bite:.0%}",
        *map(figure, (api, locked_api, locked_api / api)),
        *map(figure, (command, locked_command, locked_command / command)),
        peer,
        *map(figure, (theirs, theirs / max(locked_api, locked_command))),
    ]
    note(" ".join(row))
    return max(locked_api / api, locked_command / command), row


def roles(bench: Bench) -> None:
    rng = np.random.default_rng(bench.corpora.seed)
    name, scores, labels = scores_of(bench.corpora, "roles", rng)
    structure, batches = structure_of(labels), list(padded_batches(scores))

    def decode(batches: list, required: Sequence[np.ndarray | None]) -> list:
        amortizer = Amortizer()
        return [
            amortizer.decode(batch, structure, lengths, required=own)
            for (batch, lengths), own in zip(batches, required, strict=True)
        ]

    # The other objective of a sentence is its scores from the last word to the first.
    free, required = [None] * len(batches), []
    others = decode(list(padded_batches([c[::-1] for c in scores])), free)
    plain, best = fastest(partial(decode, batches, free), len(scores), bench.repeats)
    for own, other in zip(best, others, strict=True):
        required.append(np.full(own.labels.shape, -1))
        for row, ours, theirs in zip(required[-1], own.labels, other.labels, strict=True):
            words = _one_or_two(rng, np.flatnonzero(ours != theirs))
            row[words] = theirs[words]
    decode(batches[:1], required[:1])  # Loads the machine code.
    locked, found = fastest(partial(decode, batches, required), len(scores), bench.repeats)

    some, wanted = scores[::WORD_STEP], [row for batch in required for row in batch][::WORD_STEP]
    forced = [_forced(c, own) for c, own in zip(some, wanted, strict=True)]
    with peers.models_built(()):
        for length, integral in itertools.product({*map(len, some)}, (False, True)):
            peers.highs_model(word_peers.role_constraints(length, labels), integral)
        peer, picks = fastest(partial(word_peers.viterbi_then_solver, forced, labels), len(some), 1)
    optima = [c[np.arange(len(c)), y].sum(dtype=float) for c, y in zip(some, picks, strict=True)]
    values = np.concatenate([np.where(o.statuses == "optimal", o.values, np.nan) for o in found])
    agree(name, values[::WORD_STEP], optima)
    row = [name, *map(figure, (plain, locked, locked / plain, peer, peer / locked))]
    header = "Scores", "`decode`", "Locked", "Ratio", "Exact peer", "Our lead"
    print_table("Locked tags, microseconds a sentence", header, [row])


def _forced(scores: np.ndarray, required: np.ndarray) -> np.ndarray:
    """Give each locked tag a bonus that no other choice can make up for."""
    forced, words = scores.astype(float), np.flatnonzero(required >= 0)
    forced[words, required[words]] += 1 + len(scores) * np.ptp(scores)
    return forced
