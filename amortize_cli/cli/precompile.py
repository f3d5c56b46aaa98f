from __future__ import annotations

import click


@click.command("precompile")
@click.option(
    "--jobs", "-j", type=click.IntRange(1), metavar="N", help="Cores to use.  [default: all]"
)
@click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
def command(jobs: int | None, quiet: bool) -> None:
    """Build all machine code now, so that no run waits for it.

    Run it once after an install or an upgrade, in a Dockerfile too. Without it, each run compiles
    the inner loops that it is the first to need.

    \b
    Example:
      amortize precompile
    """
    from amortize_cli.base.machine_code.precompile import precompile
    from amortize_cli.base.machine_code.store import writable_folder

    built, total = precompile(jobs, quiet)
    if built:
        click.echo(f"Compiled {built} of {total} kernels into {writable_folder()}")
    else:
        click.echo(f"All {total} kernels are compiled already.")
