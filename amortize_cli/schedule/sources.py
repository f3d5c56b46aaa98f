"""The names that an answer can give as its source."""

from __future__ import annotations

from amortize_cli.methods.table import METHODS

REUSE = "most-frequent", "top-k", "net", "thm1", "margin", "thm2", "thm3"


def source_names() -> tuple[str, ...]:
    """Cheapest first: a program answered in parts is credited to the costliest that it needed."""
    return *METHODS, *REUSE, "solver"
