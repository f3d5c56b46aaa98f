"""The methods of `auto`, cheapest first, by the name that answers give as their source."""

from __future__ import annotations

from amortize_cli.methods import argmax, closure, flow, matching, path, sparse_lp
from amortize_cli.methods.diagram import method as diagram
from amortize_cli.methods.protocol import Method
from amortize_cli.methods.simplex import method as simplex

# Each is for one structure. A class is split early if that brings one of them a part.
SPECIALISTS: dict[str, Method] = {
    "path": path,
    "matching": matching,
    "flow": flow,
    "closure": closure,
}
METHODS: dict[str, Method] = {
    "relaxation": argmax,
    **SPECIALISTS,
    "compiled": diagram,
    "simplex": simplex,
    "lp": sparse_lp,
}
