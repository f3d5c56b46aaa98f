from __future__ import annotations

from pathlib import Path

import click

from amortize_cli.base.errors import InputError
from amortize_cli.base.streams import STDOUT
from amortize_cli.cli import options
from amortize_cli.cli.paths import OUTPUT_FILE, PATH
from amortize_cli.formats.run_layout import REPORT, RUNS_FOLDER, SOLUTIONS
from amortize_cli.reports.output import FORMATS, Output
from amortize_cli.reports.results import tabulate
from amortize_cli.reports.runs import COMPARISON, find_runs

output_options = options.together(
    click.option(
        "--format",
        type=click.Choice(FORMATS, case_sensitive=False),
        help="html adds charts, and needs the plot extra.  [default: table, or by -o's suffix]",
    ),
    click.option(
        "--output",
        "-o",
        type=OUTPUT_FILE,
        callback=lambda _, __, path: None if path == STDOUT else path,
        metavar="FILE",
        help="Write here, not to stdout.",
    ),
    click.option("--force", is_flag=True, help="Replace the file that -o names."),
)


@click.command("report")
@click.argument("folders", nargs=-1, type=PATH, metavar="[RUN_DIR]...")
@output_options
def command(
    folders: tuple[Path, ...], format: str | None, output: Path | None, force: bool
) -> None:
    """Show the speedup, clock speedup and F1 (or other metric) of finished runs.

    RUN_DIR is a run, a comparison, or a folder of them; by default runs/. A baseline run of the
    same corpus, among them or beside them, replaces the estimated clock speedups.

    \b
    Example:
      amortize report
      amortize report runs/first runs/second --format markdown
      amortize report -o report.html
    """
    if not folders and not RUNS_FOLDER.is_dir():
        remedy = "make a run with `amortize run CORPUS`, or name its folder"
        raise InputError(f"nothing to report, as there is no {RUNS_FOLDER}/ here: {remedy}")
    runs = find_runs(folders or [RUNS_FOLDER])
    inputs = [run.folder / name for run in runs for name in (REPORT, SOLUTIONS)]
    inputs += [run.comparison / COMPARISON for run in runs if run.comparison]
    Output.checked(format, output, force, inputs).send(tabulate(runs))
