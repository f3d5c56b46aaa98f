"""Finding variables and rows by name."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Sequence


class NameIndex:
    """Finds names in any letter case, as long as only one fits."""

    def __init__(self, names: Sequence[str | None]) -> None:
        self._exact = {name: index for index, name in enumerate(names) if name is not None}
        spellings = Counter(name.casefold() for name in self._exact)
        self._folded = {
            n.casefold(): i for n, i in self._exact.items() if spellings[n.casefold()] == 1
        }

    def find(self, name: str) -> int | None:
        name = name.strip()
        return self._exact.get(name, self._folded.get(name.casefold()))

    def guess(self, name: str) -> str:
        """Return a question to put after a name that is not found, or nothing."""
        close = difflib.get_close_matches(name.strip(), list(self._exact)[:5000], 1)
        return f" (is it {close[0]}?)" if close else ""
