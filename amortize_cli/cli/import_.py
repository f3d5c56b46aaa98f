"""`amortize import`: turn the files that users have into a corpus."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from amortize_cli.base.errors import SettingsError
from amortize_cli.base.files import check_output
from amortize_cli.cli.options import together
from amortize_cli.cli.paths import INPUT_FILE, OUTPUT_FILE, announce

FAMILY_NAMES = ("one-label", "overlap", "unique", "references", "continuations", "legal")
SENTENCE_START, SENTENCE_END = "<s>", "</s>"

force_option = click.option("--force", is_flag=True, help="Replace an existing output file.")
_corpus_option = click.option(
    "-o", "--output", type=OUTPUT_FILE, required=True, help="The corpus to write, as Parquet."
)
labels_option = click.option(
    "--labels",
    metavar="LIST|FILE",
    help="The labels in the order of the scores, if the table does not name them: "
    "a list with commas, or a file with one a line.",
)


def scores_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that say how to read a table of scored candidates."""
    null_label = click.option(
        "--null-label",
        metavar="LABEL",
        help="The label that means 'not an argument'.  [default: O, NULL, NONE or the like]",
    )
    inclusive_ends = click.option(
        "--inclusive-ends", is_flag=True, help="A span's end is its last word, not the next one."
    )
    return labels_option(null_label(inclusive_ends(function)))


def _softmax_options(scored: str) -> Callable[..., Any]:
    return together(
        click.option(
            "--softmax", is_flag=True, help=f"Turn each {scored}'s scores into probabilities."
        ),
        click.option(
            "--temperature",
            type=float,
            metavar="T",
            help="Divide the scores by T before the softmax. Below 1 it sharpens.  [default: 1]",
        ),
    )


def _temperature(softmax: bool, temperature: float | None) -> float | None:
    """Return that of the softmax, or None for none."""
    if temperature is None:
        return 1.0 if softmax else None
    if not softmax:
        raise SettingsError("--temperature is that of the softmax: add --softmax")
    if not 0 < temperature < math.inf:
        raise SettingsError("--temperature must be a finite number above 0")
    return temperature


def label_files(labels: str | None) -> list[Path]:
    return [Path(labels)] if labels and "," not in labels else []


def _check_corpus(output: Path, force: bool, *inputs: Path) -> None:
    if output.suffix.lower() in (".jsonl", ".ndjson", ".json", ".csv"):
        raise SettingsError(f"the corpus is written as Parquet: name it {output.stem}.parquet")
    check_output(output, force, inputs)


def _announce(count: int, output: Path) -> None:
    announce(f"{count:,} program{'' if count == 1 else 's'}", output)


@click.group("import")
def command() -> None:
    """Make a corpus from a model's scores, or from MPS and LP files.

    \b
    Example:
      amortize import tags scores.parquet -o corpus.parquet
      amortize import srl scores.jsonl --softmax -o corpus.parquet
      amortize import model plan.lp --objectives prices.csv -o corpus.parquet
    """


@command.command()
@click.argument("scores", type=INPUT_FILE)
@_corpus_option
@_softmax_options("candidate")
@click.option(
    "--without",
    type=click.Choice(FAMILY_NAMES, case_sensitive=False),
    multiple=True,
    help="Switch off a family of constraints. May be repeated.",
)
@scores_options
@force_option
def srl(
    scores: Path,
    output: Path,
    softmax: bool,
    temperature: float | None,
    without: tuple[str, ...],
    labels: str | None,
    null_label: str | None,
    inclusive_ends: bool,
    force: bool,
) -> None:
    """Make a corpus from scored argument candidates.

    SCORES is Parquet or JSON Lines, with one predicate a row:

    \b
      {"predicate": "give", "position": 1, "core_roles": ["A0", "A1", "A2"],
       "candidates": [{"start": 0, "end": 1, "scores": {"A0": 3.1, "O": 0.2}}],
       "gold": [{"start": 0, "end": 1, "label": "A0"}]}

    Only `candidates` is required; `starts`, `ends` and `scores` columns may stand for it. Each
    candidate takes one label, arguments do not overlap, core roles are unique and legal for the
    verb, R-X needs an X, and C-X an earlier X.

    \b
    Example:
      amortize import srl scores.jsonl --softmax -o corpus.parquet
      amortize run corpus.parquet --out run
      amortize export spans run scores.jsonl
    """
    from amortize_cli.formats.scores.labels import parse_labels
    from amortize_cli.formats.srl.constraints import FAMILIES
    from amortize_cli.formats.srl.importer import import_srl
    from amortize_cli.formats.srl.scores import ScoresTable

    temperature = _temperature(softmax, temperature)
    _check_corpus(output, force, scores, *label_files(labels))
    table = ScoresTable(scores, parse_labels(labels), null_label, inclusive_ends)
    _announce(import_srl(table, output, temperature, FAMILIES - set(without)), output)


