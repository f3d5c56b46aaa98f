"""What the rewriters of MPS and LP files share."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from decimal import Decimal


@dataclass
class Rewritten:
    """The text for HiGHS, and what to apply to its reading afterwards. Names are escaped."""

    text: str = ""
    sense: str = "min"
    binaries: set[str] = field(default_factory=set)
    # Signed: a constraint runs from its right-hand side to that plus the range.
    ranges: dict[str, Decimal] = field(default_factory=dict)
    # The bound that a constraint lacks, of `low <= sum <= high` or `high >= sum >= low`.
    lower: dict[str, float] = field(default_factory=dict)
    upper: dict[str, float] = field(default_factory=dict)
    # The file's own name, if any, for each constraint that was given another.
    labels: dict[str, str] = field(default_factory=dict)
    # The positions of the user cuts among the constraints.
    cuts: list[int] = field(default_factory=list)


def escape(text: str, unsafe: str) -> str:
    """Percent-encode `%`, and whatever matches the regular expression `unsafe`.

    Both formats allow `%` in a name, so this hides the characters that HiGHS would misread, and
    `urllib.parse.unquote` undoes it.
    """
    return re.sub(f"%|{unsafe}", lambda m: "".join(f"%{b:02X}" for b in m[0].encode()), text)
