"""`net`: an inference network for each frequent class. Its output is used only where feasible."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from amortize_cli.cache.known import KnownClass
from amortize_cli.infnet.program_net import HIDDEN, ProgramNet
from amortize_cli.problem.work import FEASIBLE, MASK, SOURCES, Work
from amortize_cli.stages.cascade import Context
from amortize_cli.stages.solver import relaxation_gap

SOURCE = SOURCES.index("net")
ROWS_AT_ONCE = 512
MAX_TRAINING_NUMBERS = 2_000_000
# The network trains again once its class has this many times the answers that it last had.
RETRAINING_GROWTH = 4


@dataclass
class _Trained:
    net: ProgramNet
    support: int


@dataclass
class Net:
    context: Context
    # The rows of `_work` on which the network has had its try.
    _work: Work | None = None
    _tried: set[int] = field(default_factory=set)

    def answer(self, known: KnownClass, work: Work, rows: np.ndarray) -> np.ndarray:
        if work is not self._work:
            self._work, self._tried = work, set()
        scope = self.context.scope(work, rows[0])
        if rows[0] in self._tried or (net := self._network(known, scope)) is None:
            return rows
        ahead = rows[:ROWS_AT_ONCE].tolist()
        fresh = [r for r in ahead if r not in self._tried and self.context.scope(work, r) == scope]
        self._tried.update(fresh)
        for row, chosen in zip(fresh, net.predict(work.objectives[fresh]), strict=True):
            objective = work.objectives[row]
            if known.constraints.hold(chosen) and (objective[chosen == 1] > MASK).all():
                work.settle(row, FEASIBLE, SOURCE, relaxation_gap(known, objective, chosen), chosen)
        return work.still_open(rows)

    def _network(self, known: KnownClass, scope: int | None) -> ProgramNet | None:
        evidence, settings, name = known.evidence, self.context.settings, f"net {scope}"
        support, trained = evidence.support.counts(scope), known.kept(name)
        if support.total() < (RETRAINING_GROWTH * trained.support if trained else settings.support):
            return trained and trained.net
        proofs = [evidence.proofs(solution, scope) for solution in sorted(support)]
        objectives = np.concatenate([one.columns[:, : one.count].T for one in proofs])
        if not objectives.size:
            return None
        if trained is None:
            net = ProgramNet(known.constraints, known.groups, settings.seed)
            trained = known.keep(name, _Trained(net, 0), 16 * HIDDEN * evidence.variables + 20_000)
        trained.net.fit(
            objectives[:: objectives.size // MAX_TRAINING_NUMBERS + 1], self.context.pulse
        )
        trained.support = support.total()
        self.context.counts["networks_trained"] += 1
        return trained.net
