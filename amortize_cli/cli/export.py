"""`amortize export`: write a run's answers as a table, tags, trees or labelled spans."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from amortize_cli.base.errors import SettingsError
from amortize_cli.base.files import check_output, published_output, same_file
from amortize_cli.base.streams import STDOUT, is_stream
from amortize_cli.cli.import_ import force_option, label_files, labels_option, scores_options
from amortize_cli.cli.paths import INPUT_FILE, INPUT_FOLDER, OUTPUT_FILE, announce
from amortize_cli.formats.run_layout import REPORT, SOLUTIONS

if TYPE_CHECKING:
    from amortize_cli.formats.srl.scores import ScoresTable

_TABLE_SUFFIXES = {"": "csv", ".csv": "csv", ".txt": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_run_argument = click.argument("run", metavar="RUN_DIR", type=INPUT_FOLDER)
_output_option = click.option(
    "-o", "--output", type=OUTPUT_FILE, default="-", help="The file to write.  [default: stdout]"
)


def _open_scores(
    run: Path, scores: Path, labels: str | None, null_label: str | None, inclusive_ends: bool
) -> ScoresTable:
    from amortize_cli.formats.scores.labels import parse_labels
    from amortize_cli.formats.srl.answers import scores_of_run

    return scores_of_run(run, scores, parse_labels(labels), null_label, inclusive_ends)


@contextmanager
def _text_outputs(
    paths: Sequence[Path], force: bool, run: Path, scores: Path, labels: str | None
) -> Iterator[dict[Path, TextIO]]:
    for path in paths:
        check_output(path, force, [scores, run / SOLUTIONS, run / REPORT, *label_files(labels)])
    with ExitStack() as outputs, ExitStack() as files:
        # Files are replaced last, once every draft is closed and no pipe can break any more.
        drafts = {
            path: outputs.enter_context(published_output(path))
            for path in sorted(paths, key=is_stream)
        }
        yield {
            path: files.enter_context(draft.open("w", encoding="utf-8", newline="\n"))
            for path, draft in drafts.items()
        }


def _announce_file(what: str, output: Path) -> None:
    if output != STDOUT:
        announce(what, output)


@click.group("export")
def command() -> None:
    """Write a run's answers as a table, tags, trees or labelled spans.

    \b
    Example:
      amortize export table run -o answers.csv
      amortize export tags run scores.parquet -o tags.txt
      amortize export spans run scores.jsonl
      amortize export conll run scores.jsonl -o predicted.props --gold gold.props
    """


@command.command("table")
@_run_argument
@click.option(
    "--format",
    type=click.Choice(["csv", "jsonl"], case_sensitive=False),
    help="[default: csv, or by -o's suffix]",
)
@_output_option
@force_option
def table_of_run(run: Path, format: str | None, output: Path, force: bool) -> None:
    """Write the solutions as CSV or JSON Lines.

    Every column is written, names and kept ones too. In CSV a list is a JSON array, and text that
    a spreadsheet would take for a formula gets a leading apostrophe.

    \b
    Example:
      amortize export table run -o answers.csv
      amortize export table run --format jsonl | head
    """
    if not (format := format or _TABLE_SUFFIXES.get(output.suffix.lower())):
        remedy = "name a .csv or .jsonl file, or pass --format"
        raise SettingsError(f"a table is CSV or JSON Lines, and {output} says neither: {remedy}")
    from amortize_cli.formats.solutions_reader import solutions_of
    from amortize_cli.reports.solutions_export import export_table

    solutions = solutions_of(run)
    check_output(output, force, [solutions, run / REPORT])
    _announce_file(f"{export_table(solutions, format, output):,} rows", output)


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

    if gold is not None and same_file(gold, output):
        raise SettingsError("-o and --gold name one file: name two")
    paths = [output] if gold is None else [output, gold]
    with _text_outputs(paths, force, run, scores, reading["labels"]) as files:
        table = _open_scores(run, scores, **reading)
        stem = table.labels.stem if spelling is None else spelling.removesuffix("0")
        write_props(read_answers(run, table), files[output], files[gold] if gold else None, stem)
    announce(f"{table.rows:,} predicates", *paths)


@command.command()
@_run_argument
@click.argument("scores", type=INPUT_FILE)
@_output_option
@scores_options
@force_option
def spans(run: Path, scores: Path, output: Path, force: bool, **reading: Any) -> None:
    """Write each predicate's arguments as JSON Lines.

    SCORES is the table that the run's corpus was imported from. If it has `words`, each argument
    comes with its text.

    \b
    Example:
      amortize export spans run scores.jsonl -o arguments.jsonl
    """
    from amortize_cli.formats.srl.answers import read_answers
    from amortize_cli.formats.srl.spans import write_spans

    with _text_outputs([output], force, run, scores, reading["labels"]) as files:
        table = _open_scores(run, scores, **reading)
        write_spans(read_answers(run, table), files[output], table.inclusive_ends)
    _announce_file(f"{table.rows:,} predicates", output)


@command.command()
@_run_argument
@click.argument("scores", type=INPUT_FILE)
@_output_option
@click.option(
    "--without-verb", is_flag=True, help="Write O for B-V and I-V, which the run's F1 leaves out."
)
@labels_option
@force_option
def tags(
    run: Path, scores: Path, output: Path, without_verb: bool, labels: str | None, force: bool
) -> None:
    """Write CoNLL columns: word, gold if any, prediction.

    SCORES is the table that `import tags` made the run's corpus from. The labels are taken from
    that corpus, so --labels is needed only if it has moved.

    \b
    Example:
      amortize export tags run scores.parquet -o tags.txt
      perl conlleval.pl -d '\\t' < tags.txt
    """
    from amortize_cli.formats.scores.labels import parse_labels
    from amortize_cli.formats.words.answers import tags_of_run
    from amortize_cli.formats.words.conll import write_tags

    with _text_outputs([output], force, run, scores, labels) as files:
        table = tags_of_run(run, scores, parse_labels(labels))
        write_tags(run, table, files[output], without_verb)
    _announce_file(f"{table.rows:,} sentences", output)


@command.command()
@_run_argument
@click.argument("scores", type=INPUT_FILE)
@_output_option
@force_option
def conllu(run: Path, scores: Path, output: Path, force: bool) -> None:
    """Write dependency trees as CoNLL-U.

    SCORES is the table that `import arcs` made the run's corpus from. Arcs have no types, so
    DEPREL is `root` or `dep`.

    \b
    Example:
      amortize export conllu run scores.parquet -o trees.conllu
    """
    from amortize_cli.formats.words.answers import arcs_of_run
    from amortize_cli.formats.words.conll import write_conllu

    with _text_outputs([output], force, run, scores, None) as files:
        table = arcs_of_run(run, scores)
        write_conllu(run, table, files[output])
    _announce_file(f"{table.rows:,} sentences", output)
