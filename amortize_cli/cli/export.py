"""`amortize export`: write a run's answers in the terms of the task."""

from __future__ import annotations

import click


@click.group("export")
def command() -> None:
    """Write the answers of an SRL run as labelled spans."""
