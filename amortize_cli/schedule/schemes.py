"""The table of schemes. Each is a list of stages that ends in the solver."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import replace

from amortize_cli.base import clock
from amortize_cli.base.errors import require_extra
from amortize_cli.cache.context import Context, Learn
from amortize_cli.methods.solver.calls import SolverCalls
from amortize_cli.methods.table import METHODS, SPECIALISTS
from amortize_cli.reuse.frequent import Frequent
from amortize_cli.reuse.incumbent import CachedStart
from amortize_cli.reuse.learn import Learner
from amortize_cli.reuse.replay import Replay
from amortize_cli.reuse.scan import MARGIN, REPEAT, SCALED
from amortize_cli.reuse.theorems import ConeTest, Reuse, ScanTest
from amortize_cli.schedule.constants import SPECIALIST_TRY
from amortize_cli.schedule.funds import Rival, Terms
from amortize_cli.schedule.lazy import Lazy, has_lazy_rows
from amortize_cli.schedule.leave import Leave
from amortize_cli.schedule.margin import MarginLearner
from amortize_cli.schedule.pieces import LocksAsRows
from amortize_cli.schedule.planning import MethodStage
from amortize_cli.schedule.scheduler import Scheduler, Slot, Stage
from amortize_cli.schedule.solver import Solve
from amortize_cli.schedule.split import Split


def auto(context: Context) -> Scheduler:
    """The methods see whole batches briefly. What they leave is dear, and goes one at a time."""
    scheduler, learner = Scheduler(context), Learner(context, counts_support=False)
    learn = learner.learn_unless_implied
    argmax, *brief = (MethodStage(context, *entry, learn) for entry in METHODS.items())
    patient = [replace(stage, is_patient=True) for stage in brief]
    scans = ScanTest("thm1"), ScanTest("thm1", SCALED, True), ScanTest("margin", MARGIN, True)
    cone, dear = ConeTest("thm3", context.counts, shift=True), Terms(is_brief=False)
    solve, first_round = Solve(context, SolverCalls(context), learn), _in_turn(brief, True, [])
    leading = len(list(itertools.takewhile(_is_specialist, brief)))
    for_specialists, with_rows = Split(scheduler, needs_specialist=True), LocksAsRows(scheduler)
    scheduler.slots += [
        Slot(argmax, Terms(is_brief=True)),
        *first_round[:leading],
        Slot(Lazy(_for_relaxations(brief, solve)), applies=has_lazy_rows),
        Slot(for_specialists, Terms(True, brief[leading:]), for_specialists.applies),
        *first_round[leading:],
        Slot(with_rows, applies=with_rows.applies),
        Slot(Split(scheduler)),
        Slot(Replay(context), dear),
        Slot(Reuse(context, scans), dear),
        Slot(Reuse(context, [cone]), dear),
        Slot(CachedStart(context)),
        *_in_turn(patient, False, [solve]),
        Slot(solve),
    ]
    return scheduler


def _for_relaxations(methods: list[MethodStage], solve: Solve) -> Scheduler:
    """Most serve a few programs once, which repays no plan but the cheapest."""
    brief = [replace(stage, learn=None) for stage in methods if stage.name in ("simplex", "lp")]
    patient, last = [replace(stage, is_patient=True) for stage in brief], replace(solve, learn=None)
    slots = *_in_turn(brief, True, []), *_in_turn(patient, False, [last]), Slot(last)
    return Scheduler(solve.context, slots)


def for_envelopes(context: Context) -> Scheduler:
    """Only the methods that heed a program's own bounds, after the argmax."""
    names = filter(METHODS.__contains__, ("relaxation", "knapsack", "simplex"))
    stages, leave = [MethodStage(context, name, METHODS[name]) for name in names], Leave()
    return Scheduler(context, [*_in_turn(stages, True, [leave]), Slot(leave)])


def _solver_slots(context: Context, calls: SolverCalls, learn: Learn | None = None) -> list[Slot]:
    lazy = Lazy(Scheduler(context, [Slot(Solve(context, calls))]), learn, at_once=1)
    return [Slot(lazy, applies=has_lazy_rows), Slot(Solve(context, calls, learn))]


def _is_specialist(stage: MethodStage) -> bool:
    return stage.method in SPECIALISTS


def _in_turn(methods: list[MethodStage], is_brief: bool, later: list[Rival]) -> list[Slot]:
    """What is hard for a specialist is harder for the general methods, whatever they promise."""
    slots = []
    for at, method in enumerate(methods):
        terms = Terms(is_brief, [*methods[at + 1 :], *later])
        if _is_specialist(method):
            terms = Terms(is_brief, later, least_try=SPECIALIST_TRY)
        slots.append(Slot(method, terms, method.likely_cost))
    return slots


def _then_solver(
    context: Context, stage: Stage, learn: Learn, calls: SolverCalls | None = None
) -> Scheduler:
    last = _solver_slots(context, calls or SolverCalls(context), learn)
    return Scheduler(context, [Slot(stage), Slot(CachedStart(context)), *last])


def baseline(context: Context) -> Scheduler:
    return Scheduler(context, _solver_slots(context, SolverCalls(context)))


def theorem(context: Context) -> Scheduler:
    settings, learner = context.settings, Learner(context)
    shift, eps = settings.normalize, settings.eps
    tests: list[ScanTest | ConeTest] = []
    if settings.scheme == "thm2":
        tests.append(ScanTest("thm2", REPEAT))
    elif shift:
        # Shifting rounds, so only the plain test finds a repeat whose masks swamp the rest.
        tests += [ScanTest("thm1", SCALED, shift), ScanTest("thm1")]
        tests += [ScanTest("thm1", shift=shift, eps=eps)] if eps else []
    else:
        tests.append(ScanTest("thm1", eps=eps))
    if settings.scheme != "thm1":
        tests.append(ConeTest(settings.scheme, context.counts, shift, eps))
    return _then_solver(context, Reuse(context, tests, learner), learner.learn)


def margin(context: Context) -> Scheduler:
    learner, calls = Learner(context), SolverCalls(context)
    reuse = Reuse(context, [ScanTest("thm1"), ScanTest("margin", MARGIN, shift=True)], learner)
    return _then_solver(context, reuse, MarginLearner(context, calls, learner).learn, calls)


def frequent(context: Context) -> Scheduler:
    settings = context.settings
    size = settings.top_k if settings.scheme == "top-k" else 1
    stage = Frequent(context, settings.scheme, size)
    return _then_solver(context, stage, Learner(context).learn_unless_implied)


def net(context: Context) -> Scheduler:
    require_extra("infnet", "torch")
    with clock.paused():
        from amortize_cli.reuse.net import Net
    return _then_solver(context, Net(context), Learner(context).learn_unless_implied)


SCHEMES: dict[str, Callable[[Context], Scheduler]] = {
    "auto": auto,
    "baseline": baseline,
    "thm1": theorem,
    "thm2": theorem,
    "thm3": theorem,
    "margin": margin,
    "most-frequent": frequent,
    "top-k": frequent,
    "net": net,
}
