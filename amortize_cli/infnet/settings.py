"""The settings of a training: one dataclass for each table of the TOML file."""

from __future__ import annotations

import difflib
import math
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from amortize_cli.base.errors import SettingsError

TASKS = ("multilabel", "tagging")
METHODS = ("infnet", "local", "spen", "crf", "crf-infnet")
HINGES = ("margin-rescaled", "slack-rescaled", "perceptron", "contrastive")
INFERENCES = ("network", "local", "viterbi", "descent")
LAYOUTS = ("auto", "columns", "lines")
# Far beyond any use, and short of what overflows a float or fills a machine's memory at once.
MAX_RATE, MAX_WIDTH, MAX_LAYERS = 10**6, 10_000, 100


def _number(default: Any, least: float = 0, below: float = math.inf) -> Any:
    return field(default=default, metadata={"least": least, "below": below})


def _choice(*choices: str) -> Any:
    return field(default=choices[0], metadata={"choices": choices})


@dataclass(frozen=True)
class Architecture:
    """The shape of the local network, which the feature and inference networks share."""

    hidden: int = _number(150, least=1, below=MAX_WIDTH)
    layers: int = _number(1, least=1, below=MAX_LAYERS)
    embedding: int = _number(100, least=1, below=MAX_WIDTH)
    dropout: float = _number(0.5, below=1)
    input_dropout: float = _number(0.2, below=1)


@dataclass(frozen=True)
class Phase:
    """One run of an optimiser, stopped early on the development data."""

    epochs: int = _number(60, least=1)
    patience: int = _number(10, least=1)
    batch_size: int = _number(32, least=1)
    optimiser: str = _choice("adam", "sgd")
    learning_rate: float = _number(0.003, below=MAX_RATE)
    l2: float = _number(0.0)
    averaging: float = _number(0.0, below=1)


@dataclass(frozen=True)
class StabilisedPhase(Phase):
    """A phase that trains an inference network. Positive `entropy` rewards entropy."""

    learning_rate: float = _number(0.001, below=MAX_RATE)
    entropy: float = _number(0.0, least=-math.inf)
    cross_entropy: float = _number(1.0)
    anchor: float = _number(0.0)


@dataclass(frozen=True)
class CrfInferencePhase(StabilisedPhase):
    """Training a network for a fixed CRF. With these defaults its loss is KL(network || CRF)."""

    learning_rate: float = _number(0.003, below=MAX_RATE)
    entropy: float = _number(1.0, least=-math.inf)
    cross_entropy: float = _number(0.0)
    input_dropout: float = _number(0.75, below=1)


@dataclass(frozen=True)
class Retuning:
    """Lowering the energy of the network's outputs. It has no term that needs labels."""

    epochs: int = _number(5)
    batch_size: int = _number(32, least=1)
    learning_rate: float = _number(1e-5, below=MAX_RATE)
    entropy: float = _number(0.0, least=-math.inf)
    anchor: float = _number(0.0)

    def as_phase(self) -> StabilisedPhase:
        return StabilisedPhase(**vars(self), patience=self.epochs, cross_entropy=0.0)


@dataclass(frozen=True)
class EnergySettings:
    """The energy's side of joint training."""

    hinge: str = _choice(*HINGES)
    interactions: int = _number(16, least=1, below=MAX_WIDTH)
    learning_rate: float = _number(0.001, below=MAX_RATE)
    l2: float = _number(0.0001)


@dataclass(frozen=True)
class TagLanguageModelSettings(Phase):
    """The tag language model, which is part of the energy when `weight` is positive."""

    weight: float = _number(0.0)
    hidden: int = _number(50, least=1, below=MAX_WIDTH)
    layers: int = _number(1, least=1, below=MAX_LAYERS)
    dropout: float = _number(0.5, below=1)


@dataclass(frozen=True)
class Descent:
    """Gradient-descent inference."""

    steps: int = _number(500, least=1)
    learning_rate: float = _number(0.1, below=MAX_RATE)
    momentum: float = _number(0.9, below=1)
    tolerance: float = _number(0.001)


@dataclass(frozen=True)
class SpenPhase(Phase):
    """Training the energy against cost-augmented descent, which has steps of its own."""

    learning_rate: float = _number(0.001, below=MAX_RATE)
    descent_steps: int = _number(20, least=1)
    descent_rate: float = _number(0.1, below=MAX_RATE)
    descent_momentum: float = _number(0.9, below=1)

    def as_descent(self) -> Descent:
        return Descent(self.descent_steps, self.descent_rate, self.descent_momentum)


