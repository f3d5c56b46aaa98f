"""`amortize export`: write the answers of an SRL run as labelled spans."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from amortize_cli.cli.import_ import (
    INPUT_FILE,
    OUTPUT_FILE,
    force_option,
    label_files,
    scores_options,
)
from amortize_cli.errors import SettingsError
from amortize_cli.files import check_output, published_output
from amortize_cli.run_layout import REPORT, SOLUTIONS

if TYPE_CHECKING:
    from amortize_cli.formats.srl.scores import ScoresTable

_run_argument = click.argument(
    "run", metavar="RUN_DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)


def _open_scores(
    run: Path, scores: Path, labels: str | None, null_label: str | None, inclusive_ends: bool
) -> ScoresTable:
    from amortize_cli.formats.srl.answers import scores_of_run
    from amortize_cli.formats.srl.labels import parse_labels

    names = None if labels is None else parse_labels(labels)
    return scores_of_run(run, scores, names, null_label, inclusive_ends)


@contextmanager
def _text_output(
    path: Path | None, force: bool, run: Path, scores: Path, labels: str | None
) -> Iterator[TextIO | None]:
    if path is None:
        yield None
        return
    check_output(path, force, [scores, run / SOLUTIONS, run / REPORT, *label_files(labels)])
    with published_output(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        yield file


@click.group("export")
def command() -> None:
    """Write the answers of an SRL run as labelled spans.

    \b
    Example:
      amortize export spans run scores.jsonl
      amortize export conll run scores.jsonl -o predicted.props --gold gold.props
    """


@command.command()
@_run_argument
@click.argument("scores", type=INPUT_FILE)
@click.option("-o", "--output", type=OUTPUT_FILE, required=True, help="The predictions to write.")
@click.option("--gold", type=OUTPUT_FILE, help="Write the gold arguments of SCORES here too.")
@click.option(
    "--spelling",
    type=click.Choice(["A0", "ARG0"]),
    help="How to spell PropBank's labels.  [default: as the scores do]",
)
@scores_options
@force_option
def conll(
    run: Path,
    scores: Path,
    output: Path,
    gold: Path | None,
    spelling: str | None,
    force: bool,
    **reading: Any,
) -> None:
    """Write CoNLL-2005 props files for the official scorer.

    SCORES is the table that the run's corpus was imported from. The options for reading it are
    taken from that corpus, so they are needed only if it has moved.

    \b
    Example:
      amortize export conll run scores.jsonl -o predicted.props --gold gold.props
      perl srl-eval.pl gold.props predicted.props
    """
    from amortize_cli.formats.srl.answers import read_answers
    from amortize_cli.formats.srl.conll import write_props

    if gold is not None and gold.resolve() == output.resolve():
        raise SettingsError("-o and --gold name one file: name two")
    with (
        _text_output(output, force, run, scores, reading["labels"]) as predicted,
        _text_output(gold, force, run, scores, reading["labels"]) as reference,
    ):
        assert predicted is not None
        table = _open_scores(run, scores, **reading)
        stem = table.labels.stem if spelling is None else spelling.removesuffix("0")
        write_props(read_answers(run, table), predicted, reference, stem)
    click.echo(f"Wrote {table.rows:,} predicates to {output}" + (f" and {gold}" if gold else ""))


@command.command()
@_run_argument
@click.argument("scores", type=INPUT_FILE)
@click.option("-o", "--output", type=OUTPUT_FILE, help="The file to write.  [default: stdout]")
@scores_options
@force_option
def spans(run: Path, scores: Path, output: Path | None, force: bool, **reading: Any) -> None:
    """Write each predicate's arguments as JSON Lines.

    SCORES is the table that the run's corpus was imported from. If it has `words`, each argument
    comes with its text.

    \b
    Example:
      amortize export spans run scores.jsonl -o arguments.jsonl
    """
    from amortize_cli.formats.srl.answers import read_answers
    from amortize_cli.formats.srl.spans import write_spans

    with _text_output(output, force, run, scores, reading["labels"]) as file:
        table = _open_scores(run, scores, **reading)
        write_spans(read_answers(run, table), file or sys.stdout, table.inclusive_ends)
    if output is not None:
        click.echo(f"Wrote {table.rows:,} predicates to {output}")
