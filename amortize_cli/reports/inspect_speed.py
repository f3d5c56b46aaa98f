"""How much faster `auto` is than the baseline, from timing both on `inspect`'s sample."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from amortize_cli.base.settings import Settings
from amortize_cli.problem.work import FEASIBLE, UNKNOWN
from amortize_cli.reports.inspect_sample import Solved
from amortize_cli.runs.baseline_sample import MIN_ROWS, time_baseline
from amortize_cli.schedule.batch import Sample

PEER = "CP-SAT"
PEER_SHARE, MAX_PEER_ROWS = 0.1, 300
# However many programs are timed, a whole run can differ by this factor: the sample is solved in
# small rounds and out of order, and a machine's load varies.
NOISE = 2
KEYS = ("auto_seconds", "peer_seconds", "speedup", "speedup_range")


def measure_speed(
    samples: list[Sample],
    solved: Solved,
    classifying: float,
    valid: int,
    classes: int,
    seconds: float,
) -> dict[str, Any]:
    """Scale both times to the corpus. Finding its classes, `classifying`, is a cost to both."""
    found: dict[str, Any] = {"peer": PEER, "peer_sampled": 0, **dict.fromkeys(KEYS)}
    # The time of a program that was cut short says nothing of what it needs.
    if not (tried := len(solved.status)) or np.isin(solved.status, (FEASIBLE, UNKNOWN)).any():
        return found
    found["auto_seconds"] = ours = classifying + solved.seconds * valid / tried
    timings = time_baseline(samples[: min(tried, MAX_PEER_ROWS)], Settings(), PEER_SHARE * seconds)
    if not (mean := float(np.mean(timings.solves or timings.first))):
        return found
    timed, theirs = len(timings.solves), classifying + mean * valid + timings.build * classes
    found |= {"peer_sampled": timed, "peer_seconds": theirs, "speedup": theirs / ours}
    if timed >= MIN_ROWS:
        error = (
            float(np.std(timings.solves, ddof=1)) / math.sqrt(timed) * (1 - timed / valid) ** 0.5
        )
        factor = NOISE * math.exp(2 * error / mean)  # two standard errors, and never below 0
        found["speedup_range"] = [theirs / ours / factor, theirs / ours * factor]
    return found
