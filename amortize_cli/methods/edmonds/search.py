"""Edmonds' algorithm on a full matrix of costs, in time square in the number of words.

A *node* is the root, a word, or a cycle that has been contracted. Each takes its cheapest entering
arc, whose cost is its *price*. The prices are a dual solution, so no tree costs less than all.
For one root, an arc from the root is taken only once all the words are one node (Gabow and Tarjan,
1984). That is what any large enough surcharge on those arcs would do.
"""

from __future__ import annotations

from typing import NamedTuple, Unpack

import numpy as np

from amortize_cli.base.jit import inlined, kernel, signed, subroutine, unsigned
from amortize_cli.problem.sentences import Sentences
from amortize_cli.problem.work import OPEN
from amortize_cli.proof.word_costs import (
    find_costs,
    new_room,
    note_value,
    open_sentence,
    pick_bests,
    rule_out,
    settle,
)
from amortize_cli.structures.tree import ROOT, Tree, is_tree

INSIDE = 1 << 62  # the cost of an arc from a node's own words
UNSEEN, ON_PATH, ROOTED = range(3)
NODE = np.dtype(
    [
        ("price", "i8"),
        ("head", "i8"),  # of its entering arc: the root or a word
        ("parent", "i8"),  # the cycle that took it in, or 0
        ("top", "i8"),  # a short cut towards the outermost such cycle
        ("state", "i8"),
    ]
)


class Graph(NamedTuple):
    costs: np.ndarray  # [node - 1, head]: the cheapest arc, less the prices within the node
    nodes: np.ndarray
    path: np.ndarray


def search(tree: Tree, sentences: Sentences, savings: float, budget: float) -> tuple[float, float]:
    return _search(tree.many_roots, *sentences), savings


@kernel
def _search(many_roots: bool, *arrays: Unpack[Sentences]) -> float:
    all_, longest, effort = Sentences(*arrays), 0, 0
    for words in all_.lengths:
        longest = max(longest, words)
    room, costs = new_room(longest, longest + 1), np.empty(2 * longest * (longest + 1), np.int64)
    nodes, path = np.empty(2 * longest + 1, NODE), np.empty(2 * longest + 1, np.int64)
    for item in range(len(all_.lengths)):
        words, facts = all_.lengths[item], all_.facts[item]
        sentence = open_sentence(all_, item, item, words + 1, room)
        for word in range(words):
            sentence.objective[word, word + 1] = -np.inf
        if facts.status == OPEN:
            pick_bests(sentence, facts)
        if facts.status == OPEN:
            least, is_allowed = 0, is_tree(sentence.picks, many_roots, path)
            if not is_allowed:
                own = costs[: 2 * words * (words + 1)].reshape(2 * words, words + 1)
                find_costs(sentence, facts, most_cost(words), own)
                least = best_tree(Graph(own, nodes, path), many_roots, sentence.picks)
                is_allowed, facts.source = is_tree(sentence.picks, many_roots, path), 1
                effort += 3 * words * words
            settle(sentence, facts, is_allowed, least)
            if least >= most_cost(words):
                rule_out(sentence, facts, most_cost(words))
        note_value(all_, item, item, sentence, room)
        effort += 100 + 2 * words * words
    return float(effort)


@inlined
def most_cost(words: int) -> int:
    """No sum of prices, at two nodes a word, may overflow."""
    most = 1 << 60
    while words:
        most, words = most >> 1, words >> 1
    return most


@subroutine
def best_tree(graph: Graph, many_roots: bool, heads: np.ndarray) -> int:
    """Return the sum of the prices. The best forest mostly has one root, and is quicker found."""
    words, least = len(heads), 0
    for word in range(words):
        graph.costs[word, word + 1] = INSIDE
    for first_head in range(2):
        count, least, roots = _contract(graph, words, first_head), 0, 0
        for node in range(1, count):
            least += graph.nodes[node].price
        _expand(graph, count)
        for word in range(words):
            heads[word] = graph.nodes[word + 1].head
            roots += heads[word] == ROOT
        if many_roots or roots == 1:
            break
    return least


@inlined
def _contract(graph: Graph, words: int, first_head: int) -> int:
    """Follow cheapest arcs back from each word to a rooted node. Return the number of nodes."""
    costs, nodes, path, count = graph.costs, graph.nodes, graph.path, words + 1
    for node in range(2 * words):
        nodes[node].parent, nodes[node].top, nodes[node].state = 0, node, UNSEEN
    nodes[ROOT].state = ROOTED
    for start in range(1, words + 1):
        node, depth = _outermost(nodes, start), 0
        while nodes[node].state == UNSEEN:
            nodes[node].state, path[depth], depth = ON_PATH, node, depth + 1
            price, head = INSIDE, ROOT
            for other in range(unsigned(first_head), unsigned(words + 1)):
                cost = costs[unsigned(node - 1), other]
                head = signed(other) if cost < price else head
                price = min(price, cost)
            nodes[node].price, nodes[node].head = costs[node - 1, head], head
            node = _outermost(nodes, head)
            if nodes[node].state == ON_PATH:
                depth = _merge(graph, depth, node, count)
                node, count = count, count + 1
        for at in range(depth):
            nodes[path[at]].state = ROOTED
    return count


@inlined
def _outermost(nodes: np.ndarray, node: int) -> int:
    while nodes[node].top != node:
        nodes[node].top = nodes[nodes[node].top].top
        node = nodes[node].top
    return node


@inlined
def _merge(graph: Graph, depth: int, last: int, cycle: int) -> int:
    """Make one node of the path back to `last`, and return the depth of what is left."""
    merged, member = graph.costs[cycle - 1], cycle
    for head in range(len(merged)):
        merged[head] = INSIDE - 1
    while member != last:
        member, depth = graph.path[depth - 1], depth - 1
        own, node = graph.costs[member - 1], graph.nodes[member]
        node.parent, node.top, price = cycle, cycle, node.price
        for head in range(len(merged)):
            is_inside = max(merged[head], own[head]) == INSIDE
            merged[head] = INSIDE if is_inside else min(merged[head], own[head] - price)
    return depth


@inlined
def _expand(graph: Graph, count: int) -> None:
    """Hand each cycle's arc to the member that it enters. The others keep theirs."""
    costs, nodes, is_handed = graph.costs, graph.nodes, graph.path
    for node in range(count):
        is_handed[node] = False
    for node in range(count - 1, 0, -1):
        cycle = nodes[node].parent
        if cycle and not is_handed[cycle]:
            head = nodes[cycle].head
            if costs[node - 1, head] - nodes[node].price == costs[cycle - 1, head]:
                nodes[node].head, is_handed[cycle] = head, True
