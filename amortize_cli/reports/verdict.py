"""Whether `auto` will pay on an inspected corpus, and whether the papers' theorems would."""

from __future__ import annotations

from typing import Any

from amortize_cli.reports.cells import percent, ratio

# Saving half of the solver's calls is a speedup of 2, about what the paper's theorems reach.
PAYING_SHARE, PAYING_SPEEDUP = 0.5, 2
LEVEL_SPEEDUP = 1.25
SHARED_CLASS_SHARE = 0.1
# Fewer programs may show no repeats merely for being few, and their time is mostly set-up.
CONVINCING_SAMPLE = 200

Json = dict[str, Any]


def verdicts(findings: Json) -> dict[str, str]:
    """Each verdict is yes, no or unknown."""
    reuse, why = _reuse(findings)
    return {
        "verdict": _auto(findings),
        "reason": speed(findings),
        "reuse_verdict": reuse,
        "reuse_reason": why,
    }


def rounded(number: float) -> str:
    """An estimate deserves two digits."""
    return f"{float(f'{number:.2g}'):,.10g}"


def speed(findings: Json) -> str:
    speedup, peer = findings["speedup"], findings["peer"]
    if not findings["valid"]:
        return "unknown, as the corpus has no valid row."
    if unproven := _unproven(findings):
        return (
            f"unknown, as auto ran out of time on {unproven:,} of {findings['sampled']:,} "
            f"programs. Raise --seconds, or plan on --gap or --time-limit."
        )
    if not findings["sampled"]:
        return f"unknown, as no program was solved. Raise {_limiting_option(findings)}."
    if speedup is None:
        return f"unknown, as {peer} could not be timed."
    if 1 / LEVEL_SPEEDUP < speedup < LEVEL_SPEEDUP:
        text = f"about as fast as {peer}"
    else:
        side = "faster" if speedup > 1 else "slower"
        text = f"about {rounded(max(speedup, 1 / speedup))} times {side} than {peer}"
    doubt = "" if findings["speedup_range"] else " That is a rough guess, from very few programs."
    return f"auto, the default scheme, will be {text} on this corpus.{doubt}"


def _auto(findings: Json) -> str:
    sampled, speedup = findings["sampled"], findings["speedup"]
    if speedup and sampled >= CONVINCING_SAMPLE:
        return "yes" if speedup >= PAYING_SPEEDUP else "no"
    if sampled and findings["proven_without_solver"] >= PAYING_SHARE * sampled:
        return "yes"
    return "unknown" if _is_too_few(findings) else "no"


def _reuse(findings: Json) -> tuple[str, str]:
    valid, optimal = findings["valid"], findings["statuses"].get("optimal", 0)
    if not valid:
        return "unknown", "The corpus has no valid row."
    distinct = findings["distinct_solutions_within_classes"]
    repeats = f"{percent(optimal - distinct, optimal)} of the optima repeat one of their class"
    ceiling = (
        f"a speedup of {ratio(max(optimal, 1) / max(distinct, 1))} at most from an empty cache"
    )
    ceiling += " on this sample" * (findings["sampled"] < valid)
    if optimal and optimal - distinct >= PAYING_SHARE * optimal:
        return "yes", f"{repeats}, which allows the exact theorems {ceiling}."
    shares_classes = findings["instances_in_known_class"] >= SHARED_CLASS_SHARE * valid
    if not shares_classes and findings["classes_complete"]:
        return "no", "They reuse solutions within a class, and nearly every program has its own."
    if _is_too_few(findings):
        return (
            "unknown",
            f"Too few programs were solved to tell. Raise {_limiting_option(findings)}.",
        )
    return "no", f"{repeats}, for {ceiling}. A cache warmed on more programs may do better."


def _is_too_few(findings: Json) -> bool:
    sampled = findings["sampled"]
    enough = max(min(findings["valid"], CONVINCING_SAMPLE), 1)
    return sampled < enough or 2 * _unproven(findings) > sampled


def _limiting_option(findings: Json) -> str:
    return "--sample" if findings["sample_limited_by"] == "sample" else "--seconds"


def _unproven(findings: Json) -> int:
    return sum(findings["statuses"].get(name, 0) for name in ("feasible", "unknown"))
