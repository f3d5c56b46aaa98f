"""The table of schemes. Each is a cascade of stages that ends in the solver."""

from __future__ import annotations

from collections.abc import Callable

from amortize_cli.base import clock
from amortize_cli.base.errors import require_extra
from amortize_cli.reuse.scan import MARGIN, REPEAT, SCALED
from amortize_cli.stages.cascade import Cascade, Context
from amortize_cli.stages.compiled import Compiled
from amortize_cli.stages.decompose import Decompose
from amortize_cli.stages.frequent import Frequent
from amortize_cli.stages.learn import Learner, Warm
from amortize_cli.stages.lp import Lp
from amortize_cli.stages.margin import MarginLearner
from amortize_cli.stages.relaxation import Relaxation
from amortize_cli.stages.reuse import ConeTest, Reuse, ScanTest, WhileItPays
from amortize_cli.stages.search import Search
from amortize_cli.stages.solver import Solve, SolverCalls
from amortize_cli.stages.tree import TreeSearch


def _lp_counter(context: Context) -> Callable[[], None]:
    return lambda: context.counts.update(lp_calls=1)


def auto(context: Context) -> Cascade:
    learn = Learner(context, counts_support=False).learn_unless_implied
    scans: list[ScanTest | ConeTest] = [
        ScanTest("thm1"),
        ScanTest("thm1", SCALED, shift=True),
        ScanTest("margin", MARGIN, shift=True),
    ]
    cone = ConeTest("thm3", _lp_counter(context), shift=True)
    cascade = Cascade(context, [], [])
    cascade.sweeps += [Relaxation(), Compiled(context, ("search",)), Search(context)]
    cascade.sweeps += [Decompose(cascade)]
    cascade.steps += [
        Compiled(context, ("tree", "lp", "solver")),
        WhileItPays(Reuse(context, scans), "scans", effort=40e3),
        WhileItPays(Reuse(context, [cone]), "cone", effort=200e3),
        TreeSearch(context, learn),
        Lp(context, learn),
        Solve(SolverCalls(context), learn),
    ]
    return cascade


def warm(context: Context) -> Cascade:
    # Pruning within each key alone leaves the cache complete for `--classes key` too.
    return Cascade(context, [Warm(auto(context), Learner(context))], [])


def baseline(context: Context) -> Cascade:
    return Cascade(context, [], [Solve(SolverCalls(context))])


def theorem(context: Context) -> Cascade:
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
        tests.append(ConeTest(settings.scheme, _lp_counter(context), shift, eps))
    steps = Reuse(context, tests, learner), Solve(SolverCalls(context), learner.learn)
    return Cascade(context, [], list(steps))


def margin(context: Context) -> Cascade:
    learner, calls = Learner(context), SolverCalls(context)
    reuse = Reuse(context, [ScanTest("thm1"), ScanTest("margin", MARGIN, shift=True)], learner)
    return Cascade(context, [], [reuse, Solve(calls, MarginLearner(calls, learner).learn)])


def frequent(context: Context) -> Cascade:
    settings = context.settings
    size = settings.top_k if settings.scheme == "top-k" else 1
    solve = Solve(SolverCalls(context), Learner(context).learn_unless_implied)
    return Cascade(context, [], [Frequent(context, settings.scheme, size), solve])


def net(context: Context) -> Cascade:
    require_extra("infnet", "torch")
    with clock.paused():
        from amortize_cli.stages.net import Net
    solve = Solve(SolverCalls(context), Learner(context).learn_unless_implied)
    return Cascade(context, [], [Net(context), solve])


SCHEMES: dict[str, Callable[[Context], Cascade]] = {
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
