"""The k best against the best alone: line-ups, tags and trees, and every corpus."""

from __future__ import annotations

import itertools
import statistics
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from amortize_cli import Amortizer
from benchmarks import harness, peers, rank_peers, samples, word_peers
from benchmarks.bench import ALONE, Bench, fastest
from benchmarks.checks import agree, as_rows, check_answers, check_ranks
from benchmarks.harness import figure, note, print_table
from benchmarks.reference import Instance
from benchmarks.word_runs import imported, padded_batches, scores_of, structure_of
from benchmarks.words import Labels

LINEUPS, DISTANCES, LABELLINGS, OF_EVERY_CORPUS = 150, (1, 4, 6), 5, 10
MOST_CALLS, CALL_SECONDS = 20, 1
DEEP = 25  # Viterbi paths, among which the first that obey the role rules are the true best
TREE_STEP = 10  # The peer for trees takes milliseconds, and so gets a sample.


def ranks(bench: Bench) -> None:
    if "lineup" in bench.picked:
        lineups(bench)
    labellings(bench)
    every_corpus(bench)


def lineups(bench: Bench) -> None:
    instances = bench.corpora.family("lineup")[0].instances()
    # No objective is used twice by one Amortizer, which might remember it.
    seen, single, asked = (instances[start::3] for start in range(3))
    with peers.models_built([asked[0].constraints]):
        rows = [_lineup_row(bench, seen, single, asked, distance) for distance in DISTANCES]
    header = (
        "`min_distance`", "One `solve`", "`best`", "Ratio", "`best`, first call",
        "CP-SAT with cuts", "Ranks it reached", "Our lead", "First call's lead",
    )  # fmt: skip
    print_table(f"The {LINEUPS} best synthetic line-ups, milliseconds", header, rows)
    print("\nA rank that CP-SAT did not reach is charged to it as its fastest one.", flush=True)


def _lineup_row(
    bench: Bench, seen: list[Instance], single: list[Instance], asked: list[Instance], distance: int
) -> list[object]:
    first, name = asked[0], f"lineup at distance {distance}"
    given = first.constraints.for_scipy()
    peer = rank_peers.by_cuts(first.gains, first.constraints, LINEUPS, distance, bench.peer_seconds)

    def best(amortizer: Amortizer, prepared: object, one: Instance) -> float:
        call = partial(amortizer.best, one.gains, prepared, LINEUPS, distance)
        taken, found = fastest(call, 1, 1)
        if len(found) < LINEUPS:
            sys.exit(f"{name}: too few answers")
        check_ranks(name, one, as_rows(found), peer.values if one is first else (), distance)
        return taken / 1e3

    Amortizer().best(seen[0].gains, given, 5, distance)  # Loads the machine code.
    cold = best(Amortizer(), given, first)
    prepared = (warm := Amortizer()).prepare(given)
    warm.solve_many(np.array([one.gains for one in seen]), prepared)
    solve = fastest(lambda: [warm.solve(one.gains, prepared) for one in single], len(single), 1)[0]
    times: list[float] = []
    while len(times) < min(MOST_CALLS, len(asked)) and sum(times) < 1e3 * CALL_SECONDS:
        times.append(best(warm, prepared, asked[len(times)]))
    ours, theirs = statistics.mean(times), 1e3 * peer.seconds
    figures = map(figure, (solve / 1e3, ours, 1e3 * ours / solve, cold, theirs))
    return [distance, *figures, len(peer.values), figure(theirs / ours), figure(theirs / cold)]


def labellings(bench: Bench) -> None:
    rows = []
    for task in ("roles", "arcs"):
        rng = np.random.default_rng(bench.corpora.seed)
        name, scores, labels = scores_of(bench.corpora, task, rng)
        theirs, known = _known_tags(bench, scores, labels) if labels else _known_trees(scores)
        interfaces = {
            "`decode`": partial(_decode, bench, scores, labels),
            "The command": partial(_command, bench, imported(bench.corpora, scores, labels)),
        }
        for interface, run in interfaces.items():
            (one, best), (many, found) = run(None), run(LABELLINGS)
            for at, values in known.items():
                agree(f"{name}, sentence {at}", found[at][: len(values)], values)
            agree(name, [own[0] for own in found], [own[0] for own in best])
            peer = "k-best Viterbi" if labels else "Lawler with Edmonds"
            cells = *map(figure, (one, many, many / one)), peer, figure(theirs)
            rows.append([name, interface, *cells, figure(theirs / many)])
    header = "Scores", "Through", "The best", f"The {LABELLINGS} best", "Ratio"
    title = f"The {LABELLINGS} best tags and trees, microseconds a sentence"
    print_table(title, [*header, "Specialist", "Its µs", "Our lead"], rows)
    print("\nThe k-best Viterbi is in Numba, and ignores the rules on roles.", flush=True)


