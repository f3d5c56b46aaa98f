"""Whether amortizing will pay on an inspected corpus, and why."""

from __future__ import annotations

from typing import Any

from amortize_cli.reports.cells import percent, ratio

# Saving half of the solver's calls is a speedup of 2, about what the paper's theorems reach.
PAYING_SHARE = 0.5
SHARED_CLASS_SHARE = 0.1
# Fewer programs of a larger corpus may show no repeats merely for being few.
CONVINCING_SAMPLE = 200


def verdict(findings: dict[str, Any]) -> dict[str, str]:
    """Return `verdict`, one of yes, no and unknown, and its `reason`."""
    answer, reason = _judged(findings)
    return {"verdict": answer, "reason": reason}


def _judged(findings: dict[str, Any]) -> tuple[str, str]:
    valid, sampled, spared = (findings[k] for k in ("valid", "sampled", "proven_without_solver"))
    if not valid:
        return "unknown", "The corpus has no valid row."
    optimal = findings["statuses"].get("optimal", 0)
    distinct = findings["distinct_solutions_within_classes"]
    auto_pays = sampled > 0 and spared >= PAYING_SHARE * sampled
    auto = f"auto answered {percent(spared, sampled)} without the solver"
    repeats = f"{percent(optimal - distinct, optimal)} of the optima repeat one of their class"
    ceiling = f"a speedup of {ratio(optimal / max(distinct, 1))} at most from an empty cache"
    ceiling += " on this sample" * (sampled < valid)
    theorems = f" The theorems gain little: {repeats}, for {ceiling}." * (optimal > 0)
    bare = sum(s["instances"] - s["instances_with_own_rows"] for s in findings["structures"])

    if optimal and optimal - distinct >= PAYING_SHARE * optimal:
        return "yes", f"{repeats}, which allows the exact theorems {ceiling}; {auto}."
    if auto_pays and findings["decomposed"] >= PAYING_SHARE * sampled:
        return "yes", f"With the default scheme: the programs fall into parts, and {auto}."
    if auto_pays and bare >= PAYING_SHARE * valid:
        return (
            "yes",
            f"With the default scheme: a structure is named, and {auto}.{theorems}",
        )
    shares_classes = findings["instances_in_known_class"] >= SHARED_CLASS_SHARE * valid
    if not shares_classes and findings["classes_complete"]:
        reason = "Nearly every program has constraints of its own, so there is little to reuse."
        return "no", reason + auto_pays * f" Even so, {auto}: time it with `amortize compare`."
    if auto_pays:
        return "yes", f"With the default scheme: {auto}.{theorems}"
    if sampled < min(valid, CONVINCING_SAMPLE) or 2 * _unproven(findings) > sampled:
        option = "--sample" if findings["sample_limited_by"] == "sample" else "--seconds"
        return "unknown", f"Too few programs were solved to tell. Raise {option}."
    return "no", f"Only {repeats}, and {auto}. A cache warmed on more programs may do better."


def _unproven(findings: dict[str, Any]) -> int:
    return sum(findings["statuses"].get(name, 0) for name in ("feasible", "unknown"))
