"""Inference by gradient descent on the output: the baseline that a network replaces."""

from __future__ import annotations

import torch
from torch import Tensor

from amortize_cli.infnet.batches import Batch
from amortize_cli.infnet.energy import Energy
from amortize_cli.infnet.settings import Descent
from amortize_cli.infnet.spaces import Space


def descend(energy: Energy, space: Space, batch: Batch, settings: Descent) -> Tensor:
    """Minimise the energy by projected gradient descent with momentum, from the space's centre.

    The input's scores are computed once, and their part of the gradient is a constant. An
    example leaves the batch as soon as a step moves none of its outputs by `tolerance`.
    """
    with torch.no_grad():
        scores, mask = energy.unary(batch), batch.mask
    result = space.relax(torch.zeros_like(scores))
    output, velocity = result.clone(), torch.zeros_like(result)
    rows = torch.arange(len(result), device=result.device)
    for _ in range(settings.steps):
        # cuDNN cannot differentiate an LSTM, such as the tag language model, outside training.
        with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
            point = output.detach().requires_grad_()
            (gradient,) = torch.autograd.grad(energy.structure(point, mask).sum(), point)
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
