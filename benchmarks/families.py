"""Sixteen synthetic families of programs, of the structures that people solve again and again.

    for block in generate("lineup"):
        few = block.first(5)  # .objectives, .constraints, .sense, .specialist

A family yields one block for each of its classes. `scale` multiplies the variables, and divides
the number of programs.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks import specialists
from benchmarks.blocks import Block, Rows

Random = np.random.Generator


def predicted_costs(rng: Random, count: int, variables: int) -> np.ndarray:
    """Noisy polynomial costs of five features, as in decision-focused learning benchmarks."""
    mixed = rng.normal(size=(count, 5)) @ rng.integers(0, 2, (5, variables)) / 5**0.5
    return ((mixed + 3) ** 4 + 1) / 3.5**4 * rng.uniform(0.5, 1.5, (count, variables))


def logits(rng: Random, gold: np.ndarray, labels: int, lead: float) -> np.ndarray:
    """Scores of a classifier that favours the gold label by `lead` standard deviations."""
    return rng.normal(size=(*gold.shape, labels)) + lead * np.eye(labels)[gold]


def _fewer(count: int, scale: int) -> int:
    return max(count // scale, 1)


def _wider(side: int, scale: int) -> int:
    """For a family with about a variable for each pair."""
    return round(side * math.sqrt(scale))


def tagging(rng: Random, scale: int, roles: int, unique: int, lead: float) -> Iterator[Block]:
    """Tag 0 is O; role r begins at 1 + 2r and continues at 2 + 2r.

    Each of the first `unique` roles may begin at most once.
    """
    tags = 1 + 2 * roles
    allowed, first = np.ones((tags, tags), bool), np.arange(tags) % 2 == 1
    first[0] = True
    for inside in range(2, tags, 2):
        allowed[:, inside] = np.isin(np.arange(tags), (inside - 1, inside))
    # A chain cannot express that a role begins only once.
    chain = None if unique else partial(specialists.viterbi, allowed=allowed, first=first)
    for length in range(8 * scale, 48 * scale, 2 * scale):
        y, rows = np.arange(length * tags).reshape(length, tags), Rows()
        for word in range(length):
            rows.one_of(y[word])
            for inside in range(2, tags, 2):
                same_role_before = y[word - 1, inside - 1 : inside + 1] if word else ()
                rows.add(y[word, inside], same_role_before, upper=0)
        for role in range(unique):
            rows.add(y[:, 1 + 2 * role], upper=1)
        gold = np.zeros((_fewer(150, scale), length), int)
        for sentence in gold:
            cuts = np.sort(rng.choice(length, 6, replace=False)).reshape(3, 2)
            for (start, end), role in zip(cuts, rng.choice(roles, 3, replace=False), strict=True):
                sentence[start], sentence[start + 1 : end] = 1 + 2 * role, 2 + 2 * role
        scores = logits(rng, gold, tags, lead).reshape(len(gold), -1)
        yield rows.block(scores, specialist=chain)


def bio_entities(rng: Random, scale: int = 1) -> Iterator[Block]:
    """Named entities: valid BIO sequences."""
    return tagging(rng, scale, roles=4, unique=0, lead=3.0)


def bio_roles(rng: Random, scale: int = 1) -> Iterator[Block]:
    """Word-level SRL: valid BIO sequences in which no core role begins twice."""
    return tagging(rng, scale, roles=16, unique=6, lead=3.5)


def temporal(rng: Random, scale: int = 1) -> Iterator[Block]:
    """Before, after, equal or vague for each pair of events, with transitivity."""
    for events in (_wider(few, scale) for few in range(6, 16, 2)):
        pairs = list(itertools.combinations(range(events), 2))
        y, rows = dict(zip(pairs, np.arange(4 * len(pairs)).reshape(-1, 4), strict=True)), Rows()
        for options in y.values():
            rows.one_of(options)
        implied = {(0, 0): 0, (1, 1): 1, (2, 2): 2, (0, 2): 0, (2, 0): 0, (1, 2): 1, (2, 1): 1}
        for a, b, c in itertools.combinations(range(events), 3):
            for (left, right), result in implied.items():
                rows.add([y[a, b][left], y[b, c][right]], y[a, c][result], upper=1)
        times = rng.integers(0, 2 * events, (_fewer(100, scale), events))
        order = np.sign(times[:, [a for a, _ in pairs]] - times[:, [b for _, b in pairs]])
        yield rows.block(
            logits(rng, np.array([0, 2, 1])[order + 1], 4, 2.0).reshape(len(times), -1)
        )


def coreference(rng: Random, scale: int = 1) -> Iterator[Block]:
    """Which mentions corefer: correlation clustering by triangle rows."""
    for mentions in (_wider(few, scale) for few in range(8, 24, 3)):
        pairs = list(itertools.combinations(range(mentions), 2))
        y, rows = {pair: at for at, pair in enumerate(pairs)}, Rows()
        for trio in itertools.combinations(range(mentions), 3):
            links = [y[pair] for pair in itertools.combinations(trio, 2)]
            for at in range(3):
                rows.add(links[:at] + links[at + 1 :], links[at], upper=1)
        entity = rng.integers(0, mentions // 3, (_fewer(100, scale), mentions))
        same = entity[:, [a for a, _ in pairs]] == entity[:, [b for _, b in pairs]]
        yield rows.block(rng.normal(size=same.shape) + np.where(same, 1.0, -1.0))


def hierarchy(rng: Random, scale: int = 1) -> Iterator[Block]:
    """Multi-label classification in which a label needs all of its parents."""
    labels, rows = 1000 * scale, Rows()
    for label in range(1, labels):
        for parent in set(rng.integers(label // 8, label // 3 + 1, rng.choice([1, 1, 2]))):
            rows.add(label, parent, upper=0)
    yield rows.block(rng.normal(size=(_fewer(1000, scale), labels)) + np.linspace(0, -3, labels))


def grid_path(rng: Random, side: int, count: int, two_way: bool = False) -> Iterator[Block]:
    node, rows = np.arange(side * side).reshape(side, side), Rows()
    tails = np.concatenate([node[:, :-1].ravel(), node[:-1].ravel()])
    heads = np.concatenate([node[:, 1:].ravel(), node[1:].ravel()])
    if two_way:
        tails, heads = np.append(tails, heads), np.append(heads, tails)
    for at in range(side * side):
        supply = (at == 0) - (at == side * side - 1)
        rows.add(
            np.flatnonzero(tails == at), np.flatnonzero(heads == at), lower=supply, upper=supply
        )
    solve = specialists.dijkstra if two_way else specialists.shortest_path
    specialist = partial(solve, tails=tails, heads=heads)
    yield rows.block(predicted_costs(rng, count, len(tails)), "min", specialist)


def path_small(rng: Random, scale: int = 1) -> Iterator[Block]:
    """Shortest path across a 5 by 5 grid."""
    return grid_path(rng, _wider(5, scale), _fewer(20_000, scale))


def path_large(rng: Random, scale: int = 1) -> Iterator[Block]:
    """Shortest path across a 30 by 30 grid."""
    return grid_path(rng, _wider(30, scale), _fewer(1000, scale))


def path_two_way(rng: Random, scale: int = 1) -> Iterator[Block]:
    """Shortest path across a 30 by 30 grid whose streets run both ways."""
    return grid_path(rng, _wider(30, scale), _fewer(300, scale), two_way=True)


def matching(rng: Random, workers: int, jobs: int, count: int) -> Iterator[Block]:
    y, rows = np.arange(workers * jobs).reshape(workers, jobs), Rows()
    for line in y:
        rows.one_of(line)
    for line in y.T:
        rows.add(line, lower=int(workers == jobs), upper=1)
    specialist = partial(specialists.cheapest_assignment, shape=y.shape)
    yield rows.block(predicted_costs(rng, count, y.size), "min", specialist)


def assignment(rng: Random, scale: int = 1) -> Iterator[Block]:
    """Perfect matching of 30 by 30."""
    return matching(rng, _wider(30, scale), _wider(30, scale), _fewer(1000, scale))


def assignment_wide(rng: Random, scale: int = 1) -> Iterator[Block]:
    """Each of 30 workers gets one of 60 jobs."""
    return matching(rng, _wider(30, scale), _wider(60, scale), _fewer(1000, scale))


def diverse_matching(rng: Random, scale: int = 1) -> Iterator[Block]:
    """Matching of 30 by 30 in which at least 40% of the pairs share a field, and 40% do not."""
    side = _wider(30, scale)
    y, rows = np.arange(side * side).reshape(side, side), Rows()
    for line in (*y, *y.T):
        rows.add(line, upper=1)
    same = rng.integers(0, 6, (side, 1)) == rng.integers(0, 6, (1, side))
    for kind in (same, ~same):
        rows.add(y, weights=5 * kind - 2, lower=0)
    yield rows.block(predicted_costs(rng, _fewer(300, scale), y.size))


def knapsack_fine(rng: Random, scale: int = 1) -> Iterator[Block]:
    """One knapsack of 200 items with five-digit weights."""
    weights, rows = rng.integers(10_000, 100_000, 200 * scale), Rows()
    capacity = int(weights.sum() // 3)
    rows.add(np.arange(len(weights)), weights=weights, upper=capacity)
    specialist = partial(specialists.knapsack_search, weights=weights, capacity=capacity)
    yield rows.block(predicted_costs(rng, _fewer(1000, scale), len(weights)), specialist=specialist)


def knapsack_3d(rng: Random, scale: int = 1) -> Iterator[Block]:
    """48 items under three capacities, with three-digit weights."""
    rows = Rows()
    for weights in rng.integers(300, 800, (3, 48 * scale)):
        rows.add(np.arange(48 * scale), weights=weights, upper=3000 * scale)
    yield rows.block(predicted_costs(rng, _fewer(1000, scale), 48 * scale))


def lineup(rng: Random, scale: int = 1) -> Iterator[Block]:
    """Nine of 240 players, by position, salary and team, under simulated scores."""
    count = 240 * scale
    players, rows = np.arange(count), Rows()
    position, team = rng.choice(5, count, p=[0.1, 0.25, 0.35, 0.2, 0.1]), rng.integers(0, 24, count)
    salary = 100 * rng.integers(30, 96, count)
    rows.add(players, lower=9, upper=9)
    rows.add(players, weights=salary, upper=50_000)
    for kind, (least, most) in enumerate([(1, 1), (2, 3), (3, 4), (1, 2), (1, 1)]):
        rows.add(players[position == kind], lower=least, upper=most)
    for kind in range(24):
        rows.add(players[team == kind], upper=3)
    yield rows.block(salary / 400 * rng.gamma(8, 1 / 8, (_fewer(1000, scale), count)))


def set_cover(rng: Random, scale: int = 1) -> Iterator[Block]:
    """Cover 100 elements with 300 sets."""
    sets, rows = 300 * scale, Rows()
    for _ in range(100):
        rows.add(rng.choice(sets, 15 * scale, replace=False), lower=1)
    yield rows.block(
        rng.uniform(1, 10, sets) * rng.uniform(0.7, 1.3, (_fewer(300, scale), sets)), "min"
    )


def facilities(rng: Random, scale: int = 1) -> Iterator[Block]:
    """Open some of 15 sites, and serve each of 40 customers from one that is open."""
    serve, rows = 15 + np.arange(600 * scale).reshape(-1, 15), Rows()
    for customer in serve:
        rows.one_of(customer)
        for site, variable in enumerate(customer):
            rows.add(variable, site, upper=0)
    distance = np.linalg.norm(rng.random((len(serve), 1, 2)) - rng.random((15, 2)), axis=2)
    costs = np.concatenate([rng.uniform(0.5, 1.5, 15), distance.ravel()])
    yield rows.block(costs * rng.uniform(0.5, 1.5, (_fewer(1000, scale), len(costs))), "min")


FAMILIES: dict[str, Callable[..., Iterator[Block]]] = {
    family.__name__.replace("_", "-"): family
    for family in (
        bio_entities, bio_roles, temporal, coreference, hierarchy, path_small, path_large,
        path_two_way, assignment, assignment_wide, diverse_matching, knapsack_fine, knapsack_3d,
        lineup, set_cover, facilities,
    )
}  # fmt: skip


def generate(name: str, seed: int = 0, scale: int = 1) -> list[Block]:
    return list(FAMILIES[name](np.random.default_rng(seed), scale))
