"""A small BiLSTM tagger, trained by the structured hinge and decoded under the BIO rules.

    python examples/tagger.py

The task is synthetic. Each type of span has its own words, and other words may occur inside one.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import nn

from amortize_cli import Amortizer
from amortize_cli.structures import Tags
from amortize_cli.training import hinge_loss

LABELS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
WORDS_PER_TYPE, LONGEST, BATCH, STEPS, PADDING = 20, 16, 32, 150, -100


def batch(rng: np.random.Generator, size: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Return words, gold labels and lengths. A span's first word tells its type."""
    lengths, gold = rng.integers(6, LONGEST + 1, size), np.full((size, LONGEST), PADDING)
    for labels, length in zip(gold, lengths, strict=True):
        made: list[int] = []
        while len(made) < length:
            begin = rng.choice([1, 3])
            made += [0] * rng.integers(1, 4) + [begin] + [begin + 1] * rng.integers(0, 3)
        labels[:length] = made[:length]
    types = (gold.clip(0) + 1) // 2
    is_vague = np.isin(gold, (2, 4)) & (rng.random(gold.shape) < 0.1)
    words = np.where(is_vague, 0, types) * WORDS_PER_TYPE + rng.integers(
        0, WORDS_PER_TYPE, gold.shape
    )
    return torch.tensor(words), torch.tensor(gold), torch.tensor(lengths)


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(3 * WORDS_PER_TYPE, 16)
        self.lstm = nn.LSTM(16, 16, batch_first=True, bidirectional=True)
        self.score = nn.Linear(32, len(LABELS))

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        return self.score(self.lstm(self.embed(words))[0])


def main() -> None:
    torch.manual_seed(0)
    rng, model = np.random.default_rng(0), Tagger()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    amortizer, tags = Amortizer(), Tags(LABELS)
    test_words, test_gold, test_lengths = batch(rng, 200)

    for step in range(STEPS + 1):
        words, gold, lengths = batch(rng, BATCH)
        loss = hinge_loss(amortizer, model(words), gold, tags, lengths)
        if step % 50 == 0:
            labels = amortizer.decode(model(test_words), tags, test_lengths).labels
            accuracy = (labels == test_gold.numpy()).sum() / test_lengths.sum().item()
            print(f"step {step}: loss {loss.item():.2f}, held-out accuracy {accuracy:.1%}")
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


if __name__ == "__main__":
    main()
