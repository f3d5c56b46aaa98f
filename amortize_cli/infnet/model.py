"""What the models of both tasks have in common."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from amortize_cli.base.errors import SettingsError
from amortize_cli.infnet.batches import Batch, Examples, LocalNetwork
from amortize_cli.infnet.descent import descend
from amortize_cli.infnet.energy import Energy
from amortize_cli.infnet.settings import Settings, overridden
from amortize_cli.infnet.spaces import Space

# The ways to infer that each method of training provides, its own first.
INFERENCES_OF = {
    "local": ("local",),
    "infnet": ("network", "local", "descent", "viterbi"),
    "spen": ("descent", "local", "viterbi"),
    "crf": ("viterbi", "descent"),
    "crf-infnet": ("network", "viterbi", "descent"),
}
ADJUSTABLE = ("columns", "descent", "retune", "seed")


class Model(nn.Module, ABC):
    """A local network, an energy and an inference network, as far as the method has them."""

    space: Space
    metric: str
    inference_batch_size: int
    local: LocalNetwork
    energy: Energy
    network: LocalNetwork

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.history: dict[str, Any] = {}

    def initialise(self) -> None:
        """Give the model the parts that its method needs, with random weights."""
        inferences = INFERENCES_OF[self.settings.method]
        if "local" in inferences:
            self.local = self.new_network()
        if "descent" in inferences:
            self.energy = self.new_energy()
        if "network" in inferences:
            self.network = copy.deepcopy(self.energy.unary)
        self.eval()

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def inferences(self) -> tuple[str, ...]:
        return tuple(each for each in INFERENCES_OF[self.settings.method] if each != "viterbi")

    def adjust(self, overrides: Iterable[str]) -> None:
        """Apply ``table.key=value`` strings to the settings that outlive training."""
        wanted = overridden(self.settings, overrides)
        allowed = replace(self.settings, **{name: getattr(wanted, name) for name in ADJUSTABLE})
        if wanted != allowed:
            raise SettingsError(
                f"a trained model can change only {', '.join(ADJUSTABLE)}: train again for the rest"
            )
        self.settings = wanted

    def chosen(self, inference: str | None) -> str:
        """Return `inference` if the model offers it, and the model's own for None."""
        if inference not in (None, *self.inferences):
            raise SettingsError(
                f"this model has no {inference} inference: choose {' or '.join(self.inferences)}"
            )
        return inference or self.inferences[0]

    def infer(self, batch: Batch, inference: str) -> Tensor:
        """Return a point of the relaxed output space for each example."""
        if inference == "descent":
            scores = self.energy.unary(batch)
            return descend(self.energy, self.space, scores, batch.mask, self.settings.descent)
        return self.space.relax((self.local if inference == "local" else self.network)(batch))

    def outputs(self, examples: Examples, inference: str) -> Iterator[tuple[Batch, Tensor]]:
        self.eval()
        for batch in examples.batches(self.inference_batch_size, self.device):
            with torch.no_grad():
                output = self.infer(batch, inference)
            yield batch, output

    @torch.no_grad()
    def mean_energy(self, examples: Examples, inference: str | None = None) -> float:
        """The energy of the relaxed outputs, averaged over the examples."""
        energies = [
            self.energy(self.energy.unary(batch), output, batch.mask)
            for batch, output in self.outputs(examples, self.chosen(inference))
        ]
        return torch.cat(energies).mean().item()

    def tensors(self) -> dict[str, Tensor]:
        return self.state_dict()

    @property
    @abstractmethod
    def outline(self) -> str:
        """What the files were found to hold, so that a misreading shows before training."""

    @abstractmethod
    def new_network(self) -> LocalNetwork: ...

    @abstractmethod
    def new_energy(self) -> Energy: ...

    @abstractmethod
    def read_labelled(self, paths: Sequence[Path]) -> Examples: ...

    @abstractmethod
    def read_unlabelled(self, paths: Sequence[Path], layout: str = "auto") -> Examples: ...

    @abstractmethod
    def predict(self, examples: Any, inference: str | None = None) -> list[list[str]]:
        """Return each example's labels, or each sentence's tags."""

    @abstractmethod
    def evaluate(self, examples: Any, inference: str | None = None) -> dict[str, float]:
        """Return counts, and scores in percent."""

    @abstractmethod
    def calibrate(self, dev: Any, inference: str) -> float:
        """Fit to `dev` whatever turns relaxed outputs into labels; return the score there."""

    @abstractmethod
    def rendered(self, examples: Any, predictions: list[list[str]]) -> Iterator[str]:
        """Yield the lines of a predictions file."""

    @abstractmethod
    def description(self) -> dict[str, Any]:
        """Everything but the settings and tensors that `restore` needs, as JSON values."""

    @classmethod
    @abstractmethod
    def restore(
        cls, settings: Settings, description: dict[str, Any], tensors: dict[str, Tensor]
    ) -> Self:
        """Return the model that gave this `description` and these `tensors`."""
