"""Where runs are kept, and what their files are called. Light enough for every command."""

from __future__ import annotations

import itertools
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

FORMAT_VERSION = 1
RUNS_FOLDER = Path("runs")
SOLUTIONS, REPORT = "solutions.parquet", "report.json"
CHECKPOINTS_PREFIX = ".checkpoints-"
RANK = "rank"
# What a report and a message call an input that is no file.
STANDARD_INPUT, PIPE = "standard input", "the pipe "


def is_ranked(columns: Sequence[str]) -> bool:
    """Tell whether solutions are those of --best. Others may have a kept column of that name."""
    return list(columns[:2]) == ["id", RANK]


def unfinished(folder: Path) -> str | None:
    """Say what to do about the unfinished run in `folder`, if there is one."""
    if not any(folder.glob(f"{CHECKPOINTS_PREFIX}*")):
        return None
    return f"{folder} is unfinished; wait for it, or continue it with --resume --out {folder}"


def new_run_folder(label: str) -> Path:
    RUNS_FOLDER.mkdir(exist_ok=True)
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{label}"
    for attempt in itertools.count(1):
        with suppress(FileExistsError):
            folder = RUNS_FOLDER / (stem if attempt == 1 else f"{stem}-{attempt}")
            folder.mkdir()
            return folder
    raise AssertionError
