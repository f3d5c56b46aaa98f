"""What no sum of counts can tell of a run: its gaps, and its first infeasible program."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amortize_cli.base.arrow import from_strings, to_numpy
from amortize_cli.formats.solutions import as_labels, best_only
from amortize_cli.runs.checkpoints import Checkpoints, Segment


def relative_gaps(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Infinite without a bound, and where the value is 0 and the bound is not."""
    with np.errstate(all="ignore"):
        gaps = np.where(bounds == values, 0.0, abs(bounds - values) / abs(values))
    return np.where(np.isnan(gaps), np.inf, gaps)


class Outcomes:
    """Reads only those checkpoints whose counts say that there is something to find."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints = checkpoints
        self._segments: dict[str, list[Segment]] = {"feasible": [], "infeasible": []}
        self._answered = 0

    def add(self, segment: Segment, counts: dict[str, int]) -> None:
        self._answered += counts.get("status:optimal", 0) + counts.get("status:feasible", 0)
        for status, segments in self._segments.items():
            if counts.get(f"status:{status}"):
                segments.append(segment)

    def report(self) -> dict[str, Any]:
        share, worst, unbounded = 0.0, 0.0, 0
        for table in self._programs("feasible"):
            gaps = relative_gaps(*(to_numpy(table[n].combine_chunks()) for n in ("value", "bound")))
            finite = gaps[np.isfinite(gaps)]
            share += float((finite / self._answered).sum())  # A plain sum could overflow.
            worst = max(worst, float(finite.max(initial=0)))
            unbounded += len(gaps) - len(finite)
        bounded = self._answered - unbounded
        infeasible = next(self._programs("infeasible"), None)
        return {
            "mean_gap": min(share * (self._answered / bounded), worst) if bounded else None,
            "worst_gap": worst if bounded and not unbounded else None,
            "unbounded_gaps": unbounded,
            "first_infeasible_id": infeasible and as_labels(infeasible["id"][:1])[0].as_py(),
        }

    def _programs(self, status: str) -> Iterator[pa.Table]:
        for segment in self._segments[status]:
            table = best_only(self._checkpoints.table(segment))
            yield table.filter(pc.equal(table["status"], from_strings([status])[0]))
