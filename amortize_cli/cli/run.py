from __future__ import annotations

import time
from typing import Any

import click

from amortize_cli.base.settings import SCHEME_NAMES
from amortize_cli.cli import options
from amortize_cli.cli.paths import OUTPUT_FOLDER
from amortize_cli.formats.run_layout import SOLUTIONS
from amortize_cli.reports.summary import summary
from amortize_cli.runs.executors import children_started, count_processes
from amortize_cli.runs.signals import OutOfTime

OUT_OF_TIME, OUT_OF_TIME_IN_VAIN = 3, 4


@click.command("run")
@click.option(
    "--scheme",
    type=click.Choice(SCHEME_NAMES, case_sensitive=False),
    help="How to avoid the solver. top-k gives one approximate answer, not the k best: for those, "
    "use --best.  [default: auto, which is exact]",
)
@click.option("--eps", type=float, help="Let thm1 or thm3 be violated by this much: approximate.")
@click.option(
    "--support",
    type=int,
    help="Proven answers that most-frequent, top-k and net wait for.  [default: 50]",
)
@options.scheme_tuning
@options.answers
@options.corpus
@click.option(
    "--out", type=OUTPUT_FOLDER, metavar="DIR", help="The run's folder.  [default: new, in runs/]"
)
@click.option("--resume", is_flag=True, help="Continue an interrupted run.")
@click.option(
    "--total-time",
    type=float,
    metavar="SECONDS",
    help="Stop after about this long, and keep the work for --resume. Exit status 3, or 4 if no "
    "program was finished.",
)
@click.option("--force", is_flag=True, help="Replace the run in --out, once this one succeeds.")
@options.cache_folder
@options.no_cache
@click.option("--read-only-cache", is_flag=True, help="Learn during the run; write nothing back.")
@options.reuse_own_answers
@click.option(
    "--baseline-sample",
    type=click.IntRange(0),
    metavar="N",
    help="Rows on which to time the baseline, for a second at most. 0 for none.  [default: from 10 "
    "in a short run to 100 in a long one]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
@options.effort
@options.config
def command(**values: Any) -> None:
    """Solve every program of a corpus.

    CORPUS is Parquet or JSON Lines: files, folders of them, pipes, or - for standard input. The
    run's folder gets solutions.parquet and report.json.

    \b
    Example:
      amortize run corpus.parquet
      amortize run --scheme thm3 --eps 0.3 corpus.parquet
      amortize run --best 150 --min-distance 4 lineups.parquet
      cat corpus.jsonl | amortize run - --gap 0.01 --total-time 600
    """
    started, chosen = time.time(), options.run_options(**values)
    try:
        with children_started(count_processes(chosen, rows=0) - 1):
            from amortize_cli.runs.run import run_corpus

            run = run_corpus(chosen, started)
    except OutOfTime as stop:
        click.echo(str(stop), err=True)
        click.get_current_context().exit(OUT_OF_TIME if stop.has_advanced else OUT_OF_TIME_IN_VAIN)
    if run.was_finished:
        click.echo(f"{run.folder} is finished already.", err=True)
    click.echo(summary(run.report, chosen, run.entries_left_out))
    click.echo(f"Solutions: {run.folder / SOLUTIONS}")
