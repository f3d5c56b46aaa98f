"""Starting worker processes. Light to import, so that they can load while this one does."""

from __future__ import annotations

import os
import subprocess
import sys

from amortize_cli.runs.options import RunOptions

# A process of `auto` is worth its start-up, and setting up its own classes, from this many rows.
AUTO_PROCESS_ROWS = 500_000
_started_early: list[subprocess.Popen[bytes]] = []


def count_processes(options: RunOptions, rows: int) -> int:
    """The other jobs are threads. They gain little where Python's work for each row counts."""
    if options.settings.scheme != "auto":
        return options.jobs
    return max(min(options.jobs, rows // AUTO_PROCESS_ROWS), 1)


def start_early(options: RunOptions) -> None:
    """Start those that any corpus needs. A child that is never claimed ends with this process."""
    missing = count_processes(options, 0) - 1 - len(_started_early)
    _started_early.extend(_spawn() for _ in range(missing))


def claim_child() -> subprocess.Popen[bytes]:
    try:
        return _started_early.pop()
    except IndexError:
        return _spawn()


def _spawn() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "amortize_cli.runs.child"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        # Ctrl-C is for the parent, which stops its workers through the lease.
        process_group=0,
    )
