"""What the engine asks of an integer solver. The schemes work over any solver that fits it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    import numpy as np

    from amortize_cli.problem.constraints import Constraints

Status = Literal["optimal", "feasible", "infeasible", "unknown"]


class Request(NamedTuple):
    """Maximise `objective` over the class, with the `forbidden` variables at 0."""

    objective: np.ndarray  # finite
    forbidden: np.ndarray  # variable numbers
    tolerance: float  # the largest gap that may be called optimal
    time_limit: float | None
    hint: np.ndarray | None  # a feasible assignment
    pulse: Callable[[], None]  # call it now and then in a long solve; it raises to stop the run
    # It may stop, and say `feasible`, within this share of |objective . x + offset|.
    gap: float = 0.0
    offset: float = 0.0
    # In a long solve it may be told the best assignment so far, and a gap as in `Outcome`.
    progress: Callable[[np.ndarray, float | None], None] = lambda assignment, gap: None


class Outcome(NamedTuple):
    status: Status
    assignment: np.ndarray | None = None
    # A proven limit on (optimum - value). None means 0 when optimal, and no limit otherwise.
    gap: float | None = None
    calls: int = 1
    # Counted effort, in about nanoseconds. It must not depend on the clock.
    effort: float = 0.0


class Model(Protocol):
    def solve(self, request: Request) -> Outcome: ...


class Solver(Protocol):
    def __call__(self, constraints: Constraints, /) -> Model:
        """Build the model of one class. It is kept, and solved under many objectives."""
        ...
