from __future__ import annotations

import click


@click.command("report")
def command() -> None:
    """Not built yet."""
    raise click.ClickException("amortize report is not built yet")
