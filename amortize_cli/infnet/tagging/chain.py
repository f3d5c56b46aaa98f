"""The linear-chain energy, and the dynamic programs that are exact for it."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from amortize_cli.infnet.batches import LocalNetwork
from amortize_cli.infnet.energy import Energy
from amortize_cli.infnet.tagging.language_model import TagLanguageModel

INITIAL_SPREAD = 0.02


class ChainEnergy(Energy):
    """E(x, y) = -sum_t y_t . U f(x, t) - sum_t y_(t-1)' W y_t, plus any tag language model.

    `start` and `end` are the transitions from and to the sentence's boundary. The dynamic
    programs cover the chain alone: the language model does not factor over neighbours.
    """

    def __init__(
        self, unary: LocalNetwork, tag_lm: TagLanguageModel | None = None, tag_lm_weight: float = 0
    ) -> None:
        super().__init__(unary)
        tags = unary.output.out_features
        self.transitions, self.start, self.end = (
            nn.Parameter(torch.empty(shape).uniform_(-INITIAL_SPREAD, INITIAL_SPREAD))
            for shape in [(tags, tags), (tags,), (tags,)]
        )
        self.tag_lm, self.tag_lm_weight = tag_lm, tag_lm_weight

    def train(self, mode: bool = True) -> ChainEnergy:
        """The language model is frozen within the energy, so it never uses dropout there."""
        super().train(mode)
        if self.tag_lm:
            self.tag_lm.dropout.eval()
        return self

    def structure(self, output: Tensor, mask: Tensor) -> Tensor:
        output = output * mask
        last = mask - nn.functional.pad(mask[:, 1:], (0, 0, 0, 1))
        pairs = (output[:, :-1] @ self.transitions * output[:, 1:]).sum((1, 2))
        energy = -(output[:, 0] @ self.start + pairs + (output * last).sum(1) @ self.end)
        if self.tag_lm:
            return energy + self.tag_lm_weight * self.tag_lm(output, mask)
        return energy

    def log_partition(self, scores: Tensor, mask: Tensor) -> Tensor:
        """log sum_y exp(-E(x, y)) over all tag sequences, by the forward algorithm."""
        forward = self.start + scores[:, 0]
        for step, present in zip(scores.unbind(1)[1:], mask.bool().unbind(1)[1:], strict=True):
            extended = (forward[:, :, None] + self.transitions).logsumexp(1) + step
            forward = torch.where(present, extended, forward)
        return (forward + self.end).logsumexp(1)

    def viterbi(self, scores: Tensor, mask: Tensor) -> Tensor:
        """Return the (sentence, position) tags of lowest energy; those on padding mean nothing.

        The forward pass keeps scores and no back-pointers, since ``amax`` is several times
        faster than ``max``. The backward pass finds the one pointer that it needs again.
        """
        best, present = self._best_prefixes(scores, mask), mask.bool().unbind(1)
        into = self.transitions.T.contiguous()
        tags = [(best[-1] + self.end).argmax(1)]
        for before, here in zip(best[-2::-1], present[:0:-1], strict=True):
            previous = (before + into.index_select(0, tags[-1])).argmax(1)
            tags.append(torch.where(here[:, 0], previous, tags[-1]))
        return torch.stack(tags[::-1], 1)

    def max_marginals(self, scores: Tensor, mask: Tensor) -> Tensor:
        """For each position and tag, -E of the best sequence with that tag there."""
        rests = [self.end.expand_as(scores[:, 0])]
        for step, here in zip(scores.unbind(1)[:0:-1], mask.bool().unbind(1)[:0:-1], strict=True):
            extended = (self.transitions + (step + rests[-1])[:, None]).amax(2)
            rests.append(torch.where(here, extended, rests[-1]))
        return torch.stack(self._best_prefixes(scores, mask), 1) + torch.stack(rests[::-1], 1)

    def _best_prefixes(self, scores: Tensor, mask: Tensor) -> list[Tensor]:
        """For each position, the highest score up to there of a sequence that ends in each tag."""
        best = [self.start + scores[:, 0]]
        for step, here in zip(scores.unbind(1)[1:], mask.bool().unbind(1)[1:], strict=True):
            extended = (best[-1][:, :, None] + self.transitions).amax(1) + step
            best.append(torch.where(here, extended, best[-1]))
        return best
