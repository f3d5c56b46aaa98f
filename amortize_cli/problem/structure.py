"""What follows from the constraints of a class alone, and serves every method."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.groups import Groups, as_groups, find_groups
from amortize_cli.problem.network import Network, as_network, find_network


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

    @cached_property
    def packed_network(self) -> np.ndarray:
        """Empty if the class is no network, or if its groups say all."""
        return find_network(self.constraints.packed, self.packed_groups)

    @cached_property
    def network(self) -> Network | None:
        return as_network(self.packed_network) if len(self.packed_network) else None
