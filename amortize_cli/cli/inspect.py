from __future__ import annotations

import json
import math
import shutil
from typing import Any

import click

from amortize_cli.base.errors import SettingsError
from amortize_cli.cli import options
from amortize_cli.reports.inspection import describe
from amortize_cli.reports.output import UNLIMITED_WIDTH


@click.command("inspect")
@options.corpus
@click.option(
    "--sample",
    type=click.IntRange(0),
    default=50_000,
    metavar="N",
    show_default=True,
    help="The most programs to solve. 0 only validates and counts.",
)
@click.option(
    "--seconds",
    type=float,
    default=20,
    metavar="SECONDS",
    show_default=True,
    help="The most time for auto to solve them. Timing CP-SAT adds a tenth at most.",
)
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Seeds the sample.")
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
@click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
@options.config
def command(as_json: bool, **values: Any) -> None:
    """Validate a corpus, and show how much faster it will be solved.

    Every row is checked and given its class. A random sample is then solved, to time auto
    against CP-SAT and to see how often solutions repeat. No cache is read and nothing is written.

    \b
    Example:
      amortize inspect corpus.parquet
      amortize inspect corpus.parquet --on-error skip --json
    """
    if not 0 < values["seconds"] < math.inf:
        raise SettingsError("--seconds must be a finite number above 0")
    from amortize_cli.reports.inspect import inspect_corpus

    findings = inspect_corpus(**values)
    width = shutil.get_terminal_size((UNLIMITED_WIDTH, 0)).columns
    click.echo(json.dumps(findings, indent=2) if as_json else describe(findings, width))
