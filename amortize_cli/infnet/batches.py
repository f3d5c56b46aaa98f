"""Mini-batches, and the sparse first layer that reads them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Bags:
    """Sparse rows, laid out for ``embedding_bag``."""

    indices: Tensor
    starts: Tensor
    weights: Tensor

    @classmethod
    def of(cls, rows: csr_array, device: torch.device) -> Bags:
        parts = rows.indices, rows.indptr[:-1].astype(rows.indices.dtype), rows.data
        return cls(*(torch.as_tensor(part, device=device) for part in parts))


@dataclass(frozen=True)
class Batch:
    """Some examples. Outputs are (example, label), or (example, position, tag) for sentences.

    Attributes
    ----------
    rows
        Where the examples stand in their data set.
    bags
        The features of each example, or of each position of each padded sentence.
    mask
        1 where there is an output and 0 for padding; it broadcasts to the outputs' shape.
    gold
        The reference output as zeros and ones, if known.
    vectors
        (example, position, size) word vectors, if used.
    """

    rows: np.ndarray
    bags: Bags
    mask: Tensor
    gold: Tensor | None = None
    vectors: Tensor | None = None

    def with_dropout(self, rate: float) -> Batch:
        """Drop that share of the input, for networks that must all see the same noise."""
        bags = replace(self.bags, weights=functional.dropout(self.bags.weights, rate))
        return replace(self, bags=bags)

    def labels(self) -> Tensor:
        if self.gold is None:
            raise ValueError("these examples have no labels")
        return self.gold


class Examples(Protocol):
    """A data set in the form that a model computes on."""

    def __len__(self) -> int: ...

    def subset(self, rows: np.ndarray) -> Self: ...

    def batches(
        self, size: int, device: torch.device, rng: np.random.Generator | None = None
    ) -> Iterator[Batch]:
        """Yield each example once, in random order if `rng` is given."""


class SparseLinear(nn.Module):
    """An affine map whose cost follows the number of non-zero inputs."""

    def __init__(self, inputs: int, outputs: int, input_dropout: float, spread: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(spread * torch.randn(inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.dropout = nn.Dropout(input_dropout)

    def forward(self, bags: Bags) -> Tensor:
        weights = self.dropout(bags.weights)
        sums = functional.embedding_bag(
            bags.indices, self.weight, bags.starts, mode="sum", per_sample_weights=weights
        )
        return sums.add_(self.bias)


class LocalNetwork(nn.Module):
    """An encoder, then a logit for each label: the local baseline and the inference network."""

    def __init__(self, encoder: nn.Module, width: int, labels: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.output = nn.Linear(width, labels)

    def forward(self, batch: Batch) -> Tensor:
        return self.output(self.encoder(batch))
