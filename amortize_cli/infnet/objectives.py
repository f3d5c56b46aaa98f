"""The hinges of large-margin training, and the terms that stabilise an inference network."""

from __future__ import annotations

from collections.abc import Callable

from torch import Tensor, nn

from amortize_cli.infnet.batches import Batch
from amortize_cli.infnet.settings import StabilisedPhase
from amortize_cli.infnet.spaces import Space

# Each takes the cost of an output, and the gap E(x, gold) - E(x, output).
HINGES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "margin-rescaled": lambda cost, gap: (cost + gap).relu(),
    "slack-rescaled": lambda cost, gap: cost * (1 + gap).relu(),
    "perceptron": lambda cost, gap: gap.relu(),
    "contrastive": lambda cost, gap: (1 + gap).relu(),
}


class Stabilisers:
    """The penalty on an inference network. L2 is the optimiser's weight decay.

    The anchor holds the network near the weights that it has when this object is made.
    """

    def __init__(self, network: nn.Module, space: Space, phase: StabilisedPhase) -> None:
        self.space, self.phase = space, phase
        self.anchors = [(weight, weight.detach().clone()) for weight in network.parameters()]

    def __call__(self, logits: Tensor, output: Tensor, batch: Batch) -> Tensor:
        phase, cross_entropy = self.phase, self.space.cross_entropy
        penalty = logits.new_zeros(())
        if phase.entropy:
            penalty = penalty - phase.entropy * cross_entropy(logits, output, batch.mask).mean()
        if phase.cross_entropy:
            loss = cross_entropy(logits, batch.labels(), batch.mask).mean()
            penalty = penalty + phase.cross_entropy * loss
        if phase.anchor:
            for weight, start in self.anchors:
                distance = nn.functional.mse_loss(weight, start, reduction="sum")
                penalty = penalty + phase.anchor * distance
        return penalty
