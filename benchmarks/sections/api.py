"""One call at a time on the commonest SRL class, once `solve_many` has made it familiar."""

from __future__ import annotations

import itertools
import statistics
import sys
import time
from collections import Counter

from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer
from benchmarks.bench import Bench
from benchmarks.harness import answered_by, figure, print_table
from benchmarks.peers import expert
from benchmarks.reference import ANSWER_COLUMNS, fault_of, read

WARM_UPS, ROUNDS = 20, 31


def api(bench: Bench) -> None:
    bench.require("srl-test")
    instances = list(read(bench.corpora["srl-test"]))
    # With a single candidate there is nothing to decide.
    smallest = min(len(one.gains) for one in instances)
    common = statistics.mode(one.constraints for one in instances if len(one.gains) > smallest)
    instances = [one for one in instances if one.constraints is common]
    constraints = LinearConstraint(common.matrix, common.lower, common.upper)
    amortizer = Amortizer()
    for _ in range(WARM_UPS):
        amortizer.solve_many([one.gains for one in instances], constraints)
    prepared = amortizer.prepare(constraints)
    calls = {
        "expert": lambda gains: expert(gains, common),
        "solve": lambda gains: amortizer.solve(gains, constraints),
        "solve, prepared": lambda gains: amortizer.solve(gains, prepared),
    }
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for _, name in itertools.product(range(ROUNDS), calls):
        start = time.perf_counter()
        for one in instances:
            calls[name](one.gains)
        seconds[name].append((time.perf_counter() - start) / len(instances))

    sources: Counter[str] = Counter()
    for one, given in itertools.product(instances, (constraints, prepared)):
        solution = amortizer.solve(one.gains, given)
        answer = {column: getattr(solution, column) for column in ANSWER_COLUMNS}
        if fault := fault_of(one, answer, one.gains @ expert(one.gains, common)):
            sys.exit(f"solve on srl-test, row {one.row}: {fault}")
        sources[solution.source] += 1
    figures = (figure(1e6 * statistics.median(times)) for times in seconds.values())
    row = [bench.corpora.label("srl-test"), *figures, answered_by(sources)]
    print_table("One call, microseconds", ["Corpus", *calls, "Answered by"], [row])
