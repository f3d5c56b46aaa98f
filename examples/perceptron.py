"""A structured perceptron that decodes through amortize, timed against calling CP-SAT.

    python examples/perceptron.py

The task is synthetic: give each of six slots one of five roles, using each role but the first at
most once, and role 4 only if some slot has role 3.
"""

from __future__ import annotations

import time

import numpy as np
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer

SLOTS, ROLES, FEATURES, EXAMPLES, EPOCHS = 6, 5, 12, 200, 5


def role_constraints() -> LinearConstraint:
    """Variable `slot * ROLES + role` is 1 when the slot takes the role."""
    one_role_each = np.kron(np.eye(SLOTS), np.ones(ROLES))
    uses = np.tile(np.eye(ROLES), SLOTS)
    matrix = np.vstack([one_role_each, uses[1:], uses[4] - uses[3]])
    return LinearConstraint(
        matrix, [1] * SLOTS + [-np.inf] * ROLES, [1] * (SLOTS + ROLES - 1) + [0]
    )


def train(amortizer: Amortizer, features: np.ndarray, gold: np.ndarray) -> tuple[float, float]:
    """Return the last epoch's share of right slots, and the seconds spent decoding."""
    constraints = amortizer.prepare(role_constraints())
    weights = np.random.default_rng(1).normal(0, 0.01, (FEATURES, ROLES))
    seconds = 0.0
    for _ in range(EPOCHS):
        right = 0
        for slots, wanted in zip(features, gold, strict=True):
            start = time.perf_counter()
            answer = amortizer.solve((slots @ weights).ravel(), constraints)
            seconds += time.perf_counter() - start
            predicted = answer.x.reshape(SLOTS, ROLES)
            weights += slots.T @ (wanted - predicted)
            right += (wanted * predicted).sum()
    return right / (len(features) * SLOTS), seconds


def main() -> None:
    rng = np.random.default_rng(0)
    features = rng.normal(size=(EXAMPLES, SLOTS, FEATURES))
    true_scores = (features @ rng.normal(size=(FEATURES, ROLES))).reshape(EXAMPLES, -1)
    gold = Amortizer().solve_many(true_scores, role_constraints()).x.reshape(EXAMPLES, SLOTS, ROLES)

    seconds = {}
    for scheme in ("baseline", "auto"):
        train(Amortizer(scheme), features, gold)  # loads the compiled loops, off the clock
        amortizer = Amortizer(scheme)
        accuracy, seconds[scheme] = train(amortizer, features, gold)
        calls = amortizer.counts["solver_calls"]
        print(f"{scheme}: accuracy {accuracy:.1%}, {calls} solver calls, {seconds[scheme]:.3f} s")
    print(f"Decoding was {seconds['baseline'] / seconds['auto']:.0f} times faster than CP-SAT.")


if __name__ == "__main__":
    main()
