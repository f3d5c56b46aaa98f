"""The methods of `auto`, cheapest first, by the name that answers give as their source."""

from __future__ import annotations

from amortize_cli.methods import argmax, closure, flow, matching, path, sparse_lp
from amortize_cli.methods.by_words import ByWords
from amortize_cli.methods.diagram import method as diagram
from amortize_cli.methods.edmonds.ranks import rank as rank_trees
from amortize_cli.methods.edmonds.search import search as search_trees
from amortize_cli.methods.knapsack import method as knapsack
from amortize_cli.methods.protocol import Method
from amortize_cli.methods.simplex import method as simplex
from amortize_cli.methods.tagging.ranks import rank as rank_tags
from amortize_cli.methods.tagging.search import search as search_tags
from amortize_cli.structures import Tags, Tree

# These also answer a bare structure before it has any class.
SEARCHES = {
    "viterbi": ByWords(Tags, search_tags, rank_tags),
    "edmonds": ByWords(Tree, search_trees, rank_trees),
}
METHODS: dict[str, Method] = {
    "relaxation": argmax,
    **SEARCHES,
    "path": path,
    "matching": matching,
    "closure": closure,
    "compiled": diagram,
    "knapsack": knapsack,
    "flow": flow,
    "simplex": simplex,
    "lp": sparse_lp,
}
# Each is for one structure, and is taken to beat the later methods there.
SPECIALISTS: tuple[Method, ...] = (*SEARCHES.values(), path, matching, closure, knapsack, flow)
# The plans of these can also list the best few answers. The simplex can for any class.
LISTERS = (*SEARCHES, "path", "compiled", "simplex")
