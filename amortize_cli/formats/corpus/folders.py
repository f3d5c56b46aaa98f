"""Finding the parts of a corpus in a folder, among notes and amortize's own outputs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from amortize_cli.base.errors import InputError
from amortize_cli.formats.parquet_file import ParquetFile
from amortize_cli.formats.run_layout import RANK, SOLUTIONS
from amortize_cli.formats.solutions import OWN_COLUMNS

# In a folder, a .json file is more likely a note about the parts than one of them.
PART_SUFFIXES = (".parquet", ".parq", ".pq", ".jsonl", ".ndjson")
_SHARD = re.compile(r"v\d+-[a-z]+-[0-9a-f]+-[0-9a-f]{32}\.parquet(\.damaged)?")
_SOLUTION_COLUMNS = [name for name in OWN_COLUMNS if name != "active_names"]
_REPORT_OPENING = b'{\n  "format_version": '


def is_part(path: Path) -> bool:
    return path.suffix.lower() in PART_SUFFIXES


def walk(folder: Path, above: frozenset[str] = frozenset()) -> Iterator[Path]:
    """Yield files with part-2 before part-10. Names like _SUCCESS and .crc files are not data."""
    if (real := os.path.realpath(folder)) in above:
        return

    def natural(path: Path) -> list[str]:
        return [
            text.zfill(40) if text.isdigit() else text for text in re.split(r"(\d+)", path.name)
        ]

    for path in sorted(folder.iterdir(), key=lambda path: (natural(path), path.name)):
        if path.name.startswith((".", "_")):
            continue
        if path.is_dir():
            yield from walk(path, above | {real})
        elif not _is_our_output(path):
            yield path


def _is_our_output(path: Path) -> bool:
    """Judge each file, never its folder: --out and --cache may name one that holds data too."""
    try:
        if path.name == SOLUTIONS and path.is_file():
            names = [name for name in ParquetFile(path).names if name != RANK]
            return names[: len(_SOLUTION_COLUMNS)] == _SOLUTION_COLUMNS
        if path.suffix == ".json" and path.is_file():
            with path.open("rb") as file:
                return file.read(len(_REPORT_OPENING)) == _REPORT_OPENING
    except (InputError, OSError):
        return False  # If it is a part, its reader says what is wrong.
    return _SHARD.fullmatch(path.name) is not None
