from __future__ import annotations

import itertools
import json
from pathlib import Path

import click

from amortize_cli.base.console import one_line
from amortize_cli.base.errors import InputError
from amortize_cli.base.settings import Settings
from amortize_cli.cli import options
from amortize_cli.runs.options import RunOptions


@click.command("explain")
@options.corpus
@click.option("--id", "wanted", metavar="ID", help="Explain the programs with this id.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=3,
    metavar="N",
    show_default=True,
    help="Stop after so many programs.",
)
@click.option("--time-limit", type=float, metavar="SECONDS", help="The most for one program.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each program.")
@click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
@options.config
def command(
    corpus: tuple[Path, ...],
    constraints: Path | None,
    keep: tuple[str, ...],
    on_error: str,
    wanted: str | None,
    limit: int,
    time_limit: float | None,
    as_json: bool,
    quiet: bool,
) -> None:
    """Show why programs are infeasible.

    For each, this prints constraints, locks and masks that cannot all hold, but can once any one
    of them is dropped. Without --id it takes the first infeasible programs. No cache is read and
    nothing is written.

    \b
    Example:
      amortize explain corpus.parquet
      amortize explain corpus.parquet --id week-12 --json
    """
    Settings.from_options(time_limit=time_limit)
    from amortize_cli.api.explaining.corpus import CorpusExplainer
    from amortize_cli.runs.pipes import open_inputs, pipes_copied
    from amortize_cli.runs.signals import signals_interrupt

    given = RunOptions(corpus, constraints=constraints, keep=keep)
    with signals_interrupt(), pipes_copied(given) as inputs:
        opened = open_inputs(inputs)
        explainer, shown = CorpusExplainer(opened, time_limit, on_error == "skip"), 0
        for found in itertools.islice(explainer.explain(wanted, quiet), limit):
            if as_json:
                record = {"id": found.json_id, "row": found.row, **found.explanation.as_dict()}
                click.echo(json.dumps(record))
            else:
                click.echo("\n" * bool(shown) + f"{one_line(found.place)}\n{found.explanation}")
            shown += 1
    if wanted is not None and not shown:
        remedy = "give one from the column 'id', or a row's number if there is none"
        files = ", ".join(file.source.name for file in opened.files)
        raise InputError(f"{files}: no program has the id {wanted!r}; {remedy}")
    if explainer.invalid:
        click.echo(f"Skipped {explainer.invalid:,} invalid row(s).", err=True)
    if not shown:
        valid = explainer.examined - explainer.invalid
        click.echo(f"No program is infeasible, of {valid:,}.", err=as_json)
    elif shown == limit and found.row + 1 < opened.rows:
        rest = "Raise --limit for more" + ", or name one with --id" * (wanted is None)
        click.echo(
            f"Stopped after {limit}, at row {found.row:,} of {opened.rows:,}. {rest}.", err=True
        )
