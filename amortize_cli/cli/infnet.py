"""`amortize infnet`: train and use inference networks. PyTorch loads when a command runs."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from amortize_cli.base.errors import SettingsError, require_extra
from amortize_cli.base.files import check_output, published_output
from amortize_cli.cli.paths import INPUT_FILE, INPUT_PATH, OUTPUT_FILE, OUTPUT_FOLDER
from amortize_cli.infnet.settings import INFERENCES, LAYOUTS, METHODS, read_settings

if TYPE_CHECKING:
    from amortize_cli.infnet.model import Model

model_argument = click.argument("model_dir", type=INPUT_PATH)
files_argument = click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=INPUT_FILE
)
device_option = click.option(
    "--device", default="cpu", show_default=True, help="Where PyTorch runs: cpu, cuda, cuda:1, ..."
)
force_option = click.option("--force", is_flag=True, help="Replace existing output, on success.")
inference_option = click.option(
    "--inference",
    type=click.Choice(INFERENCES, case_sensitive=False),
    help="How to find the output.  [default: the one that the model was trained for]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
layout_option = click.option(
    "--layout",
    type=click.Choice(LAYOUTS, case_sensitive=False),
    default="auto",
    show_default=True,
    help="Untagged text has a token on each line (columns) or a sentence on each line (lines).",
)
out_option = click.option(
    "--out", required=True, type=OUTPUT_FOLDER, metavar="MODEL_DIR", help="The folder to write."
)
quiet_option = click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
set_option = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change a setting. Repeatable."
)


@click.group("infnet")
def command() -> None:
    """Train networks that minimise an energy in one forward pass.

    \b
    Example:
      amortize infnet train --config configs/infnet-bibtex.toml \\
          --train bibtex-train.arff --out bibtex-model
      amortize infnet evaluate bibtex-model bibtex-test.arff
    """


@command.command()
@click.option(
    "--config", required=True, type=INPUT_FILE, help="The task and its settings, in TOML."
)
@click.option(
    "--train", required=True, multiple=True, type=INPUT_FILE, help="ARFF or CoNLL. Repeatable."
)
@click.option(
    "--dev", type=INPUT_FILE, help="Data for early stopping.  [default: a part of --train]"
)
@click.option(
    "--labels", type=INPUT_FILE, help="Mulan's label list.  [default: the XML beside --train]"
)
@click.option(
    "--embeddings", type=INPUT_FILE, help="Word vectors as text: GloVe, word2vec or fastText."
)
@click.option(
    "--clusters", type=INPUT_FILE, help="Brown clusters: a bit path and a word on each line."
)
@click.option(
    "--unlabelled", multiple=True, type=INPUT_FILE, help="Text for the tag language model."
)
@layout_option
@click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    help="Replace the config's method.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="Replace the config's seed.")
@set_option
@device_option
@out_option
@force_option
@json_option
@quiet_option
def train(
    config: Path,
    method: str | None,
    seed: int | None,
    overrides: tuple[str, ...],
    device: str,
    out: Path,
    force: bool,
    as_json: bool,
    quiet: bool,
    **files: Any,
) -> None:
    """Train a multi-label classifier or a tagger, and print its development scores.

    \b
    Example:
      amortize infnet train --config configs/infnet-twitter-pos.toml \\
          --train oct27.train --dev oct27.dev --clusters 6mpaths --out tagger
    """
    _require_torch()
    from amortize_cli.infnet import storage, training

    flags = {"method": method, "seed": seed}
    chosen = [f"{key}={value}" for key, value in flags.items() if value is not None]
    settings = read_settings(config, [*overrides, *chosen])
    storage.check_vacant(out, force)
    model = training.train(settings, training.Sources(**files), device, _progress(quiet))
    storage.save_model(model, out, force)
    scores = {f"dev_{model.metric}_{name}": each for name, each in model.history["dev"].items()}
    _show({"model": str(out), **scores}, as_json)


@command.command()
@model_argument
@files_argument
@inference_option
@set_option
@device_option
@json_option
def evaluate(
    model_dir: Path,
    files: tuple[Path, ...],
    inference: str | None,
    overrides: tuple[str, ...],
    device: str,
    as_json: bool,
) -> None:
    """Score a model on labelled files, in percent.

    \b
    Example:
      amortize infnet evaluate tagger daily547.conll --inference viterbi --json
    """
    model = _load(model_dir, device, overrides)
    inference = model.chosen(inference)
    _show(
        {**model.evaluate(model.read_labelled(files), inference), "inference": inference}, as_json
    )


@command.command()
@model_argument
@files_argument
@inference_option
@layout_option
@set_option
@device_option
@click.option(
    "--scores",
    is_flag=True,
    help="Write a tagger's scores for `import tags`: JSON Lines, or Parquet if -o is named so.",
)
@click.option(
    "-o", "--output", type=OUTPUT_FILE, default="-", help="The file to write.  [default: stdout]"
)
@force_option
def predict(
    model_dir: Path,
    files: tuple[Path, ...],
    inference: str | None,
    layout: str,
    overrides: tuple[str, ...],
    device: str,
    scores: bool,
    output: Path,
    force: bool,
) -> None:
    """Label new data: JSON Lines for ARFF rows, and CoNLL columns for sentences.

    \b
    Example:
      amortize infnet predict tagger tweets.txt -o tweets.conll
      amortize infnet predict tagger tweets.txt --scores -o scores.parquet
    """
    model = _load(model_dir, device, overrides)
    from amortize_cli.infnet.storage import DESCRIPTION, WEIGHTS

    inference = model.chosen(inference)
    check_output(output, force, [*files, model_dir / DESCRIPTION, model_dir / WEIGHTS])
    if scores:
        from amortize_cli.infnet.tagging.model import Tagger
        from amortize_cli.infnet.tagging.score_table import write_scores

        if not isinstance(model, Tagger):
            raise SettingsError(f"--scores is for taggers, and {model_dir} is not one: drop it")
        write_scores(model, model.read_unlabelled(files, layout), inference, output)
        return
    examples = model.read_unlabelled(files, layout)
    lines = model.rendered(examples, model.predict(examples, inference))
    with published_output(output) as draft:
        draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


@command.command()
@model_argument
@files_argument
@layout_option
@set_option
@device_option
@out_option
@force_option
@json_option
@quiet_option
def retune(
    model_dir: Path,
    files: tuple[Path, ...],
    layout: str,
    overrides: tuple[str, ...],
    device: str,
    out: Path,
    force: bool,
    as_json: bool,
    quiet: bool,
) -> None:
    """Lower the energy of the network's outputs on new inputs. No labels are read.

    \b
    Example:
      amortize infnet retune tagger tweets.txt --set retune.epochs=10 --out retuned
    """
    model = _load(model_dir, device, overrides)
    from amortize_cli.infnet import storage, training

    storage.check_vacant(out, force)
    retuned = training.retune(model, model.read_unlabelled(files, layout), _progress(quiet))
    storage.save_model(retuned, out, force)
    _show({"model": str(out), **retuned.history["retunings"][-1]}, as_json)


def _require_torch() -> None:
    require_extra("infnet", "torch", "safetensors")


def _load(folder: Path, device: str, overrides: tuple[str, ...]) -> Model:
    _require_torch()
    from amortize_cli.infnet import storage, training

    model = storage.load_model(folder, training.find_device(device))
    model.adjust(overrides)
    return model


def _progress(quiet: bool) -> Callable[[str], None]:
    return lambda message: None if quiet else click.echo(message, err=True)


def _show(result: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(result))
        return
    width = max(map(len, result))
    for name, value in result.items():
        click.echo(f"{name:<{width}}  {f'{value:.2f}' if isinstance(value, float) else value}")
