"""Shortest tours of synthetic cities. The rows against short cycles are far too many to state."""

from __future__ import annotations

import numpy as np
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer


class Tours:
    """A variable for each road between two cities."""

    def __init__(self, cities: int) -> None:
        self.cities, self.ends = cities, np.array(np.triu_indices(cities, 1))
        touches = (self.ends == np.arange(cities)[:, None, None]).any(axis=1)
        self.two_roads_each = LinearConstraint(touches, 2, 2)

    def lengths(self, places: np.ndarray) -> np.ndarray:
        """From [map, city, coordinate] to [map, road]."""
        return np.linalg.norm(places[:, self.ends[0]] - places[:, self.ends[1]], axis=2)

    def no_short_cycle(self, x: np.ndarray) -> LinearConstraint | None:
        """The cities of a short cycle must have fewer roads among them than they number."""
        cycle_of = np.arange(self.cities)
        for one, other in self.ends.T[x == 1].tolist():
            cycle_of[cycle_of == cycle_of[one]] = cycle_of[other]
        members = cycle_of == np.unique(cycle_of)[:, None]
        if len(members) == 1:
            return None
        return LinearConstraint(members[:, self.ends].all(axis=1), ub=members.sum(axis=1) - 1)


def main() -> None:
    tours, amortizer = Tours(20), Amortizer()
    lengths = tours.lengths(np.random.default_rng(0).random((500, 20, 2)))
    answers = amortizer.solve_many(lengths, tours.two_roads_each, "min", lazy=tours.no_short_cycle)
    proven, calls = np.sum(answers.statuses == "optimal"), amortizer.counts["separations"]
    print(f"{proven} shortest tours, of mean length {answers.values.mean():.3f}")
    print(f"{calls} calls of the callback, {amortizer.counts['solver_calls']} of the solver")


if __name__ == "__main__":
    main()
