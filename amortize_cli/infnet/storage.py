"""A model's folder: tensors as safetensors, and everything else as versioned JSON."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from amortize_cli import __version__
from amortize_cli.base.errors import AmortizeError, InputError, SettingsError, first_line
from amortize_cli.base.files import content_hash, published
from amortize_cli.infnet.model import Model
from amortize_cli.infnet.multilabel.model import Classifier
from amortize_cli.infnet.settings import Settings, updated
from amortize_cli.infnet.tagging.model import Tagger

FORMAT_VERSION = 1
DESCRIPTION = "model.json"
WEIGHTS = "weights.safetensors"

_KINDS: dict[str, type[Model]] = {"multilabel": Classifier, "tagging": Tagger}


def check_vacant(folder: Path, force: bool) -> None:
    """Refuse to replace a model without --force. Call it before the work of training."""
    existing = next(path for path in [folder, *folder.absolute().parents] if path.exists())
    if not existing.is_dir():
        raise AmortizeError(f"{existing} is a file: name a folder for the model")
    if not force and any((folder / name).exists() for name in (DESCRIPTION, WEIGHTS)):
        raise AmortizeError(f"{folder} already holds a model: pass --force to replace it")


def save_model(model: Model, folder: Path, force: bool = False) -> None:
    """Write both files aside, and only then rename them. Other files in `folder` stay."""
    check_vacant(folder, force)
    folder.mkdir(parents=True, exist_ok=True)
    tensors = {name: tensor.cpu().contiguous() for name, tensor in model.tensors().items()}
    with published(folder / DESCRIPTION) as description, published(folder / WEIGHTS) as weights:
        weights.write_bytes(save(tensors))
        content = {
            "format_version": FORMAT_VERSION,
            "versions": {"amortize": __version__, "torch": torch.__version__},
            "weights_hash": content_hash(weights),
            "settings": asdict(model.settings),
            "history": model.history,
            **model.description(),
        }
        text = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False)
        description.write_text(text + "\n", encoding="utf-8")


def load_model(folder: Path, device: torch.device | str = "cpu") -> Model:
    path = folder / DESCRIPTION
    if not (path.is_file() and (folder / WEIGHTS).is_file()):
        raise InputError(
            f"{folder} is not a model: name a folder with {DESCRIPTION} and {WEIGHTS}, "
            "as `amortize infnet train --out` writes it"
        )
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
        if content["format_version"] != FORMAT_VERSION:
            raise AmortizeError(
                f"{path} has model format {content['format_version']} and this release reads "
                f"format {FORMAT_VERSION}: upgrade amortize"
            )
        if content["weights_hash"] != content_hash(folder / WEIGHTS):
            raise ValueError(f"{WEIGHTS} is not the file that {DESCRIPTION} describes")
        settings = updated(Settings(), content["settings"], str(path))
        tensors = load((folder / WEIGHTS).read_bytes())  # `load_file` needs a name in UTF-8.
        model = _KINDS[settings.task].restore(settings, content, tensors)
        model.history = content["history"]
    except SettingsError as error:
        raise InputError(str(error)) from error
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        RuntimeError,
        SafetensorError,
    ) as error:
        raise InputError(
            f"the model in {folder} is damaged ({first_line(error)}): copy or train it again"
        ) from error
    return model.to(device)