@dataclass(frozen=True)
class Columns:
    """Where a CoNLL file has its tokens and tags: 1 is the first column and -1 the last."""

    token: int = _number(1, least=1)
    tag: int = _number(-1, least=-math.inf)


@dataclass(frozen=True)
class Settings:
    task: str = _choice(*TASKS)
    method: str = _choice(*METHODS)
    seed: int = _number(0, below=2**32)
    held_out: float = _number(0.15, below=1)
    refit: bool = False
    columns: Columns = Columns()
    network: Architecture = Architecture()
    local: Phase = Phase()
    crf: Phase = Phase()
    crf_infnet: CrfInferencePhase = CrfInferencePhase()
    tag_lm: TagLanguageModelSettings = TagLanguageModelSettings()
    energy: EnergySettings = EnergySettings()
    infnet: StabilisedPhase = StabilisedPhase()
    spen: SpenPhase = SpenPhase()
    retune: Retuning = Retuning()
    descent: Descent = Descent()


def read_settings(path: Path, overrides: Iterable[str] = ()) -> Settings:
    """Read a TOML file, then apply overrides such as ``energy.hinge=perceptron``."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SettingsError(f"{path} is not TOML in UTF-8: {error}") from error
    if "task" not in map(_spelled, table):
        raise SettingsError(f'{path} names no task: start it with task = "multilabel" or "tagging"')
    return overridden(updated(Settings(), table, str(path)), overrides)


def overridden(settings: Settings, overrides: Iterable[str]) -> Settings:
    """Apply ``table.key=value`` strings, and check that the result is consistent."""
    for override in overrides:
        name, equals, text = override.partition("=")
        if not equals:
            raise SettingsError(f"--set {override}: write KEY=VALUE, such as local.epochs=20")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text  # A shell removes the quotes around a word.
        for key in reversed(name.split(".")):
            value = {key: value}
        settings = updated(settings, value, "--set")
    _check_consistent(settings)
    return settings


def updated(current: Any, table: Mapping[str, Any], source: str, prefix: str = "") -> Any:
    """Return the dataclass `current` with the checked values of `table`."""
    known = {entry.name: entry for entry in fields(current)}
    changes = {}
    for written, value in table.items():
        key = _spelled(written)
        if key not in known:
            options = difflib.get_close_matches(key, known, n=1) or list(known)
            raise SettingsError(
                f"{source}: there is no setting {prefix}{written}: try {', '.join(options)}"
            )
        default = getattr(current, key)
        if not is_dataclass(default):
            changes[key] = _checked(value, known[key], f"{source}: {prefix}{key}")
        elif isinstance(value, dict):
            changes[key] = updated(default, value, source, f"{key}.")
        else:
            raise SettingsError(f"{source}: {key} is a table: put its settings under [{key}]")
    return replace(current, **changes)


def _spelled(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _checked(value: Any, entry: Field[Any], where: str) -> Any:
    kind: Any = type(entry.default)
    if kind is bool:
        valid, expected = isinstance(value, bool), "true or false"
    elif kind is str:
        value = value.strip().lower() if isinstance(value, str) else value
        choices = entry.metadata["choices"]
        valid, expected = value in choices, f"one of {', '.join(choices)}"
    else:
        least, below = entry.metadata["least"], entry.metadata["below"]
        valid = type(value) in (int, kind) and math.isfinite(value) and least <= value < below
        expected = "a whole number" if kind is int else "a number"
        expected += f" from {least}" if math.isfinite(least) else ""
        expected += f" to below {below}" if math.isfinite(below) else ""
    if not valid:
        raise SettingsError(f"{where} is {value!r}: it must be {expected}")
    return kind(value)


def _check_consistent(settings: Settings) -> None:
    if settings.task == "multilabel" and settings.method in ("crf", "crf-infnet"):
        raise SettingsError(f"method {settings.method} is for tagging: use infnet, spen or local")
    takes_tag_lm = settings.task == "tagging" and settings.method in ("infnet", "spen")
    if settings.tag_lm.weight and not takes_tag_lm:
        raise SettingsError(
            "the tag language model needs task tagging and method infnet or spen: "
            "set tag_lm.weight=0"
        )
    if settings.columns.tag in (0, settings.columns.token):
        raise SettingsError("columns.tag must be a column other than columns.token, counted from 1")
