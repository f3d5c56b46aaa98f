"""What follows from the constraints of a class alone, and serves every method."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.groups import Groups, as_groups, find_groups


class Problem:
    def __init__(self, constraints: Constraints) -> None:
        self.constraints, self.variables = constraints, constraints.variables
        self.size = constraints.size

    @cached_property
    def packed_groups(self) -> np.ndarray:
        return find_groups(self.constraints)

    @cached_property
    def groups(self) -> Groups:
        return as_groups(self.packed_groups)
