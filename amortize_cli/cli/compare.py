from __future__ import annotations

import click


@click.command("compare")
def command() -> None:
    """Not built yet."""
    raise click.ClickException("amortize compare is not built yet")
