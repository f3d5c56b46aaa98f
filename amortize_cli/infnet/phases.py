"""The phases that train a local network, an inference network and an energy, for either task."""

from __future__ import annotations

from functools import partial

from torch import Tensor, nn, no_grad

from amortize_cli.infnet.batches import Batch
from amortize_cli.infnet.descent import descend
from amortize_cli.infnet.epochs import Optimiser, Trainer
from amortize_cli.infnet.model import Model
from amortize_cli.infnet.objectives import HINGES, Stabilisers
from amortize_cli.infnet.settings import StabilisedPhase


def train_local(model: Model, trainer: Trainer) -> None:
    """Train the local network on cross-entropy. It is the baseline, and where the rest start."""
    phase = model.settings.local
    optimiser = Optimiser.of(model.local, phase)

    def step(batch: Batch) -> float:
        logits = model.local.train()(batch)
        return optimiser.lower(model.space.cross_entropy(logits, batch.labels(), batch.mask).mean())

    trainer.run("local", phase, model.local, step, lambda dev: model.calibrate(dev, "local"))


def train_jointly(model: Model, trainer: Trainer) -> None:
    """Alternate steps: the energy lowers the hinge, and the inference network raises it."""
    energy, network, space, settings = model.energy, model.network, model.space, model.settings
    network.load_state_dict(model.local.state_dict())
    _start_energy(model)
    energy_optimiser = Optimiser(energy, settings.energy.learning_rate, settings.energy.l2)
    network_optimiser = Optimiser.of(network, settings.infnet)
    stabilisers = Stabilisers(network, space, settings.infnet)
    hinge = partial(_hinge, model, settings.energy.hinge)

    def step(batch: Batch) -> float:
        features = energy.train().unary.encoder(batch)
        logits = network.train()(batch)
        output = space.relax(logits)
        loss = energy_optimiser.lower(hinge(energy.unary.output(features), output.detach(), batch))
        # The network has not moved, so its one forward pass serves both steps.
        with no_grad():
            scores = energy.unary.output(features)
        network_optimiser.lower(stabilisers(logits, output, batch) - hinge(scores, output, batch))
        return loss

    players = nn.ModuleList([energy, network])
    trainer.run(
        "infnet", settings.infnet, players, step, lambda dev: model.calibrate(dev, "network")
    )


def train_spen(model: Model, trainer: Trainer) -> None:
    """Lower the structured hinge, at the outputs that cost-augmented descent finds."""
    energy, phase = model.energy, model.settings.spen
    _start_energy(model)
    optimiser, descent = Optimiser.of(energy, phase), phase.as_descent()

    def step(batch: Batch) -> float:
        scores = energy.train().unary(batch)
        output = descend(energy, model.space, scores, batch.mask, descent, batch.labels())
        return optimiser.lower(_hinge(model, "margin-rescaled", scores, output, batch))

    trainer.run("spen", phase, energy, step, lambda dev: model.calibrate(dev, "descent"))


def _start_energy(model: Model) -> None:
    """Take the local network's weights, and freeze its encoder.

    The frozen encoder keeps its dropout: without it the features fit the training data so well
    that the energy has no mistakes to learn from.
    """
    model.energy.unary.load_state_dict(model.local.state_dict())
    model.energy.unary.encoder.requires_grad_(False)


def _hinge(model: Model, kind: str, scores: Tensor, output: Tensor, batch: Batch) -> Tensor:
    gold, mask = batch.labels(), batch.mask
    gap = model.energy(scores, gold, mask) - model.energy(scores, output, mask)
    return HINGES[kind](model.space.cost(output, gold, mask), gap).mean()


def lower_energy(
    model: Model,
    trainer: Trainer,
    name: str,
    phase: StabilisedPhase,
    input_dropout: float = 0,
    keep_start: bool = False,
) -> None:
    """Train the inference network to minimise the energy, which stays fixed."""
    energy, network = model.energy, model.network
    optimiser = Optimiser.of(network, phase)
    stabilisers = Stabilisers(network, model.space, phase)

    def step(batch: Batch) -> float:
        # cuDNN's LSTM has gradients only in training mode, so just the dropout is turned off.
        for part in [*energy.modules(), *network.modules()]:
            part.training = not isinstance(part, nn.Dropout)
        batch = batch.with_dropout(input_dropout)
        with no_grad():
            scores = energy.unary(batch)
        logits = network(batch)
        output = model.space.relax(logits)
        loss = energy(scores, output, batch.mask).mean()
        return optimiser.lower(loss + stabilisers(logits, output, batch))

    trainer.run(name, phase, network, step, lambda dev: model.calibrate(dev, "network"), keep_start)


def retune_network(model: Model, trainer: Trainer) -> None:
    """Lower the energy on the trainer's inputs. Labels play no part in the loss."""
    lower_energy(model, trainer, "retune", model.settings.retune.as_phase(), keep_start=True)
