"""A language model over tags, whose negative log-probability is a term of the energy."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from amortize_cli.infnet.settings import TagLanguageModelSettings

LEAST_PROBABILITY = 1e-12


class TagLanguageModel(nn.Module):
    """-sum_t log(y_t . P(next tag | y_0 ... y_(t-1))), for distributions y_t over the tags.

    One more symbol than there are tags starts the input and ends the output.
    """

    def __init__(self, tags: int, settings: TagLanguageModelSettings) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.LSTM(width, settings.hidden, batch_first=True)
            for width in [tags + 1] + [settings.hidden] * (settings.layers - 1)
        )
        self.dropout = nn.Dropout(settings.dropout)
        self.output = nn.Linear(settings.hidden, tags + 1)

    def forward(self, output: Tensor, mask: Tensor) -> Tensor:
        """Return the negative log-probability of each sentence."""
        counted = pad(mask, (0, 0, 1, 0), value=1)
        end = counted - pad(mask, (0, 0, 0, 1))
        targets = torch.cat([pad(output * mask, (0, 0, 0, 1)), end], -1)
        start = torch.zeros_like(targets[:, :1])
        start[..., -1] = 1
        states = torch.cat([start, targets[:, :-1]], 1)
        for layer in self.layers:
            states = self.dropout(layer(states)[0])
        probabilities = (self.output(states).softmax(-1) * targets).sum(-1, keepdim=True)
        return -(probabilities.clamp(min=LEAST_PROBABILITY).log() * counted).sum((1, 2))
