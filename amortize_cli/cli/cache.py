from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from amortize_cli.base.errors import AmortizeError
from amortize_cli.cli import options
from amortize_cli.reports.summary import summary
from amortize_cli.runs.options import DEFAULT_CACHE


@click.group("cache")
def command() -> None:
    """Fill, describe, verify or compact the cache.

    \b
    Example:
      amortize cache warm training.parquet
      amortize cache info
    """


@command.command()
@options.corpus
@options.cache_folder
@options.effort
def warm(**values: Any) -> None:
    """Fill the cache for every scheme, by the fastest exact route.

    \b
    Example:
      amortize cache warm training.parquet
    """
    chosen = options.run_options(**values)
    from amortize_cli.cache.store import Store
    from amortize_cli.runs.run import warm_cache

    assert chosen.cache is not None
    options.check_cache_folder(chosen.cache)
    click.echo(summary(warm_cache(chosen), chosen))
    click.echo(f"Cache entries: {Store(chosen.cache, warn=False).entries():,} in {chosen.cache}")


@command.command()
@options.cache_folder
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def info(cache: Path | None, as_json: bool) -> None:
    """Describe the cache.

    \b
    Example:
      amortize cache info --cache shared-cache
    """
    from amortize_cli.cache.maintenance import describe

    facts = describe(_folder(cache))
    lines = (f"{name.replace('_', ' ').capitalize()}: {value:,}" for name, value in facts.items())
    click.echo(json.dumps(facts, indent=2) if as_json else "\n".join(lines))


@command.command()
@options.cache_folder
def verify(cache: Path | None) -> None:
    """Check every shard against its checksum. Exits with 1 on damage.

    \b
    Example:
      amortize cache verify
    """
    from amortize_cli.cache import maintenance

    sound, damaged = maintenance.verify(_folder(cache))
    for path, problem in damaged.items():
        click.echo(f"Damaged: {path} ({problem})")
    click.echo(f"Shards: {sound:,} sound, {len(damaged):,} damaged")
    if damaged:
        raise AmortizeError(
            "the cache has damaged shards: `amortize cache compact` sets them aside"
        )


@command.command()
@options.cache_folder
def compact(cache: Path | None) -> None:
    """Merge the shards and drop redundant proofs. Safe beside running jobs.

    \b
    Example:
      amortize cache compact
    """
    from amortize_cli.cache import maintenance
    from amortize_cli.reuse.pruning import pruned

    if not _folder(cache).exists():
        return
    facts = maintenance.compact(_folder(cache), pruned)
    click.echo(f"Shards: {facts['shards_before']:,} before, {facts['shards']:,} now")
    click.echo(f"Bytes: {facts['bytes_before']:,} before, {facts['bytes']:,} now")
    if facts["damaged"]:
        click.echo(
            f"Damaged shards, renamed to *{maintenance.DAMAGED_SUFFIX}: {facts['damaged']:,}"
        )


def _folder(cache: Path | None) -> Path:
    folder = cache or DEFAULT_CACHE
    options.check_cache_folder(folder)
    if not folder.exists():
        click.echo(f"There is no cache at {folder} yet.", err=True)
    return folder
