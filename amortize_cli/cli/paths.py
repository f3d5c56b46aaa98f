"""The types of the parameters that name files and folders."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from amortize_cli.base.errors import SettingsError
from amortize_cli.base.path_names import local_path, output_file, output_folder
from amortize_cli.base.streams import STDOUT, descriptor_of

STDIN = STDOUT.with_name("0")


class _Named(click.Path):
    def __init__(self, meaning: Callable[[str], Path], **checks: Any) -> None:
        super().__init__(path_type=Path, **checks)
        self._meaning = meaning

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            # A value from --config comes here twice, and is a Path the second time.
            path = value if isinstance(value, Path) else self._meaning(value)
        except SettingsError as error:
            self.fail(str(error), param, ctx)
        return super().convert(path, param, ctx)


PATH = _Named(local_path)
PATH_OR_STDIN = _Named(lambda name: STDIN if name == "-" else local_path(name))
INPUT_PATH = _Named(local_path, exists=True)
INPUT_FILE = _Named(local_path, exists=True, dir_okay=False)
INPUT_FOLDER = _Named(local_path, exists=True, file_okay=False)
OUTPUT_FILE = _Named(output_file, readable=False)
OUTPUT_FOLDER = _Named(output_folder)


def announce(what: str, *outputs: Path) -> None:
    """Say what was written, and keep that line out of the data."""
    names = " and ".join("standard output" if path == STDOUT else str(path) for path in outputs)
    may_share_stdout = any(descriptor_of(path) is not None for path in outputs)
    click.echo(f"Wrote {what} to {names}", err=may_share_stdout)
