"""The two relaxed output spaces. Every measure has one value for each example."""

from __future__ import annotations

from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional


def total(values: Tensor, mask: Tensor) -> Tensor:
    """Sum each example's values, without its padding."""
    return (values.sum(-1, keepdim=True) * mask).flatten(1).sum(1)


class Space(Protocol):
    def relax(self, logits: Tensor) -> Tensor:
        """Map any real numbers to a point of the space."""

    def project(self, point: Tensor) -> Tensor:
        """Return the nearest point of the space."""

    def cross_entropy(self, logits: Tensor, target: Tensor, mask: Tensor) -> Tensor:
        """With `target` = ``relax(logits)`` this is the entropy."""

    def cost(self, output: Tensor, gold: Tensor, mask: Tensor) -> Tensor:
        """How wrong `output` is: the margin of large-margin training."""


class LabelBox:
    """[0, 1] for each label. The cost is the squared L2 distance."""

    def relax(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def project(self, point: Tensor) -> Tensor:
        return point.clamp(0, 1)

    def cross_entropy(self, logits: Tensor, target: Tensor, mask: Tensor) -> Tensor:
        return total(functional.softplus(logits) - target * logits, mask)

    def cost(self, output: Tensor, gold: Tensor, mask: Tensor) -> Tensor:
        return total((output - gold).square(), mask)


class TagSimplices:
    """A distribution over the tags at each position. The cost is the L1 distance."""

    def relax(self, logits: Tensor) -> Tensor:
        return logits.softmax(-1)

    def project(self, point: Tensor) -> Tensor:
        # Subtract the one level that leaves positive parts summing to 1. It is the largest
        # of the levels at which the k highest entries sum to 1.
        sums = point.sort(-1, descending=True).values.cumsum(-1)
        counts = torch.arange(1, point.shape[-1] + 1, device=point.device)
        return (point - ((sums - 1) / counts).amax(-1, keepdim=True)).clamp(min=0)

    def cross_entropy(self, logits: Tensor, target: Tensor, mask: Tensor) -> Tensor:
        return -total(target * logits.log_softmax(-1), mask)

    def cost(self, output: Tensor, gold: Tensor, mask: Tensor) -> Tensor:
        # |output - gold|, with its slope on the simplex's faces too, where `abs` has none.
        return total(gold + output * (1 - 2 * gold), mask)
