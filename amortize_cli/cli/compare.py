from __future__ import annotations

from dataclasses import fields
from typing import Any

import click

from amortize_cli.base.errors import SettingsError
from amortize_cli.base.settings import SCHEME_NAMES, Settings
from amortize_cli.cli import options
from amortize_cli.cli.paths import OUTPUT_FOLDER
from amortize_cli.cli.report import output_options
from amortize_cli.reports.compare_settings import DEFAULT_SCHEMES, expand
from amortize_cli.reports.output import Output
from amortize_cli.reports.results import tabulate
from amortize_cli.reports.runs import find_runs


@click.command("compare")
@click.option(
    "--scheme",
    type=click.Choice(SCHEME_NAMES, case_sensitive=False),
    multiple=True,
    help=f"A scheme to run. Repeatable.  [default: {', '.join(DEFAULT_SCHEMES)}]",
)
@click.option(
    "--eps",
    type=float,
    multiple=True,
    help="For thm1 and thm3. Repeatable.  [default: 0; without --scheme, 0 and 0.3]",
)
@click.option(
    "--support",
    type=int,
    multiple=True,
    help="For most-frequent, top-k and net. Repeatable.  [default: 50]",
)
@click.option(
    "--repeats",
    type=click.IntRange(1, 10_000),
    default=1,
    metavar="N",
    help="Run each setting N times and show the means.",
)
@click.option(
    "--baseline/--no-baseline",
    default=True,
    help="Run the baseline too (default), or estimate its time from a sample.",
)
@options.scheme_tuning
@options.answers
@options.corpus
@click.option(
    "--out", type=OUTPUT_FOLDER, metavar="DIR", help="The runs' folder.  [default: new, in runs/]"
)
@options.cache_folder
@options.no_cache
@options.reuse_own_answers
@output_options
@options.effort
@options.config
def command(repeats: int, baseline: bool, **values: Any) -> None:
    """Run several schemes from the same cache, and report on them.

    Each option goes to the schemes that take it. None uses what earlier runs learned from this
    corpus. The cache is left as it was, and the runs are kept for `amortize report`. Without
    --scheme: the rows of the paper's Table 3, and auto.

    \b
    Example:
      amortize compare corpus.parquet --repeats 3
      amortize compare corpus.parquet --scheme thm1 --eps 0.1 --eps 0.3 -o sweep.html
    """
    settings = _settings(
        {field.name: values.pop(field.name) for field in fields(Settings)}, baseline
    )
    format, path, force = (values.pop(name) for name in ("format", "output", "force"))
    shared = options.run_options(scheme="auto", **values)
    from amortize_cli.formats.corpus.files import input_files
    from amortize_cli.reports.compare import compare

    output = Output.checked(format, path, force, input_files(shared.inputs))

    def say(text: str) -> None:
        if not shared.quiet:
            click.echo(text, err=True)

    if shared.cache and not shared.cache.is_dir():
        say(f"There is no cache at {shared.cache}, so every setting starts empty.")
    output.send(tabulate(find_runs([compare(shared, settings, repeats, say)])))


def _settings(chosen: dict[str, Any], baseline: bool) -> list[Settings]:
    """Flags override whatever in --config contradicts them."""
    schemes = chosen.pop("scheme")
    options.drop_overridden(chosen, schemes)
    if options.typed("scheme") and "baseline" in schemes and not baseline:
        if options.typed("baseline"):
            raise SettingsError("--scheme baseline contradicts --no-baseline: pass only one")
        baseline = True
    given = {name: value for name, value in chosen.items() if value is not None}
    return expand(schemes, baseline=baseline, **given)
