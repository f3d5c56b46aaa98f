"""The best few trees. Those that are left after an answer fall into *branches*, one for each word.

A branch agrees with that answer on the earlier words, and not on its own. It waits under a bound,
and gets its best tree only once no other branch has a lower one.
"""

from __future__ import annotations

from typing import NamedTuple, Unpack

import numpy as np

from amortize_cli.base.jit import inlined, kernel, subroutine
from amortize_cli.base.priority import pop, push
from amortize_cli.base.vectors import copy
from amortize_cli.methods.edmonds.search import NODE, Graph, best_tree, most_cost
from amortize_cli.problem.sentences import Sentences
from amortize_cli.problem.work import OPEN, OPTIMAL
from amortize_cli.proof.word_costs import (
    find_costs,
    later_rank,
    new_room,
    note_value,
    open_sentence,
    pick_bests,
    rule_out,
    settle,
)
from amortize_cli.structures.tree import Tree, is_tree

ALL = -1


class Branches(NamedTuple):
    """Branch `rank * words + word` parts from that rank at that word."""

    bounds: np.ndarray
    heap: np.ndarray
    origins: np.ndarray  # by rank: its branch, or ALL


def rank(tree: Tree, sentences: Sentences, savings: float, budget: float) -> tuple[float, float]:
    return _rank(tree.many_roots, sentences.ranks, float(budget), *sentences), savings


@kernel
def _rank(many_roots: bool, ranks: int, budget: float, *arrays: Unpack[Sentences]) -> float:
    all_, longest, effort = Sentences(*arrays), 0, 0
    for words in all_.lengths:
        longest = max(longest, words)
    room, cells = new_room(longest, longest + 1), np.empty(3 * longest * (longest + 1), np.int64)
    nodes, path = np.empty(2 * longest + 1, NODE), np.empty(2 * longest + 1, np.int64)
    bounds, origins = np.empty(ranks * longest, np.int64), np.empty(ranks, np.int64)
    branches = Branches(bounds, np.empty_like(bounds), origins)
    for item in range(len(all_.lengths)):
        words, first = all_.lengths[item], item * ranks
        sentence, most = open_sentence(all_, item, first, words + 1, room), most_cost(words)
        for word in range(words):
            sentence.objective[word, word + 1] = -np.inf
        if all_.facts[first].status == OPEN:
            pick_bests(sentence, all_.facts[first])
        if all_.facts[first].status != OPEN:
            continue
        own = cells[: 3 * words * (words + 1)].reshape(3 * words, words + 1)
        graph, costs, waiting = Graph(own[: 2 * words], nodes, path), own[2 * words :], 0
        find_costs(sentence, all_.facts[first], most, costs)
        all_.facts[first].source, deadline = 1, effort + budget
        for answer in range(first, first + ranks):
            branch, least = ALL, most
            if answer == first:
                _restrict(graph.costs, costs, all_, first, origins, branch, most)
                least = best_tree(graph, many_roots, sentence.picks) if words else 0
            else:
                sentence = later_rank(all_, sentence, answer)
            while waiting and effort < deadline:
                branch, waiting = pop(bounds, branches.heap, waiting), waiting - 1
                _restrict(graph.costs, costs, all_, first, origins, branch, most)
                least = max(bounds[branch], best_tree(graph, many_roots, sentence.picks))
                effort += 6 * words * words
                if not waiting or least <= bounds[branches.heap[0]]:
                    break
                bounds[branch] = least
                push(bounds, branches.heap, waiting, branch)
                waiting += 1
            if effort >= deadline and answer > first:
                break
            if least >= most:
                rule_out(sentence, all_.facts[answer], most)
                break
            facts, origins[answer - first] = all_.facts[answer], branch
            settle(sentence, facts, is_tree(sentence.picks, many_roots, path), least)
            note_value(all_, item, answer, sentence, room)
            if facts.status != OPTIMAL:
                break
            waiting = _split(graph.costs, sentence.picks, branches, answer - first, least, waiting)
        effort += 100 + 6 * words * words
    return float(effort)


@inlined
def _restrict(
    own: np.ndarray,
    costs: np.ndarray,
    all_: Sentences,
    first: int,
    origins: np.ndarray,
    branch: int,
    most: int,
) -> None:
    """Give the arcs that a branch may not take the cost `most`."""
    words = len(costs)
    copy(costs.reshape(-1), 0, own.reshape(-1), 0, costs.size)
    for word in range(branch % words if branch != ALL else 0):
        head = all_.picks[all_.places[first + branch // words] + word]
        for other in range(words + 1):
            own[word, other] = costs[word, other] if other == head else most
    while branch != ALL:
        parent, word = divmod(branch, words)
        own[word, all_.picks[all_.places[first + parent] + word]], branch = most, origins[parent]


@subroutine
def _split(
    costs: np.ndarray, heads: np.ndarray, branches: Branches, rank: int, least: int, waiting: int
) -> int:
    """Queue the branches of an answer, bounded by each free word's cheapest arc. Count all."""
    words, bounds, taken, cheapest = len(heads), branches.bounds[rank * len(heads) :], 0, 0
    most = most_cost(words)
    for word in range(words - 1, -1, -1):
        other = most
        for head in range(words + 1):
            other = min(other, most if head == heads[word] else costs[word, head])
        bounds[word] = cheapest + other
        cheapest += min(other, costs[word, heads[word]])
    for word in range(words):
        bounds[word], taken = max(bounds[word] + taken, least), taken + costs[word, heads[word]]
        if bounds[word] < most:
            push(branches.bounds, branches.heap, waiting, rank * words + word)
            waiting += 1
    return waiting
