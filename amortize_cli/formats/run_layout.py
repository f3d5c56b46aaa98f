"""Where runs are kept, and what their files are called. Light enough for every command."""

from __future__ import annotations

import itertools
import time
from contextlib import suppress
from pathlib import Path

FORMAT_VERSION = 1
RUNS_FOLDER = Path("runs")
SOLUTIONS, REPORT = "solutions.parquet", "report.json"
CHECKPOINTS_PREFIX = ".checkpoints-"


def new_run_folder(label: str) -> Path:
    RUNS_FOLDER.mkdir(exist_ok=True)
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{label}"
    for attempt in itertools.count(1):
        with suppress(FileExistsError):
            folder = RUNS_FOLDER / (stem if attempt == 1 else f"{stem}-{attempt}")
            folder.mkdir()
            return folder
    raise AssertionError
