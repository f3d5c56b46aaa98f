"""A multi-label classifier."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import Tensor

from amortize_cli.infnet.batches import LocalNetwork
from amortize_cli.infnet.model import Model
from amortize_cli.infnet.multilabel.data import Rows, Schema
from amortize_cli.infnet.multilabel.decisions import Decision, best_decision, label_scores
from amortize_cli.infnet.multilabel.networks import LabelEnergy, Perceptron
from amortize_cli.infnet.readers.arff import read_arff
from amortize_cli.infnet.settings import Settings
from amortize_cli.infnet.spaces import LabelBox

# Most labels are absent from most examples; starting near that saves epochs.
INITIAL_LOG_ODDS = -4.0


class Classifier(Model):
    space = LabelBox()
    metric = "f1"
    inference_batch_size = 512

    def __init__(self, settings: Settings, schema: Schema) -> None:
        super().__init__(settings)
        self.schema = schema
        self.decisions = dict.fromkeys(self.inferences, Decision())
        self.initialise()

    @property
    def outline(self) -> str:
        return f"{len(self.schema.features)} features and {len(self.schema.labels)} labels"

    def new_network(self) -> LocalNetwork:
        shape = self.settings.network
        encoder = Perceptron(len(self.schema.features), shape)
        network = LocalNetwork(encoder, shape.hidden, len(self.schema.labels))
        network.output.bias.data.fill_(INITIAL_LOG_ODDS)
        return network

    def new_energy(self) -> LabelEnergy:
        return LabelEnergy(self.new_network(), self.settings.energy.interactions)

    def read_labelled(self, paths: Sequence[Path]) -> Rows:
        return self.schema.rows([read_arff(path) for path in paths], labelled=True)

    def read_unlabelled(self, paths: Sequence[Path], layout: str = "auto") -> Rows:
        return self.schema.rows([read_arff(path) for path in paths], labelled=False)

    def relaxed(self, examples: Rows, inference: str) -> np.ndarray:
        """Return the (example, label) outputs in [0, 1]."""
        batches = self.outputs(Rows(examples.features), inference)
        return np.concatenate([output.cpu().numpy() for _, output in batches])

    def decode(self, examples: Rows, inference: str | None = None) -> np.ndarray:
        """Return the boolean (example, label) matrix of predictions."""
        inference = self.chosen(inference)
        return self.decisions[inference].apply(self.relaxed(examples, inference))

    def calibrate(self, dev: Rows, inference: str) -> float:
        self.decisions[inference], f1 = best_decision(self.relaxed(dev, inference), dev.gold())
        return f1

    def predict(self, examples: Rows, inference: str | None = None) -> list[list[str]]:
        chosen = self.decode(examples, inference)
        return [[self.schema.labels[label] for label in np.flatnonzero(row)] for row in chosen]

    def evaluate(self, examples: Rows, inference: str | None = None) -> dict[str, float]:
        scores = label_scores(self.decode(examples, inference), examples.gold())
        return {**scores, "examples": len(examples)}

    def rendered(self, examples: Rows, predictions: list[list[str]]) -> Iterator[str]:
        for row, labels in enumerate(predictions):
            yield json.dumps({"row": row, "labels": labels}, ensure_ascii=False)

    def description(self) -> dict[str, Any]:
        decisions = {inference: asdict(each) for inference, each in self.decisions.items()}
        return {"decisions": decisions, "schema": asdict(self.schema)}

    @classmethod
    def restore(
        cls, settings: Settings, description: dict[str, Any], tensors: dict[str, Tensor]
    ) -> Self:
        model = cls(settings, Schema(**description["schema"]))
        model.decisions = {
            key: Decision(**description["decisions"][key]) for key in model.decisions
        }
        model.load_state_dict(tensors)
        return model
