"""An inference network for one class of 0-1 programs.

It maps an objective to a distribution over the options of each group, and is trained without
labels to minimise the program's own energy: minus the objective, plus the rows' violation.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from amortize_cli.problem.constraints import Constraints
from amortize_cli.problem.groups import Groups
from amortize_cli.proof.masks import MASK

HIDDEN = 64
STEPS, BATCH, LEARNING_RATE = 120, 128, 0.01
# Per unit of a row's largest coefficient, against an objective whose largest coefficient is 1.
PENALTY = 1.5
# The logits start as this multiple of the objective, so the untrained network is the relaxation.
SHARPNESS = 8.0
MASKED_INPUT = -4.0


class ProgramNet(nn.Module):
    def __init__(self, constraints: Constraints, groups: Groups, seed: int) -> None:
        super().__init__()
        variables, sizes = constraints.variables, np.diff(groups.start)
        self._generator = torch.Generator().manual_seed(seed)
        self.first = nn.Parameter(torch.randn(variables, HIDDEN, generator=self._generator))
        self.bias = nn.Parameter(torch.zeros(HIDDEN))
        self.second = nn.Parameter(torch.zeros(HIDDEN, variables))
        self.prior = nn.Parameter(torch.zeros(variables))
        self._options = torch.from_numpy(groups.options)
        self._group_of = torch.from_numpy(np.repeat(np.arange(len(sizes)), sizes))
        self._group_count = len(sizes)

        rows = constraints.rows
        row_of = np.repeat(np.arange(len(rows.lower)), np.diff(rows.indptr))
        largest = np.ones(len(rows.lower))
        np.maximum.at(largest, row_of, np.abs(rows.data))
        side = np.isin(row_of, groups.side_rows)
        self._entry_row = torch.from_numpy(groups.side_rows.searchsorted(row_of[side]))
        self._entry_column = torch.from_numpy(rows.indices[side])
        self._entry_value = torch.from_numpy((rows.data / largest[row_of])[side]).float()
        self._lower = torch.from_numpy((rows.lower / largest)[groups.side_rows]).float()
        self._upper = torch.from_numpy((rows.upper / largest)[groups.side_rows]).float()

    def forward(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Return the relaxed assignment, and its rounding to the likeliest option of each group."""
        hidden = torch.relu(scores @ self.first / scores.shape[1] ** 0.5 + self.bias)
        logits = SHARPNESS * scores + hidden @ self.second + self.prior
        # The extra column is the option "none".
        logits = nn.functional.pad(logits, (0, 1))[:, self._options]
        owners, shape = self._group_of.expand_as(logits), (len(scores), self._group_count)
        top = logits.new_full(shape, -torch.inf).scatter_reduce(1, owners, logits.detach(), "amax")
        weights = (logits - top[:, self._group_of]).exp()
        totals = weights.new_zeros(shape).index_add(1, self._group_of, weights)
        is_top = logits == top[:, self._group_of]
        places = torch.where(is_top, torch.arange(logits.shape[1]), logits.shape[1])
        winners = places.new_full(shape, logits.shape[1]).scatter_reduce(1, owners, places, "amin")

        empty = scores.new_zeros(len(scores), scores.shape[1] + 1)
        relaxed = empty.index_add(1, self._options, weights / totals[:, self._group_of])
        return relaxed[:, :-1], empty.scatter(1, self._options[winners], 1.0)[:, :-1]

    def energy(self, scores: Tensor, assignment: Tensor) -> Tensor:
        terms = assignment[:, self._entry_column] * self._entry_value
        activity = terms.new_zeros(len(terms), len(self._lower)).index_add(
            1, self._entry_row, terms
        )
        violation = torch.relu(activity - self._upper) + torch.relu(self._lower - activity)
        return PENALTY * violation.sum(1) - (scores * assignment).sum(1)

    def fit(self, objectives: np.ndarray, pulse: Callable[[], None]) -> None:
        scores = network_input(objectives)
        optimiser = torch.optim.Adam(self.parameters(), LEARNING_RATE)
        with _one_thread(), torch.enable_grad():
            for _ in range(STEPS):
                pulse()
                batch = scores[torch.randint(len(scores), [BATCH], generator=self._generator)]
                relaxed, rounded = self(batch)
                # The rounded output is what gets used, so its energy is the one minimised; the
                # gradient passes through the relaxed output.
                optimiser.zero_grad()
                self.energy(batch, rounded + relaxed - relaxed.detach()).mean().backward()
                optimiser.step()

    def predict(self, objectives: np.ndarray) -> np.ndarray:
        with _one_thread(), torch.no_grad():
            return self(network_input(objectives))[1].to(torch.uint8).contiguous().numpy()


def network_input(objectives: np.ndarray) -> Tensor:
    """Scale each objective to a largest ordinary coefficient of 1, and tame its masks."""
    ordinary = np.where(objectives > MASK, objectives, 0)
    scale = np.abs(ordinary).max(axis=1, keepdims=True)
    scaled = np.where(objectives > MASK, ordinary / np.where(scale > 0, scale, 1), MASKED_INPUT)
    return torch.from_numpy(scaled.astype(np.float32))


@contextmanager
def _one_thread() -> Iterator[None]:
    """These tensors are too small to share out, and other jobs want the other cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
