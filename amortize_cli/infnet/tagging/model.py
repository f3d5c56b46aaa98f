"""A sequence tagger."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from amortize_cli.infnet.batches import Batch, LocalNetwork
from amortize_cli.infnet.model import INFERENCES_OF, Model
from amortize_cli.infnet.readers.conll import Sentence, read_sentences, read_tagged
from amortize_cli.infnet.settings import Settings
from amortize_cli.infnet.spaces import TagSimplices
from amortize_cli.infnet.tagging.chain import ChainEnergy
from amortize_cli.infnet.tagging.data import Text
from amortize_cli.infnet.tagging.encoder import BiLSTM
from amortize_cli.infnet.tagging.features import Vocabulary
from amortize_cli.infnet.tagging.language_model import TagLanguageModel
from amortize_cli.infnet.tagging.scores import mark_spans, span_f1, tag_scores


class Tagger(Model):
    space = TagSimplices()
    inference_batch_size = 128
    energy: ChainEnergy

    def __init__(
        self, settings: Settings, tags: list[str], vocabulary: Vocabulary, vectors: np.ndarray
    ) -> None:
        super().__init__(settings)
        self.tags, self.vocabulary, self.vectors = tags, vocabulary, vectors
        # Most words lie outside every span, so accuracy would favour finding none.
        self.metric = "f1" if mark_spans(tags) else "accuracy"
        self.initialise()

    @property
    def inferences(self) -> tuple[str, ...]:
        if self.settings.tag_lm.weight:
            return super().inferences
        return INFERENCES_OF[self.settings.method]

    @property
    def outline(self) -> str:
        return f"{len(self.tags)} tags, such as {' '.join(self.tags[:5])}"

    def new_network(self) -> LocalNetwork:
        shape = self.settings.network
        encoder = BiLSTM(len(self.vocabulary.features), self.vectors.shape[1], shape)
        return LocalNetwork(encoder, 2 * shape.hidden, len(self.tags))

    def new_energy(self) -> ChainEnergy:
        settings = self.settings.tag_lm
        tag_lm = TagLanguageModel(len(self.tags), settings) if settings.weight else None
        return ChainEnergy(self.new_network(), tag_lm, settings.weight)

    def encode(self, sentences: list[Sentence]) -> Text:
        return Text.of(sentences, self.vocabulary, self.vectors, self.tags)

    def read_labelled(self, paths: Sequence[Path]) -> Text:
        sentences = [each for path in paths for each in read_tagged(path, self.settings.columns)]
        if new := sorted({tag for each in sentences for tag in each.tags or ()} - set(self.tags)):
            logging.warning(
                "%d tag(s) that training never saw count as mistakes, such as %s", len(new), new[0]
            )
        return self.encode(sentences)

    def read_unlabelled(self, paths: Sequence[Path], layout: str = "auto") -> Text:
        files = [read_sentences(path, self.settings.columns, layout, self.tags) for path in paths]
        return self.encode([sentence for file in files for sentence in file])

    def infer(self, batch: Batch, inference: str) -> Tensor:
        if inference != "viterbi":
            return super().infer(batch, inference)
        return torch.eye(len(self.tags), device=self.device)[self._best_tags(batch, inference)]

    def decode(self, examples: Text, inference: str | None = None) -> list[np.ndarray]:
        """Return the indices of each sentence's tags."""
        return self._by_sentence(
            examples, partial(self._best_tags, inference=self.chosen(inference))
        )

    def word_scores(self, examples: Text, inference: str | None = None) -> list[np.ndarray]:
        """Return each sentence's (word, tag) scores. A word's highest is its predicted tag."""
        return self._by_sentence(examples, partial(self._scores, inference=self.chosen(inference)))

    @torch.no_grad()
    def _by_sentence(self, examples: Text, compute: Callable[[Batch], Tensor]) -> list[np.ndarray]:
        self.eval()
        padded: dict[int, np.ndarray] = {}
        for batch in examples.without_tags().batches(self.inference_batch_size, self.device):
            padded.update(zip(batch.rows.tolist(), compute(batch).cpu().numpy(), strict=True))
        return [padded[row][: len(types)] for row, types in enumerate(examples.types)]

    def _best_tags(self, batch: Batch, inference: str) -> Tensor:
        if inference == "viterbi":
            return self.energy.viterbi(self.energy.unary(batch), batch.mask)
        return self._scores(batch, inference).argmax(-1)

    def _scores(self, batch: Batch, inference: str) -> Tensor:
        if inference == "viterbi":
            return self.energy.max_marginals(self.energy.unary(batch), batch.mask)
        if inference == "descent":
            return self.infer(batch, inference)
        return (self.local if inference == "local" else self.network)(batch)

    def predict(self, examples: Text, inference: str | None = None) -> list[list[str]]:
        return [[self.tags[tag] for tag in tags] for tags in self.decode(examples, inference)]

    def evaluate(self, examples: Text, inference: str | None = None) -> dict[str, float]:
        return tag_scores(self.predict(examples, inference), examples.gold())

    def calibrate(self, dev: Any, inference: str) -> float:
        if self.metric == "f1":
            return span_f1(self.predict(dev, inference), dev.gold())
        return self.evaluate(dev, inference)["accuracy"]

    def rendered(self, examples: Text, predictions: list[list[str]]) -> Iterator[str]:
        for sentence, tags in zip(examples.sentences, predictions, strict=True):
            yield from map("\t".join, zip(sentence.tokens, tags, strict=True))
            yield ""

    def description(self) -> dict[str, Any]:
        names = [entry.name for entry in fields(self.vocabulary)]
        vocabulary = {name: getattr(self.vocabulary, name) for name in names}
        return {"tags": self.tags, "vocabulary": vocabulary}

    def tensors(self) -> dict[str, Tensor]:
        return {**super().tensors(), "vectors": torch.from_numpy(self.vectors)}

    @classmethod
    def restore(
        cls, settings: Settings, description: dict[str, Any], tensors: dict[str, Tensor]
    ) -> Self:
        vocabulary = Vocabulary(**description["vocabulary"])
        model = cls(settings, description["tags"], vocabulary, tensors["vectors"].numpy())
        model.load_state_dict({name: each for name, each in tensors.items() if name != "vectors"})
        return model
