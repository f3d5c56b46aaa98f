"""The bidirectional LSTM that reads a sentence."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from amortize_cli.infnet.batches import Batch, SparseLinear
from amortize_cli.infnet.settings import Architecture

EMBEDDING_SPREAD = 0.05


class BiLSTM(nn.Module):
    """f(x, t), from the sum of a token's feature embeddings and its fixed word vector.

    Each direction is an LSTM of its own, with the padding last. That gives the same states as
    packed sequences do, and uses the fused CPU kernel, which packed sequences cannot.
    """

    def __init__(self, features: int, vector_size: int, shape: Architecture) -> None:
        super().__init__()
        self.embed = SparseLinear(features, shape.embedding, shape.input_dropout, EMBEDDING_SPREAD)
        widths = [shape.embedding + vector_size] + [2 * shape.hidden] * (shape.layers - 1)
        self.rightwards = nn.ModuleList(nn.LSTM(width, shape.hidden) for width in widths)
        self.leftwards = nn.ModuleList(nn.LSTM(width, shape.hidden) for width in widths)
        self.dropout = nn.Dropout(shape.dropout)

    def forward(self, batch: Batch) -> Tensor:
        states = self.embed(batch.bags).unflatten(0, batch.mask.shape[:2])
        if batch.vectors is not None:
            states = torch.cat([states, batch.vectors], -1)
        states, mirror = states.transpose(0, 1), _mirror(batch.mask)

        def mirrored(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, mirror).view_as(values)

        for rightward, leftward in zip(self.rightwards, self.leftwards, strict=True):
            states = self.dropout(states.contiguous())
            states = torch.cat([rightward(states)[0], mirrored(leftward(mirrored(states))[0])], -1)
        return self.dropout(states).transpose(0, 1)


def _mirror(mask: Tensor) -> Tensor:
    """The flat (position, sentence) indices that reverse each sentence and keep padding last."""
    count, longest = mask.shape[:2]
    lengths = mask.sum((1, 2)).long()
    positions = (lengths - 1 - torch.arange(longest, device=mask.device)[:, None]) % longest
    return (positions * count + torch.arange(count, device=mask.device)).flatten()
