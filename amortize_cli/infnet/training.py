"""Training a model from files, and retuning a trained one."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from amortize_cli.base.errors import AmortizeError, InputError, SettingsError, first_line
from amortize_cli.infnet.batches import Examples
from amortize_cli.infnet.epochs import Progress, Trainer, silent
from amortize_cli.infnet.model import Model
from amortize_cli.infnet.multilabel.data import Schema
from amortize_cli.infnet.multilabel.model import Classifier
from amortize_cli.infnet.phases import retune_network, train_jointly, train_local, train_spen
from amortize_cli.infnet.readers.arff import read_arff
from amortize_cli.infnet.readers.conll import Sentence, read_sentences, read_tagged
from amortize_cli.infnet.readers.label_list import find_labels
from amortize_cli.infnet.readers.lexicons import read_clusters, read_vectors
from amortize_cli.infnet.settings import Settings
from amortize_cli.infnet.tagging.features import Vocabulary, listed_form
from amortize_cli.infnet.tagging.model import Tagger
from amortize_cli.infnet.tagging.phases import train_crf, train_crf_network, train_tag_lm

# Beyond this many, tags that rival the words in number are taken for a misread file.
MOST_TAGS = 200


@dataclass(frozen=True)
class Sources:
    """The files of a training, named as on the command line."""

    train: Sequence[Path]
    dev: Path | None = None
    labels: Path | None = None
    embeddings: Path | None = None
    clusters: Path | None = None
    unlabelled: Sequence[Path] = ()
    layout: str = "auto"


def train(
    settings: Settings, sources: Sources, device: str = "cpu", progress: Progress = silent
) -> Model:
    """Run the phases of ``settings.method``, stopping each early on the development data.

    Without ``sources.dev``, a share of the training data is held out. With ``settings.refit``
    a second model then trains on all of it, for the epochs that the first one chose.
    """
    _check_sources(settings, sources)
    place = find_device(device)
    torch.manual_seed(settings.seed)
    rng = np.random.default_rng(settings.seed)
    start = _start_classifier if settings.task == "multilabel" else _start_tagger
    model, examples, unlabelled = start(settings, sources)
    if sources.dev:
        fitted, dev = examples, model.read_labelled([sources.dev])
    else:
        fitted, dev = _hold_out(examples, settings.held_out, rng, sources.train[0])
    progress(f"{len(fitted)} examples to train on, {len(dev)} for development; {model.outline}")
    trainer = Trainer(fitted, dev, place, rng, progress)
    _run_phases(model.to(place), trainer, unlabelled)
    model.history = {
        "dev": {inference: model.calibrate(dev, inference) for inference in model.inferences},
        "phases": _recorded(trainer),
    }
    if settings.refit and not sources.dev:
        progress(f"refitting on all {len(examples)} examples")
        model.initialise()
        refitter = Trainer(examples, None, place, rng, progress, replay=trainer.results)
        _run_phases(model.to(place), refitter, unlabelled)
        model.history["refit"] = _recorded(refitter)
    return model


def retune(model: Model, examples: Examples, progress: Progress = silent) -> Model:
    """Return a copy of `model` whose inference network has lowered its energy on `examples`."""
    if "network" not in model.inferences:
        raise SettingsError(
            f"a {model.settings.method} model has no inference network to retune: "
            "train with method infnet or crf-infnet"
        )
    if not model.settings.retune.epochs:
        raise SettingsError("retune.epochs is 0: pass --set retune.epochs=N")
    retuned = copy.deepcopy(model)
    rng = np.random.default_rng(model.settings.seed)
    retune_network(retuned, Trainer(examples, None, model.device, rng, progress))
    record = {
        "examples": len(examples),
        "energy_before": model.mean_energy(examples),
        "energy_after": retuned.mean_energy(examples),
    }
    if not np.isfinite(record["energy_after"]):
        raise AmortizeError("training diverged: lower retune.learning_rate")
    retuned.history.setdefault("retunings", []).append(record)
    return retuned


def find_device(name: str) -> torch.device:
    try:
        device = torch.device(name.lower())
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SettingsError(
            f"the device {name} cannot be used ({first_line(error)[:80]}): try --device cpu"
        ) from error
    return device


def _run_phases(model: Model, trainer: Trainer, unlabelled: list[Sentence]) -> None:
    method = model.settings.method
    if isinstance(model, Tagger) and method in ("crf", "crf-infnet"):
        train_crf(model, trainer)
        if method == "crf-infnet":
            train_crf_network(model, trainer)
        return
    train_local(model, trainer)
    if method == "local":
        return
    if isinstance(model, Tagger):
        train_tag_lm(model, trainer, unlabelled)
    if method == "spen":
        train_spen(model, trainer)
    else:
        train_jointly(model, trainer)
        if model.settings.retune.epochs:
            retune_network(model, trainer)


def _start_classifier(
    settings: Settings, sources: Sources
) -> tuple[Model, Examples, list[Sentence]]:
    tables = [read_arff(path) for path in sources.train]
    schema = Schema.of(tables, find_labels(tables[0], sources.labels))
    return Classifier(settings, schema), schema.rows(tables, labelled=True), []


def _start_tagger(settings: Settings, sources: Sources) -> tuple[Model, Examples, list[Sentence]]:
    sentences = [each for path in sources.train for each in read_tagged(path, settings.columns)]
    tags = sorted({tag for sentence in sentences for tag in sentence.tags or ()})
    tokens = [token for sentence in sentences for token in sentence.tokens]
    if len(tags) > max(MOST_TAGS, len(set(tokens)) // 2):
        raise InputError(
            f"{sources.train[0]} has {len(tags)} different tags, so it may not be CoNLL columns: "
            "write one token and its tag on each line, or correct columns.tag"
        )
    clusters = read_clusters(sources.clusters) if sources.clusters else {}
    words: list[str] = []
    vectors = np.zeros((0, 0), dtype=np.float32)
    if sources.embeddings:
        words, vectors = read_vectors(sources.embeddings)
    words_of_text = {token for token in tokens if not token.isdigit()} or set(tokens)
    for path, listed in ((sources.clusters, clusters.keys()), (sources.embeddings, set(words))):
        if path and not any(listed_form(token, listed) for token in words_of_text):
            raise InputError(
                f"{path} lists no word of {sources.train[0]} (it has {min(listed)!r}): "
                "check its language and the order of its columns"
            )
    unlabelled = [
        sentence
        for path in sources.unlabelled
        for sentence in read_sentences(path, settings.columns, sources.layout, tags)
    ]
    model = Tagger(settings, tags, Vocabulary.of(tokens, clusters, words), vectors)
    return model, model.encode(sentences), unlabelled


def _check_sources(settings: Settings, sources: Sources) -> None:
    """Refuse a file that this training would not read, rather than ignore it."""
    if settings.task == "tagging" and sources.labels:
        raise SettingsError("--labels is for task multilabel: a tagger finds its tags in --train")
    for option in ("embeddings", "clusters", "unlabelled"):
        if settings.task == "multilabel" and getattr(sources, option):
            raise SettingsError(f"--{option} is for task tagging: leave it out")
    if sources.unlabelled and not settings.tag_lm.weight:
        raise SettingsError(
            "--unlabelled trains the tag language model, which is off: add --set tag_lm.weight=0.1"
        )


def _hold_out(
    examples: Examples, share: float, rng: np.random.Generator, path: Path
) -> tuple[Examples, Examples]:
    if not share:
        raise SettingsError("held_out is 0, so nothing can stop training: raise it or pass --dev")
    if len(examples) < 2:
        raise InputError(
            f"{path} has one example, so none can be held out: add more "
            "(an empty line ends a sentence), or pass --dev"
        )
    count = min(max(1, round(share * len(examples))), len(examples) - 1)
    order = rng.permutation(len(examples))
    return examples.subset(order[count:]), examples.subset(order[:count])


def _recorded(trainer: Trainer) -> dict[str, Any]:
    return {name: asdict(result) for name, result in trainer.results.items()}
