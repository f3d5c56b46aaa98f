"""Sentences as numbers, in padded batches of similar length."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_array

from amortize_cli.infnet.batches import Bags, Batch
from amortize_cli.infnet.readers.conll import Sentence
from amortize_cli.infnet.tagging.features import Vocabulary

# Training batches mix sentences whose lengths differ by up to this many tokens.
LENGTH_JITTER = 6
UNKNOWN_TAG = -1


@dataclass(frozen=True)
class Text:
    """Features are computed once for each distinct token, and `types` points at their rows."""

    sentences: list[Sentence]
    types: list[np.ndarray]
    tags: list[np.ndarray] | None
    tag_count: int
    features: csr_array
    vectors: np.ndarray

    @classmethod
    def of(
        cls, sentences: list[Sentence], vocabulary: Vocabulary, vectors: np.ndarray, tags: list[str]
    ) -> Text:
        distinct = list(dict.fromkeys(token for each in sentences for token in each.tokens))
        row_of = {token: row for row, token in enumerate(distinct, 1)}
        tag_of = {tag: index for index, tag in enumerate(tags)}
        gold = [
            np.array([tag_of.get(tag, UNKNOWN_TAG) for tag in each.tags])
            for each in sentences
            if each.tags
        ]
        return cls(
            sentences,
            [np.array([row_of[token] for token in each.tokens]) for each in sentences],
            gold if len(gold) == len(sentences) else None,
            len(tags),
            vocabulary.feature_rows(distinct),
            vocabulary.vector_rows(distinct, vectors),
        )

    def __len__(self) -> int:
        return len(self.sentences)

    def subset(self, rows: np.ndarray) -> Text:
        return replace(
            self,
            sentences=[self.sentences[row] for row in rows],
            types=[self.types[row] for row in rows],
            tags=None if self.tags is None else [self.tags[row] for row in rows],
        )

    def gold(self) -> list[list[str]]:
        return [sentence.tags or [] for sentence in self.sentences]

    def without_tags(self) -> Text:
        return replace(self, tags=None)

    def batches(
        self, size: int, device: torch.device, rng: np.random.Generator | None = None
    ) -> Iterator[Batch]:
        lengths = np.array([len(each) for each in self.types])
        jitter = rng.uniform(0, LENGTH_JITTER, len(self)) if rng else 0
        order = np.argsort(lengths + jitter, kind="stable")
        starts = np.arange(0, len(self), size)
        for start in rng.permutation(starts) if rng else starts:
            yield self._batch(order[start : start + size], device)

    def _batch(self, rows: np.ndarray, device: torch.device) -> Batch:
        def tensor(values: np.ndarray) -> torch.Tensor:
            return torch.as_tensor(values, dtype=torch.float32, device=device)

        types = _padded([self.types[row] for row in rows], 0)
        gold = None
        if self.tags is not None:
            tags = _padded([self.tags[row] for row in rows], UNKNOWN_TAG)
            gold = tensor(tags[..., None] == np.arange(self.tag_count))
        vectors = tensor(self.vectors[types]) if self.vectors.shape[1] else None
        bags = Bags.of(self.features[types.ravel()], device)
        return Batch(rows, bags, tensor(types[..., None] > 0), gold, vectors)


def _padded(sequences: Sequence[np.ndarray], padding: int) -> np.ndarray:
    lengths = np.array([len(each) for each in sequences])
    padded = np.full((len(sequences), lengths.max()), padding)
    padded[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(sequences)
    return padded
