"""Inference by gradient descent on the output: the baseline that a network replaces."""

from __future__ import annotations

import torch
from torch import Tensor

from amortize_cli.infnet.energy import Energy
from amortize_cli.infnet.settings import Descent
from amortize_cli.infnet.spaces import Space


@torch.no_grad()
def descend(
    energy: Energy,
    space: Space,
    scores: Tensor,
    mask: Tensor,
    settings: Descent,
    gold: Tensor | None = None,
) -> Tensor:
    """Minimise the energy by projected gradient descent with momentum, from the space's centre.

    With `gold` it is cost-augmented: it minimises the energy less the output's cost. The part of
    the gradient that is due to the input's `scores` is a constant. An example leaves the batch
    as soon as a step moves none of its outputs by `tolerance`.
    """
    result = space.relax(torch.zeros_like(scores))
    output, velocity = result.clone(), torch.zeros_like(result)
    rows = torch.arange(len(result), device=result.device)
    for _ in range(settings.steps):
        # cuDNN cannot differentiate an LSTM, such as the tag language model, outside training.
        with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
            point = output.detach().requires_grad_()
            varying = energy.structure(point, mask)
            if gold is not None:
                varying = varying - space.cost(point, gold[rows], mask)
            (gradient,) = torch.autograd.grad(varying.sum(), point)
        velocity.mul_(settings.momentum).add_(gradient).addcmul_(scores, mask, value=-1)
        previous, output = (
            output,
            space.project(output.add(velocity, alpha=-settings.learning_rate)),
        )
        moving = previous.sub_(output).abs_().flatten(1).amax(1) >= settings.tolerance
        if not moving.all():
            result[rows[~moving]] = output[~moving]
            rows, output, velocity, scores, mask = (
                each[moving] for each in (rows, output, velocity, scores, mask)
            )
            if not len(rows):
                break
    result[rows] = output
    return result
