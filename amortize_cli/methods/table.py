"""The methods of `auto`, cheapest first, by the name that answers give as their source."""

from __future__ import annotations

from amortize_cli.methods import argmax, closure, edmonds, flow, matching, path, sparse_lp
from amortize_cli.methods.diagram import method as diagram
from amortize_cli.methods.knapsack import method as knapsack
from amortize_cli.methods.protocol import Method
from amortize_cli.methods.simplex import method as simplex
from amortize_cli.methods.tagging import search as tagging

# These also answer a bare structure before it has any class.
SEARCHES = {"viterbi": tagging.METHOD, "edmonds": edmonds.METHOD}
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