@command.command()
@click.argument("scores", type=INPUT_FILE)
@_corpus_option
@click.option(
    "--rules",
    type=click.Choice(["none", "bio", "srl"], case_sensitive=False),
    help="bio: spans are well formed. srl: also, core roles are unique, R-X needs an X, and C-X "
    "an earlier X.  [default: bio if a label starts with B-, else none]",
)
@click.option(
    "--forbid",
    nargs=2,
    multiple=True,
    metavar="FIRST NEXT",
    help=f"NEXT may not follow FIRST. {SENTENCE_START} and {SENTENCE_END} are the ends of a "
    "sentence. May be repeated.",
)
@click.option(
    "--at-most-once",
    multiple=True,
    metavar="LABEL",
    help="A label, or a type of span, that a sentence has at most once. May be repeated.",
)
@_softmax_options("word")
@labels_option
@click.option(
    "--allow-unknown-gold", is_flag=True, help="Count a gold label that has no scores as missed."
)
@force_option
def tags(
    scores: Path,
    output: Path,
    forbid: tuple[tuple[str, str], ...],
    softmax: bool,
    temperature: float | None,
    labels: str | None,
    allow_unknown_gold: bool,
    force: bool,
    **rules: Any,
) -> None:
    """Make a corpus from a tagger's scores.

    SCORES is Parquet or JSON Lines, with one sentence a row and a score for each word and label:

    \b
      {"words": ["Ada", "wrote"], "gold": ["B-PER", "O"],
       "scores": [[0.2, 3.1, 0.4], [2.5, 0.1, 0.3]]}

    Only `scores` is required. Each word takes one label.

    \b
    Example:
      amortize import tags scores.jsonl --labels O,B-PER,I-PER -o corpus.parquet
      amortize run corpus.parquet --out run
      amortize export tags run scores.jsonl
    """
    from amortize_cli.formats.scores.labels import parse_labels
    from amortize_cli.formats.words.importer import import_words
    from amortize_cli.formats.words.table import TagsTable

    temperature = _temperature(softmax, temperature)
    _check_corpus(output, force, scores, *label_files(labels))
    forbidden = [
        (None if first == SENTENCE_START else first, None if second == SENTENCE_END else second)
        for first, second in forbid
    ]
    if (None, None) in forbidden:
        raise SettingsError("--forbid needs a label on at least one side")
    table = TagsTable(scores, parse_labels(labels), forbidden=forbidden, **rules)
    _announce(import_words(table, output, temperature, allow_unknown_gold), output)


@command.command()
@click.argument("scores", type=INPUT_FILE)
@_corpus_option
@click.option("--many-roots", is_flag=True, help="Let several words take the root as their head.")
@_softmax_options("word")
@force_option
def arcs(
    scores: Path,
    output: Path,
    many_roots: bool,
    softmax: bool,
    temperature: float | None,
    force: bool,
) -> None:
    """Make a corpus from a dependency parser's scores.

    SCORES is Parquet or JSON Lines, with one sentence a row. Each of n words has n + 1 scores:
    for the root, then for each word as its head. Its score for itself is ignored.

    \b
      {"words": ["Ada", "wrote"], "gold": [2, 0],
       "scores": [[0.2, 0, 3.1], [2.5, 0.1, 0]]}

    Only `scores` is required. The heads form a tree, which need not be projective.

    \b
    Example:
      amortize import arcs scores.jsonl -o corpus.parquet
      amortize run corpus.parquet --out run
      amortize export conllu run scores.jsonl
    """
    from amortize_cli.formats.words.importer import import_words
    from amortize_cli.formats.words.table import ArcsTable

    temperature = _temperature(softmax, temperature)
    _check_corpus(output, force, scores)
    _announce(import_words(ArcsTable(scores, many_roots), output, temperature), output)


@command.command()
@click.argument("files", nargs=-1, required=True, type=INPUT_FILE)
@_corpus_option
@click.option(
    "--objectives",
    type=INPUT_FILE,
    help="A table with one objective a row: CSV or Parquet headed by variable names, or .npy.",
)
@click.option(
    "--sense",
    type=click.Choice(["max", "min"], case_sensitive=False),
    help="Override the sense that the files state.",
)
@click.option("--id-column", metavar="NAME", help="The column of the table that holds ids.")
@click.option(
    "--missing",
    type=click.Choice(["model", "zero"], case_sensitive=False),
    help="The coefficient of a variable that the table leaves out.  [default: an error]",
)
@click.option(
    "--decimal", type=click.Choice([".", ","]), help="A CSV's decimal mark, if it is ambiguous."
)
@click.option(
    "--columns",
    metavar="FILE|model",
    help="The variables of a matrix without names: a file with one a line, or the model's order.",
)
@force_option
def model(
    files: tuple[Path, ...],
    output: Path,
    objectives: Path | None,
    sense: str | None,
    force: bool,
    **table_options: str | None,
) -> None:
    """Make a corpus from 0-1 models in MPS or LP files.

    Each file becomes one program. With --objectives, one model becomes a program for each row
    of the table. A run's answers name their variables in the column `active_names`.

    \b
    Example:
      amortize import model monday.mps tuesday.mps -o corpus.parquet
      amortize import model plan.lp --objectives prices.csv -o corpus.parquet
    """
    from amortize_cli.formats.model.columns import TableOptions
    from amortize_cli.formats.model.importer import import_models, import_objectives

    if objectives is None:
        if given := [name for name, value in table_options.items() if value is not None]:
            raise SettingsError(f"--{given[0].replace('_', '-')} needs --objectives")
        _check_corpus(output, force, *files)
        count = import_models(files, output, sense)
    else:
        if len(files) > 1:
            raise SettingsError("--objectives goes with one model: import each model on its own")
        _check_corpus(output, force, *files, objectives, Path(table_options["columns"] or ""))
        count = import_objectives(
            files[0], objectives, output, TableOptions(**table_options), sense
        )
    _announce(count, output)
