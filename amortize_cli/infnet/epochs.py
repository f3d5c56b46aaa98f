"""The loop that every phase of training shares: epochs, weight averaging and early stopping."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from amortize_cli.base.errors import AmortizeError
from amortize_cli.infnet.batches import Batch, Examples
from amortize_cli.infnet.settings import Phase

Progress = Callable[[str], None]
SGD_MOMENTUM = 0.9


def silent(message: str) -> None:
    """The `Progress` that shows nothing."""


class Optimiser:
    """Steps the trainable weights of a module. `l2` is the weight of their squared norm."""

    def __init__(self, module: nn.Module, learning_rate: float, l2: float, kind: str = "adam"):
        self.weights = [weight for weight in module.parameters() if weight.requires_grad]
        self.inner = (
            torch.optim.Adam(self.weights, learning_rate, weight_decay=2 * l2, fused=True)
            if kind == "adam"
            else torch.optim.SGD(self.weights, learning_rate, SGD_MOMENTUM, weight_decay=2 * l2)
        )

    @classmethod
    def of(cls, module: nn.Module, phase: Phase) -> Optimiser:
        return cls(module, phase.learning_rate, phase.l2, phase.optimiser)

    def lower(self, loss: Tensor) -> float:
        self.inner.zero_grad()
        loss.backward(inputs=self.weights)
        self.inner.step()
        return loss.item()


class WeightAverage:
    """An exponential moving average of a module's trainable weights; decay 0 turns it off."""

    def __init__(self, module: nn.Module, decay: float) -> None:
        self.weights = [each.data for each in module.parameters() if each.requires_grad and decay]
        self.means = [weight.clone() for weight in self.weights]
        self.decay, self.steps = decay, 0

    def update(self) -> None:
        self.steps += 1
        share = (1 - self.decay) / (1 - self.decay**self.steps)
        for mean, weight in zip(self.means, self.weights, strict=True):
            mean.lerp_(weight, share)

    @contextmanager
    def applied(self) -> Iterator[None]:
        current = [weight.clone() for weight in self.weights]
        self._load(self.means)
        try:
            yield
        finally:
            self._load(current)

    def _load(self, values: Iterable[Tensor]) -> None:
        for weight, value in zip(self.weights, values, strict=True):
            weight.copy_(value)


@dataclass(frozen=True)
class PhaseResult:
    """The epoch whose weights were kept, their development score, and the phase's duration."""

    epochs: int
    dev_score: float | None
    seconds: float


@dataclass
class Trainer:
    """Runs phases and records them.

    Without `dev` a phase runs for its number of epochs in `replay`, or else for all of them.
    """

    train: Examples
    dev: Examples | None
    device: torch.device
    rng: np.random.Generator
    progress: Progress = silent
    replay: dict[str, PhaseResult] = field(default_factory=dict)
    results: dict[str, PhaseResult] = field(default_factory=dict)

    def run(
        self,
        name: str,
        phase: Phase,
        module: nn.Module,
        step: Callable[[Batch], float],
        score: Callable[[Examples], float],
        keep_start: bool = False,
    ) -> None:
        """Call `step` on each batch, and leave `module` with the weights of the highest `score`.

        With `keep_start` the weights before the first epoch compete too.
        """
        started = time.perf_counter()
        average = WeightAverage(module, phase.averaging)
        epochs = self.replay[name].epochs if name in self.replay else phase.epochs
        best_epoch, best_state = 0, copy.deepcopy(module.state_dict())
        best = score(self.dev) if keep_start and self.dev else None
        for epoch in range(1, epochs + 1):
            losses = []
            for batch in self.train.batches(phase.batch_size, self.device, self.rng):
                losses.append(step(batch))
                average.update()
            loss = sum(losses) / len(losses)
            if not math.isfinite(loss):
                raise AmortizeError(f"training diverged: lower {name}.learning_rate")
            with average.applied():
                current = score(self.dev) if self.dev else None
                if best is None or (current is not None and current > best):
                    best, best_epoch = current, epoch
                    best_state = copy.deepcopy(module.state_dict())
            on_dev = "" if current is None else f", dev {current:.2f} (best {best:.2f})"
            self.progress(f"{name} {epoch}/{epochs}: loss {loss:.3f}{on_dev}")
            if epoch - best_epoch >= phase.patience:
                break
        module.load_state_dict(best_state)
        module.eval()
        self.results[name] = PhaseResult(best_epoch, best, time.perf_counter() - started)
