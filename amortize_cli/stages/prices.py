"""Deciding what pays on a class. Effort is counted, never timed, so reruns decide alike."""

from __future__ import annotations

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


def purse(known: KnownClass, stage: str, trial: float) -> float:
    """The effort that a stage may still spend: what it has saved, plus `trial` solver calls."""
    account = known.accounts[stage]
    price, lp, solver = solver_price(known), known.accounts["lp"], known.accounts["solver"]
    # The LP comes after the tree, so a program that the tree answers may have saved only that.
    by_lp = stage == "tree" and lp.hits
    saving = min(price, (lp.effort + solver.effort) / (lp.hits + solver.tries)) if by_lp else price
    earned = trial * price + account.hits * saving
    return earned + RETRY_SHARE * solver.effort - account.effort
