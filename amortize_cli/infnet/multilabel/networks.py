"""The multi-label feature network and energy."""

from __future__ import annotations

from torch import Tensor, nn

from amortize_cli.infnet.batches import Batch, LocalNetwork, SparseLinear
from amortize_cli.infnet.energy import Energy
from amortize_cli.infnet.settings import Architecture


class Perceptron(nn.Module):
    """F(x): layers of rectified units over sparse features."""

    def __init__(self, features: int, shape: Architecture) -> None:
        super().__init__()
        self.first = SparseLinear(features, shape.hidden, shape.input_dropout, features**-0.5)
        self.rest = nn.ModuleList(
            nn.Linear(shape.hidden, shape.hidden) for _ in range(shape.layers - 1)
        )
        self.dropout = nn.Dropout(shape.dropout)

    def forward(self, batch: Batch) -> Tensor:
        hidden = self.dropout(self.first(batch.bags).relu_())
        for layer in self.rest:
            hidden = self.dropout(layer(hidden).relu_())
        return hidden


class LabelEnergy(Energy):
    """E(x, y) = -sum_i y_i b_i . F(x) + c . softplus(C y), for y in [0, 1]^labels."""

    def __init__(self, unary: LocalNetwork, interactions: int) -> None:
        super().__init__(unary)
        self.mixing = nn.Linear(unary.output.out_features, interactions, bias=False)
        self.weighting = nn.Linear(interactions, 1, bias=False)

    def structure(self, output: Tensor, mask: Tensor) -> Tensor:
        return self.weighting(nn.functional.softplus(self.mixing(output))).squeeze(-1)
