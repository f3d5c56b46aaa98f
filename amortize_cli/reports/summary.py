"""The few lines that a run prints when it ends."""

from __future__ import annotations

from typing import Any


def summary(report: dict[str, Any]) -> str:
    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in counts.items())

    calls = f"{report['solver_calls']:,}"
    if report["speedup"] is not None:
        calls += f" (speedup {report['speedup']:,.2f})"
    inference = f"{report['inference_seconds']:.3g} s"
    if report["clock_speedup_estimated"]:
        inference += f" (clock speedup about {report['clock_speedup']:,.1f}, estimated)"
    lines = [
        f"Programs: {report['instances']:,} ({listed(report['statuses'])})",
        f"Answered by: {listed(report['sources']) or 'nothing'}",
        f"Solver calls: {calls}",
        f"Inference: {inference}",
    ]
    if report["f1"] is not None:
        lines.append(f"F1: {report['f1']:.2f}")
    return "\n".join(lines)
