"""Deciding what pays on a class. Effort is counted, never timed, so reruns decide alike."""

from __future__ import annotations

import math

from amortize_cli.cache.known import KnownClass

# A stage that has stopped paying may still spend this share of what the solver does, to find out
# whether it would pay again.
RETRY_SHARE = 0.02


def solver_price(known: KnownClass) -> float:
    """The mean effort of a solver call on this class, or a guess before the first."""
    account = known.accounts["solver"]
    if account.tries and account.effort:
        return account.effort / account.tries
    return 600e3 + 2000 * known.constraints.size


def lp_or_solver_price(known: KnownClass) -> float:
    """The mean effort of an answer from those two stages, once the LP has given one."""
    lp, solver = known.accounts["lp"], known.accounts["solver"]
    return (lp.effort + solver.effort) / (lp.hits + solver.tries) if lp.hits else math.inf


def purse(known: KnownClass, stage: str, trial: float, saving: float = math.inf) -> float:
    """The effort that a stage may still spend: what it has saved, plus `trial` solver calls.

    An answer saves a solver call, or `saving` if that is less.
    """
    account, price = known.accounts[stage], solver_price(known)
    earned = trial * price + account.hits * min(price, saving)
    return earned + RETRY_SHARE * known.accounts["solver"].effort - account.effort