def _known_tags(bench: Bench, scores: list[np.ndarray], labels: Labels) -> tuple[float, dict]:
    known = {}
    for at, (values, paths) in enumerate(rank_peers.best_paths(scores, labels, DEEP)):
        valid = (
            value
            for value, path in zip(values, paths, strict=True)
            if value > -np.inf and word_peers.obeys_role_rules([labels[tag] for tag in path])
        )
        known[at] = list(itertools.islice(valid, LABELLINGS))
    call = partial(rank_peers.best_paths, scores, labels, LABELLINGS)
    return fastest(call, len(scores), bench.repeats)[0], known


def _known_trees(scores: list[np.ndarray]) -> tuple[float, dict]:
    some = range(0, len(scores), TREE_STEP)
    return fastest(
        lambda: {at: rank_peers.best_trees(scores[at], LABELLINGS) for at in some}, len(some), 1
    )


def _decode(
    bench: Bench, scores: list[np.ndarray], labels: Labels, k: int | None
) -> tuple[float, Sequence]:
    structure, batches = structure_of(labels), list(padded_batches(scores))

    def decode(some: list) -> list:
        amortizer = Amortizer()
        return [amortizer.decode(batch, structure, lengths, k=k) for batch, lengths in some]

    decode(batches[:1])  # Loads the machine code.
    each, outs = fastest(partial(decode, batches), len(scores), bench.repeats)
    values = np.concatenate([np.where(o.statuses == "optimal", o.values, np.nan) for o in outs])
    return each, list(values.reshape(len(scores), -1))


def _command(bench: Bench, corpus: Path, k: int | None) -> tuple[float, Sequence]:
    each, answers = bench.run_here(corpus, *(("--best", k) if k else ()))
    return each, [
        [one["value"] if one["status"] == "optimal" else np.nan for one in own]
        for own in _by_program(answers)
    ]


def _by_program(answers: list[dict]) -> list[list[dict]]:
    starts = [at for at, answer in enumerate(answers) if answer.get("rank", 1) == 1]
    return [answers[start:stop] for start, stop in itertools.pairwise([*starts, len(answers)])]


def every_corpus(bench: Bench) -> None:
    rows = sorted((_corpus_row(bench, corpus) for corpus in bench.picked), reverse=True)
    header = (
        "Corpus", "First programs", "The best", f"The {OF_EVERY_CORPUS} best", "Ratio",
        "CP-SAT with cuts", "Ranks it reached", "Our lead",
    )  # fmt: skip
    title = f"`run --best {OF_EVERY_CORPUS}`, microseconds a program"
    print_table(title, header, (row for _, row in rows))


def _corpus_row(bench: Bench, corpus: str) -> tuple[float, list[str]]:
    options, out = ("--best", OF_EVERY_CORPUS), bench.corpora.scratch / "out"

    def seconds_for(some: list[Instance]) -> float:
        path = samples.write_sample(bench, some)
        return harness.run_here(out, path, *ALONE, *options)["inference_seconds"]

    instances, maxima = samples.first_programs(bench, corpus)
    path = samples.write_sample(bench, instances := samples.affordable(instances, seconds_for))
    (one, best), (many, found) = bench.run_here(path), bench.run_here(path, *options)
    check_answers(corpus, instances, best, maxima)
    rankings = _peer_rankings(instances, bench.sample_seconds)
    for at, (own, answers) in enumerate(zip(instances, _by_program(found), strict=True)):
        values = rankings[at].values if at < len(rankings) else [best[at]["value"]]
        check_ranks(corpus, own, answers, values)
    theirs = 1e6 * statistics.mean(ranking.seconds for ranking in rankings)
    reached = sum(len(ranking.values) for ranking in rankings)
    row = [bench.corpora.label(corpus), f"{len(instances):,}"]
    row += [*map(figure, (one, many, many / one, theirs)), str(reached), figure(theirs / many)]
    note(" ".join(row))
    return many / one, row


def _peer_rankings(instances: list[Instance], seconds: float) -> list[rank_peers.Ranking]:
    found = []
    with peers.models_built(()):  # `by_cuts` builds each before it starts its clock.
        for one in instances:
            found.append(
                rank_peers.by_cuts(one.gains, one.constraints, OF_EVERY_CORPUS, 1, seconds)
            )
            if (seconds := seconds - found[-1].seconds) <= 0:
                break
    return found
