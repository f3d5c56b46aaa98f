"""Rewriting what Gurobi and CPLEX put in LP files and HiGHS refuses. Lines keep their numbers."""

from __future__ import annotations

import re

from amortize_cli.formats.model.escaping import escape

# `x[1,2]` is a name; `[ x * y ]` and `2[x^2]` are quadratic terms.
_SUBSCRIPT = r"(?<=[\w\]])\[[^\s\[\]^*]*\]"
_LAZY = re.compile(r"^[ \t]*lazy[ \t]+constraints[ \t]*$", re.IGNORECASE | re.MULTILINE)


def clean_lp(text: str) -> str:
    return _LAZY.sub("Subject To", escape(text, _SUBSCRIPT))
