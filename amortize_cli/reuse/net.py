"""`net`: an inference network for each frequent class. Its output is used only where feasible."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from amortize_cli.cache.context import Context, Turn
from amortize_cli.cache.known import KnownClass
from amortize_cli.infnet.program_net import HIDDEN, ProgramNet
from amortize_cli.problem.work import Offers, Work
from amortize_cli.proof.feasibility import holds
from amortize_cli.proof.masks import MASK
from amortize_cli.proof.regret import relaxation_gap
from amortize_cli.proof.verdict import APPROXIMATE

PROGRAMS_AT_ONCE = 512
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

    def take_turn(self, known: KnownClass, work: Work, programs: np.ndarray, _: object) -> Turn:
        scope = self.context.scope(work, programs[0])
        if (net := self._network(known, scope)) is None:
            return Turn(programs[:1], programs[1:])
        ahead = programs[:PROGRAMS_AT_ONCE].tolist()
        places = [at for at, one in enumerate(ahead) if self.context.scope(work, one) == scope]
        tried, gaps = programs[places], np.full(len(places), np.inf)
        offered = net.predict(work.objectives[tried]).astype(np.uint8, order="C")
        for at, (objective, chosen) in enumerate(zip(work.sharpened[tried], offered, strict=True)):
            if holds(known.constraints, chosen) and (objective[chosen == 1] > MASK).all():
                gaps[at] = relaxation_gap(known.problem, objective, chosen)
        return Turn(tried, np.delete(programs, places), Offers(offered, gaps), "net", APPROXIMATE)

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
            net = ProgramNet(known.constraints, known.problem.groups, settings.seed)
            trained = known.keep(name, _Trained(net, 0), 16 * HIDDEN * evidence.variables + 20_000)
        trained.net.fit(
            objectives[:: objectives.size // MAX_TRAINING_NUMBERS + 1], self.context.pulse
        )
        trained.support = support.total()
        self.context.counts["networks_trained"] += 1
        return trained.net
