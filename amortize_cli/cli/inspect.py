from __future__ import annotations

import click


@click.command("inspect")
def command() -> None:
    """Not built yet."""
    raise click.ClickException("amortize inspect is not built yet")
