"""What goes into `report.json`. docs/formats.md explains each key."""

from __future__ import annotations

import platform
from collections import Counter
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from amortize_cli import __version__
from amortize_cli.formats.metrics import quality
from amortize_cli.runs.baseline_sample import NO_ESTIMATE, Estimate
from amortize_cli.runs.own_answers import had_seen_corpus

LIBRARIES = ("ortools", "highspy", "numba", "numpy", "pyarrow")
RANKS, ANSWERED = ("status", "later"), ("optimal", "feasible")
CALLS = (
    "solver_calls",
    "lp_calls",
    "compilations",
    "failed_compilations",
    "decomposed",
    "networks_trained",
    "classes",
)


def valid_instances(counts: Counter[str]) -> int:
    return sum(_named(counts, "status").values()) - counts["status:invalid"]


def summarise(
    counts: Counter[str], scheme: str, baseline: Estimate = NO_ESTIMATE
) -> dict[str, Any]:
    statuses, seconds = _named(counts, "status"), counts["inference_seconds"]
    calls, estimated = counts["solver_calls"], baseline.seconds is not None and seconds > 0
    clock_speedup = baseline.seconds / seconds if baseline.seconds and estimated else None
    return {
        "cache_had_seen_corpus": had_seen_corpus(counts),
        "instances": sum(statuses.values()),
        "answers": sum(counts[f"{rank}:{status}"] for rank in RANKS for status in ANSWERED),
        "unproven_later_ranks": counts["later:feasible"] + counts["later:unknown"],
        **{name: counts[name] for name in CALLS},
        "speedup": valid_instances(counts) / calls if calls else None,
        "inference_seconds": seconds,
        "clock_speedup": 1.0 if scheme == "baseline" else clock_speedup,
        "clock_speedup_estimated": estimated,
        "baseline_sample_rows": baseline.rows,
        **quality(counts),
        "sources": _named(counts, "source"),
        "statuses": statuses,
    }


def provenance() -> dict[str, Any]:
    versions = {"amortize": __version__, "python": platform.python_version()}
    return {
        "finished_at": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "versions": versions | {name: version(name) for name in LIBRARIES},
    }


def _named(counts: Counter[str], prefix: str) -> dict[str, int]:
    named = ((key.partition(":"), count) for key, count in counts.most_common())
    return {name: count for (kind, _, name), count in named if kind == prefix}
