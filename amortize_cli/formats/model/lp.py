"""Rewriting what solvers and modelling tools put in LP files and HiGHS refuses.

Lines keep their numbers, so that HiGHS's messages point into the user's file.
"""

from __future__ import annotations

import re
from functools import partial

from amortize_cli.formats.model.rewriting import Rewritten, escape

_FLAGS = re.IGNORECASE | re.MULTILINE
# `x[1,2]` is a name; `[ x * y ]` and `2[x^2]` are quadratic terms.
_SUBSCRIPT = r"(?<=[\w\]])\[[^\s\[\]^*]*\]"
_COMMENT = re.compile(r"\\.*")
_KEYWORDS = {
    "cuts": r"user[ \t]+cuts",
    "not_linear": r"sos|general[ \t]+constraints",
    "rows": r"subject\s+to|such\s+that|st\.?|s\.t\.|lazy[ \t]+constraints([ \t]+[1-3](?=\s*$))?",
    "binary": r"bin|binary|binaries",
    "objective": r"(max|min)(imi[sz]e|imum)?",
    "other": r"bounds?|gen|generals?|integers?|semi-continuous|semis?|end",
}
# As for HiGHS, a keyword starts a section if it starts a line and is no label.
_KEYWORD = "|".join(f"(?P<{kind}>{spellings})" for kind, spellings in _KEYWORDS.items())
_HEADING = re.compile(rf"^[^\S\n]*({_KEYWORD})(?![^-+\s]|\s*:)", _FLAGS)
_COMPARISON = re.compile(r"[<>=]+")
_NUMBER = r"[-+]?[ \t]*((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)"
# The label and left side of a range. `0 <= 1` is a whole constraint, whatever follows it.
_RANGE_START = re.compile(
    rf"^[ \t]*([^\s:]++\s*::?\s*)?(?P<side>{_NUMBER})\s*"
    rf"((?P<rising><=?+|=<)|>=?+|=>)(?!\s*{_NUMBER}[ \t]*$)"
    r"(?=[^<>=:]++(?(rising)=?<|=?>))",
    _FLAGS,
)


def clean_lp(text: str) -> Rewritten:
    text = _COMMENT.sub("", escape(text, _SUBSCRIPT))
    result = Rewritten()
    headings = list(_HEADING.finditer(text))
    starts = [heading.start() for heading in headings] + [len(text)]
    parts, constraints = [text[: starts[0]]], 0
    for heading, end in zip(headings, starts[1:], strict=True):
        title, body = heading[0], text[heading.end() : end]
        if heading["not_linear"] and not body.strip():
            title = ""
        elif heading["binary"]:
            result.binaries.update(body.split())
        elif heading["rows"] or heading["cuts"]:
            title = "Subject To " + _line_ends(title)
            body = _RANGE_START.sub(partial(_take_left_side, result), body)
            first, constraints = constraints, constraints + len(_COMPARISON.findall(body))
            if heading["cuts"]:
                result.cuts += range(first, constraints)
        parts += title, body
    result.text = "".join(parts)
    return result


def _take_left_side(result: Rewritten, start: re.Match[str]) -> str:
    """Leave `sum <= high` of a range, under a label that no escaped name can have."""
    label = f"%range{len(result.lower) + len(result.upper)}"
    result.labels[label] = (start[1] or "").rstrip().rstrip(":").rstrip()
    sides = result.lower if start["rising"] else result.upper
    sides[label] = float("".join(start["side"].split()))
    return f"{label}: {_line_ends(start[0])}"


def _line_ends(text: str) -> str:
    return "\n" * text.count("\n")
