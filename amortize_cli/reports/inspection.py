"""The findings of `amortize inspect`, for people to read."""

from __future__ import annotations

import itertools
from typing import Any

from amortize_cli.reports.cells import MISSING, Column, percent, printable
from amortize_cli.reports.terminal import grid, wrap
from amortize_cli.reports.verdict import rounded, speed

MAX_SIZE_ROWS, MAX_STRUCTURES = 24, 5
SIZE_HEADINGS = ("Instances", "Classes", "Solved", "Distinct solutions", "Top solution")
NGRAM_HEADINGS = ("Tag n-grams", "Occurrences", "Distinct", "Repeats")
SAMPLE_LIMITS = {
    "sample": "raise --sample for more",
    "time": "time ran out; raise --seconds for more",
    "memory": "more would not fit in memory",
}

Json = dict[str, Any]


def describe(findings: Json, width: int) -> str:
    def paragraph(lines: list[str]) -> list[str]:
        return [part for line in lines for part in wrap(printable(line), width, "  ")]

    reuse = f"{findings['reuse_verdict'].capitalize()}. {findings['reuse_reason']}"
    blocks = [
        paragraph([f"Speed: {speed(findings)}", *_measured(findings), *_why(findings)]),
        paragraph(_corpus(findings)),
        _sizes(findings["by_size"], findings["size_unit"]),
        paragraph(_solutions(findings)),
        _ngrams(findings["tag_ngrams"]),
        paragraph([f"Would the papers' theorems pay too? {reuse}"]),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _measured(findings: Json) -> list[str]:
    if findings["auto_seconds"] is None:
        return []
    line = f"Time: about {_duration(findings['auto_seconds'])} for all programs with auto"
    if (theirs := findings["peer_seconds"]) is not None:
        timed, ends = findings["peer_sampled"], findings["speedup_range"]
        line += f", and {_duration(theirs)} with {findings['peer']} (--scheme baseline), which was"
        line += (
            f" timed on {timed:,} of them" if timed else " too slow to be timed on more than one"
        )
        if ends:
            line += f"; that leaves a range of {rounded(ends[0])} to {rounded(ends[1])} times"
    return [f"{line}. Start-up and reading come on top. `amortize compare` measures whole runs."]


def _duration(seconds: float) -> str:
    units = ("days", 86400), ("hours", 3600), ("minutes", 60), ("s", 0.5)
    name, size = next((unit for unit in units if seconds >= 2 * unit[1]), ("ms", 1e-3))
    return f"{rounded(seconds if name == 's' else seconds / size)} {name}"


def _why(findings: Json) -> list[str]:
    if not (sampled := findings["sampled"]):
        return []
    shares = (f"{name} {percent(count, sampled)}" for name, count in findings["sources"].items())
    line = f"Why: auto proved {percent(findings['proven_without_solver'], sampled)} of the sample"
    line += f" without the solver (answered by {', '.join(shares)})."
    if parts := findings["decomposed"]:
        line += f" It solved {percent(parts, sampled)} in independent parts."
    classes, valid = findings["classes"], findings["valid"]
    if sharing := findings["instances_sharing_a_matrix"]:
        return [f"{line} {sharing:,} programs with their own bounds share their matrix's set-up."]
    if not findings["classes_complete"]:
        return [f"{line} There are more than {classes:,} classes of constraints."]
    if 2 * classes > valid:
        return [f"{line} With {classes:,} classes for {valid:,} programs, little set-up is shared."]
    return [f"{line} The {valid:,} programs share the set-up of {classes:,} class(es)."]


def _corpus(findings: Json) -> list[str]:
    valid, instances = findings["valid"], findings["instances"]
    lines = [f"Programs: {instances:,}, all valid"]
    if findings["invalid"]:
        lines = [
            f"Programs: {instances:,}, of which {findings['invalid']:,} invalid "
            f"(by column: {_listed(findings['invalid_by_column'])})",
            f"First invalid: {findings['first_error']}",
        ]
    if not valid:
        return lines
    lines += map(_structure, findings["structures"][:MAX_STRUCTURES])
    if others := findings["structures"][MAX_STRUCTURES:]:
        lines.append(f"Other structures: {len(others):,}, which --json lists")
    least = "" if findings["classes_complete"] else "at least "
    lines.append(
        f"Classes: {least}{findings['classes']:,}; "
        f"{least}{percent(findings['instances_in_known_class'], valid)} of the programs have "
        f"the constraints of an earlier one"
    )
    if findings["keys"]:
        least = "" if findings["keys_complete"] else "at least "
        line = f"Keys: {least}{findings['keys']:,}"
        if split := findings["keys_with_several_classes"]:
            share = percent(findings["instances_under_such_keys"], valid)
            examples = (f"{key['key']!r} ({key['classes']:,})" for key in findings["example_keys"])
            line += f"; {least}{split:,} of them, with {share} of the programs, cover several"
            line += f" classes, such as {', '.join(examples)}"
        elif findings["keys_complete"]:
            line += "; each covers one class"
        lines.append(line)
    return lines


def _structure(entry: Json) -> str:
    def spelled(name: str, value: Any) -> str:
        name = name.replace("_", " ")
        if isinstance(value, list | tuple | dict):
            return f"{len(value):,} {name}"
        return name if value is True else f"{name} {value}"

    kind, *details = (v if k == "type" else spelled(k, v) for k, v in entry["structure"].items())
    lengths = " to ".join(dict.fromkeys(f"{entry[end]:,}" for end in ("shortest", "longest")))
    line = f"Structure: {kind}" + f" ({', '.join(details)})" * bool(details)
    line += f", in {entry['instances']:,} programs of length {lengths}"
    if own := entry["instances_with_own_rows"]:
        line += f"; {own:,} of them add rows"
    return line


def _sizes(by_size: list[Json], unit: str) -> list[str]:
    """Of too many sizes, the larger ones share rows, as solutions repeat among the small ones."""
    count, rows = min(len(by_size), MAX_SIZE_ROWS), []
    starts = [row + int((len(by_size) - count) * (row / count) ** 3) for row in range(count)]
    for start, stop in itertools.pairwise([*starts, len(by_size)]):
        group = by_size[start:stop]
        total = {name: sum(size[name] for size in group) for name in group[0]}
        ends = dict.fromkeys(f"{size['size']:,}" for size in (group[0], group[-1]))
        top, solved = max(size["top_solution_instances"] for size in group), total["solved"]
        texts = [
            "-".join(ends),
            *(f"{total[name]:,}" for name in ("instances", "classes", "solved")),
            f"{total['distinct_solutions']:,}" if solved else MISSING,
            percent(top, solved) if solved else MISSING,
        ]
        rows.append(texts)
    return _numbers((unit.capitalize(), *SIZE_HEADINGS), rows)


def _ngrams(counts: list[Json]) -> list[str]:
    rows = [
        [f"n = {n}", f"{seen:,}", f"{distinct:,}", percent(seen - distinct, seen)]
        for n, seen, distinct in map(dict.values, counts)
    ]
    return _numbers(NGRAM_HEADINGS, rows)


def _numbers(headings: tuple[str, ...], rows: list[list[str]]) -> list[str]:
    named = [Column(heading, True) for heading in headings]
    return grid(named, [[[text] for text in row] for row in rows]) if rows else []


def _solutions(findings: Json) -> list[str]:
    sampled, limit = findings["sampled"], findings["sample_limited_by"]
    if not sampled:
        return [f"Tried: nothing ({SAMPLE_LIMITS[limit]})"] if limit else []
    scope = f"a random sample of {sampled:,}" if limit else f"all {sampled:,}"
    lines = [f"Tried: {scope} ({_listed(findings['statuses'])})"]
    if limit:
        lines[0] += f"; {SAMPLE_LIMITS[limit]}. A sample repeats itself less than its corpus does."
    if optimal := findings["statuses"].get("optimal"):
        tops = (
            f"the top {top['solutions']:,} for {percent(top['instances'], optimal)}"
            for top in findings["top_solutions"]
        )
        lines += [
            f"Distinct solutions: {findings['distinct_solutions']:,}, of which "
            f"{findings['solutions_seen_once']:,} seen once; "
            f"{findings['distinct_solutions_within_classes']:,} if counted class by class",
            f"Skew: {findings['solutions_covering_half']:,} solution(s) are optimal for half of "
            f"the programs; {', '.join(tops)}",
        ]
    return lines
