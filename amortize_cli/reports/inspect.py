"""`amortize inspect`: check and count every row, then solve a sample. Nothing is written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from amortize_cli.base import clock
from amortize_cli.formats.corpus.classify import Classifier
from amortize_cli.formats.corpus.files import Corpus
from amortize_cli.problem.work import INFEASIBLE, OPTIMAL, STATUSES
from amortize_cli.reports.input_sizes import Ruler
from amortize_cli.reports.inspect_census import Census
from amortize_cli.reports.inspect_sample import Reservoir, Solved, solve_within
from amortize_cli.reports.inspect_speed import measure_speed
from amortize_cli.reports.redundancy import Redundancy, solution_hashes, tag_ngrams
from amortize_cli.reports.verdict import verdicts
from amortize_cli.runs.options import RunOptions
from amortize_cli.runs.pipes import open_inputs, pipes_copied
from amortize_cli.runs.signals import signals_interrupt
from amortize_cli.schedule.sources import source_names

EXAMPLE_KEYS = 3
TOP_SOLUTIONS = (1, 10, 100, 1000)

Json = dict[str, Any]


def inspect_corpus(
    corpus: Sequence[Path],
    constraints: Path | None,
    keep: Sequence[str],
    on_error: str,
    sample: int,
    seconds: float,
    seed: int,
    quiet: bool,
) -> Json:
    """Return the findings, as docs/reports.md describes them."""

    def progress(action: str, total: int) -> tqdm:
        return tqdm(desc=action, total=total, unit=" rows", leave=False, disable=quiet or None)

    inputs = RunOptions(tuple(corpus), constraints=constraints, keep=tuple(keep))
    census, reservoir = Census(), Reservoir(sample, seed)
    with signals_interrupt(), pipes_copied(inputs) as inputs:
        opened = open_inputs(inputs)
        with progress("Checking", opened.rows) as bar:
            classifying = _check(opened, on_error, census, reservoir, bar.update)
        opened.confirm_unchanged()
    samples = reservoir.shuffled()
    with progress("Solving", len(samples)) as bar:
        solved = solve_within(samples, seconds, bar.update)

    optimal, valid = solved.status == OPTIMAL, census.instances_by_size.total()
    hashes, ruler = solution_hashes(solved.active_offsets, solved.active), census.rulers.ruler
    redundancy = Redundancy.of(solved.sizes[optimal], hashes[optimal])
    # The theorems reuse a solution within its class only.
    per_class = Redundancy.of(solved.classes[optimal], hashes[optimal])
    limit = "memory" if len(samples) < min(sample, valid) else "sample"
    limit = "time" if len(solved.status) < len(samples) else limit
    findings: Json = {
        "format_version": 1,
        "files": [file.source.name for file in opened.files],
        "instances": opened.rows,
        "valid": valid,
        "invalid": opened.rows - valid,
        "invalid_by_column": dict(census.faults_by_column.most_common()),
        "first_error": census.first_fault,
        **_classes(census),
        "structures": _structures(census),
        **_keys(census),
        "sampled": len(solved.status),
        "sample_limited_by": limit if len(solved.status) < valid else None,
        **_solutions(solved, redundancy, per_class),
        "size_unit": f"{ruler.unit}s",
        "by_size": _by_size(census, redundancy, ruler),
        "tag_ngrams": _ngrams(solved, ruler),
    }
    findings |= measure_speed(samples, solved, classifying, valid, findings["classes"], seconds)
    return findings | verdicts(findings)


def _check(
    corpus: Corpus,
    on_error: str,
    census: Census,
    reservoir: Reservoir,
    progress: Callable[[int], object],
) -> float:
    """Count and sample every row. Return the seconds that finding the classes took."""
    classifier, seconds = Classifier(corpus.constraints, shares_matrices=True), 0.0
    for file in corpus.files:
        with closing(file.read(file.first_row, file.stop, keys=True)) as reader:
            for rows in reader:
                started = clock.now()
                batch = classifier.batch(rows)
                seconds += clock.now() - started
                if rows.faults and on_error == "stop":
                    raise rows.first_error()
                census.add(rows, batch)
                reservoir.offer(rows, batch)
                progress(len(rows))
    return seconds


def _classes(census: Census) -> Json:
    members = census.instances_by_class.values()
    return {
        "classes": len(members),
        "classes_complete": census.classes_complete,
        "instances_sharing_a_matrix": census.sharing_a_matrix,
        "largest_class": max(members, default=0),
        "instances_in_known_class": sum(members) - len(members),
    }


def _structures(census: Census) -> list[Json]:
    found: list[Json] = [
        {
            "structure": {"type": type(structure).__name__.lower(), **structure.arguments()},
            "instances": lengths.total(),
            "instances_with_own_rows": census.with_own_rows[structure],
            "shortest": min(lengths),
            "longest": max(lengths),
        }
        for structure, lengths in census.lengths_by_structure.items()
    ]
    return sorted(found, key=lambda entry: -entry["instances"])


def _keys(census: Census) -> Json:
    split = sorted(census.split_key_names, key=lambda key: -census.classes_by_key[key])
    return {
        "keys": len(census.classes_by_key),
        "keys_complete": census.keys_complete,
        "keys_with_several_classes": len(split),
        "instances_under_such_keys": sum(census.instances_by_key[key] for key in split),
        "example_keys": [
            {"key": census.split_key_names[key], "classes": census.classes_by_key[key]}
            for key in split[:EXAMPLE_KEYS]
        ],
    }


def _solutions(solved: Solved, redundancy: Redundancy, per_class: Redundancy) -> Json:
    def named(names: tuple[str, ...], codes: np.ndarray) -> dict[str, int]:
        return {names[code]: count for code, count in Counter(codes.tolist()).most_common()}

    proven, counts = np.isin(solved.status, (OPTIMAL, INFEASIBLE)), redundancy.counts
    return {
        "statuses": named(STATUSES, solved.status),
        "sources": named(source_names(), solved.source),
        "proven_without_solver": int(
            np.sum(proven & (solved.source != source_names().index("solver")))
        ),
        "decomposed": solved.decomposed,
        "distinct_solutions": len(counts),
        "distinct_solutions_within_classes": len(per_class.counts),
        "solutions_seen_once": int(np.sum(counts == 1)),
        "solutions_covering_half": redundancy.covering(0.5),
        "top_solutions": [
            {"solutions": top, "instances": int(counts[:top].sum())}
            for top in TOP_SOLUTIONS
            if top <= len(counts)
        ],
    }


def _by_size(census: Census, redundancy: Redundancy, ruler: Ruler) -> list[Json]:
    sizes, instances, solutions = (array.tolist() for array in redundancy.by_size())
    solved, distinct = (dict(zip(sizes, each, strict=True)) for each in (instances, solutions))
    # The last entry of a size wins, and backwards that is its most frequent solution.
    top = dict(zip(redundancy.sizes[::-1].tolist(), redundancy.counts[::-1].tolist(), strict=True))
    return [
        {
            "variables": size,
            "instances": count,
            "classes": census.classes_by_size[size],
            "solved": solved.get(size, 0),
            "distinct_solutions": distinct.get(size, 0),
            "top_solution_instances": top.get(size, 0),
            "size": ruler.size(size),
        }
        for size, count in sorted(census.instances_by_size.items())
    ]


def _ngrams(solved: Solved, ruler: Ruler) -> list[Json]:
    if not ruler.tag_count:
        return []
    lengths, optimal = np.diff(solved.active_offsets), solved.status == OPTIMAL
    found = tag_ngrams(lengths[optimal], solved.active[optimal.repeat(lengths)], ruler.tag_count)
    return [ngrams._asdict() for ngrams in found]
