"""Hiding from HiGHS the characters of a name that it would misread.

Both formats allow `%` in a name, so `urllib.parse.unquote` undoes this.
"""

from __future__ import annotations

import re


def escape(text: str, unsafe: str) -> str:
    """Percent-encode `%`, and whatever matches the regular expression `unsafe`."""
    return re.sub(f"%|{unsafe}", lambda m: "".join(f"%{b:02X}" for b in m[0].encode()), text)
