"""The relative gaps of a run, in words."""

from __future__ import annotations

from typing import NamedTuple


class Gaps(NamedTuple):
    """Named as in `report.json`."""

    mean_gap: float | None  # of the finite ones
    worst_gap: float | None  # None if one is not finite
    unbounded_gaps: float

    def describe(self, unanswered: float) -> str:
        text = "none is known"
        if self.mean_gap is not None:
            worst = "unbounded" if self.worst_gap is None else _percent(self.worst_gap)
            text = f"mean {_percent(self.mean_gap)}, worst {worst}"
        reasons = {
            "with no bound or the value 0": self.unbounded_gaps,
            "with no answer": unanswered,
        }
        if left_out := [f"{count:,.0f} {why}" for why, count in reasons.items() if count]:
            text += f" (not counting {' and '.join(left_out)})"
        return text


def _percent(share: float) -> str:
    return f"{share:,.0%}" if 1 <= share < 1e6 else f"{100 * share:.3g}%"
