"""The phases that only taggers have: the CRF and the tag language model."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

import torch

from amortize_cli.infnet.batches import Batch, Examples
from amortize_cli.infnet.epochs import Optimiser, Trainer
from amortize_cli.infnet.phases import lower_energy
from amortize_cli.infnet.readers.conll import Sentence
from amortize_cli.infnet.tagging.data import Text
from amortize_cli.infnet.tagging.model import Tagger


def train_crf(model: Tagger, trainer: Trainer) -> None:
    """Train the whole chain energy, BiLSTM included, on conditional log-likelihood."""
    energy, phase = model.energy, model.settings.crf
    optimiser = Optimiser.of(energy, phase)

    def step(batch: Batch) -> float:
        scores = energy.train().unary(batch)
        loss = energy(scores, batch.labels(), batch.mask) + energy.log_partition(scores, batch.mask)
        return optimiser.lower(loss.mean())

    trainer.run("crf", phase, energy, step, lambda dev: model.calibrate(dev, "viterbi"))


def train_crf_network(model: Tagger, trainer: Trainer) -> None:
    """Train a network in place of Viterbi, starting from the CRF's own BiLSTM.

    On its training sentences the CRF is so sure of each token that transitions never matter.
    Dropping input features, the same for both, makes sentences on which they do.
    """
    phase = model.settings.crf_infnet
    model.network.load_state_dict(model.energy.unary.state_dict())
    lower_energy(model, trainer, "crf_infnet", phase, phase.input_dropout)


def train_tag_lm(model: Tagger, trainer: Trainer, unlabelled: list[Sentence]) -> None:
    """Train on the gold tags and on the local tagger's tags for `unlabelled`, then freeze.

    The development score is the mean log-probability of a sentence's tags.
    """
    tag_lm, phase = model.energy.tag_lm, model.settings.tag_lm
    if tag_lm is None:
        return
    gold = cast(Text, trainer.train).sentences
    guesses = model.predict(model.encode(unlabelled), "local") if unlabelled else []
    tagged = [Sentence(each.tokens, tags) for each, tags in zip(unlabelled, guesses, strict=True)]
    optimiser = Optimiser.of(tag_lm, phase)

    def step(batch: Batch) -> float:
        return optimiser.lower(tag_lm.train()(batch.labels(), batch.mask).mean())

    @torch.no_grad()
    def log_probability(dev: Examples) -> float:
        batches = dev.batches(model.inference_batch_size, model.device)
        return -sum(tag_lm.eval()(b.labels(), b.mask).sum().item() for b in batches) / len(dev)

    replace(trainer, train=model.encode(gold + tagged)).run(
        "tag_lm", phase, tag_lm, step, log_probability
    )
    tag_lm.requires_grad_(False)
