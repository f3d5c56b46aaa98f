"""`amortize import`: turn the files that users have into a corpus."""

from __future__ import annotations

import click


@click.group("import")
def command() -> None:
    """Make a corpus from SRL scores, or from MPS and LP files."""
