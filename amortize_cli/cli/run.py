from __future__ import annotations

import time
from typing import Any

import click

from amortize_cli.base.settings import SCHEME_NAMES
from amortize_cli.cli import options
from amortize_cli.cli.paths import OUTPUT_FOLDER
from amortize_cli.formats.run_layout import SOLUTIONS
from amortize_cli.reports.summary import summary
from amortize_cli.runs.options import DEFAULT_BASELINE_SAMPLE
from amortize_cli.runs.spawn import start_early


@click.command("run")
@click.option(
    "--scheme",
    type=click.Choice(SCHEME_NAMES, case_sensitive=False),
    help="How to avoid the solver.  [default: auto, which is exact]",
)
@click.option("--eps", type=float, help="Let thm1 or thm3 be violated by this much: approximate.")
@click.option(
    "--support",
    type=int,
    help="Proven answers that most-frequent, top-k and net wait for.  [default: 50]",
)
@options.scheme_tuning
@options.corpus
@click.option(
    "--out", type=OUTPUT_FOLDER, metavar="DIR", help="The run's folder.  [default: new, in runs/]"
)
@click.option("--resume", is_flag=True, help="Continue an interrupted run.")
@click.option("--force", is_flag=True, help="Replace the run in --out, once this one succeeds.")
@options.cache_folder
@options.no_cache
@click.option("--read-only-cache", is_flag=True, help="Learn during the run; write nothing back.")
@options.reuse_own_answers
@click.option(
    "--baseline-sample",
    type=click.IntRange(0),
    default=DEFAULT_BASELINE_SAMPLE,
    metavar="N",
    show_default=True,
    help="Rows on which to time the baseline, for a second at most. 0 for none.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
@options.effort
@options.config
def command(**values: Any) -> None:
    """Solve every program of a corpus.

    CORPUS is Parquet or JSON Lines: files, or folders of them. The run's folder gets
    solutions.parquet and report.json.

    \b
    Example:
      amortize run corpus.parquet
      amortize run --scheme thm3 --eps 0.3 corpus.parquet
    """
    started, chosen = time.time(), options.run_options(**values)
    start_early(chosen)
    from amortize_cli.runs.run import run_corpus

    run = run_corpus(chosen, started)
    if run.was_finished:
        click.echo(f"{run.folder} is finished already.", err=True)
    click.echo(summary(run.report, run.entries_left_out))
    click.echo(f"Solutions: {run.folder / SOLUTIONS}")
