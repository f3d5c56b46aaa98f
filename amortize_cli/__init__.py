"""Solve streams of similar 0-1 integer programs exactly, almost without calling the solver."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from amortize_cli.base.errors import AmortizeError, InputError, SettingsError, SolverError

if TYPE_CHECKING:
    from amortize_cli.api.amortizer import Amortizer
    from amortize_cli.api.answers import Decoded, Solution, Solutions
    from amortize_cli.api.explaining.explanation import Explanation
    from amortize_cli.formats.corpus_writer import write_corpus
    from amortize_cli.formats.given.prepared import PreparedModel
    from amortize_cli.methods.solver.protocol import Model, Outcome, Request, Solver
    from amortize_cli.problem.constraints import Constraints

__version__ = "0.2.0"
__all__ = [
    "AmortizeError",
    "Amortizer",
    "Constraints",
    "Decoded",
    "Explanation",
    "InputError",
    "Model",
    "Outcome",
    "PreparedModel",
    "Request",
    "SettingsError",
    "Solution",
    "Solutions",
    "Solver",
    "SolverError",
    "write_corpus",
]

# Loaded on first use, so that `amortize --help` imports neither NumPy nor a solver.
_HOMES = {
    "Amortizer": "api.amortizer",
    **dict.fromkeys(("Decoded", "Solution", "Solutions"), "api.answers"),
    **dict.fromkeys(("Model", "Outcome", "Request", "Solver"), "methods.solver.protocol"),
    "Constraints": "problem.constraints",
    "Explanation": "api.explaining.explanation",
    "PreparedModel": "formats.given.prepared",
    "write_corpus": "formats.corpus_writer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
