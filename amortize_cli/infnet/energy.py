"""What every energy is made of. Lower is better."""

from __future__ import annotations

from abc import ABC, abstractmethod

from torch import Tensor, nn

from amortize_cli.infnet.batches import LocalNetwork
from amortize_cli.infnet.spaces import total


class Energy(nn.Module, ABC):
    """E(x, y) = -y . unary(x) + structure(y), for discrete and relaxed y alike.

    Callers compute ``scores = energy.unary(batch)`` once, and then try any number of outputs.
    """

    def __init__(self, unary: LocalNetwork) -> None:
        super().__init__()
        self.unary = unary

    @abstractmethod
    def structure(self, output: Tensor, mask: Tensor) -> Tensor:
        """The part that couples the labels, for each example."""

    def forward(self, scores: Tensor, output: Tensor, mask: Tensor) -> Tensor:
        return self.structure(output, mask) - total(scores * output, mask)
