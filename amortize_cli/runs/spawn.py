"""Starting worker processes. Light to import, so that they can load while this one does."""

from __future__ import annotations

import os
import subprocess
import sys

from amortize_cli.runs.options import RunOptions

# Most runs of `auto` are over in these seconds, and children starting up would only slow them.
AUTO_HEAD_START = 2.0
_started_early: list[subprocess.Popen[bytes]] = []


def head_start(options: RunOptions) -> float:
    return AUTO_HEAD_START if options.settings.scheme == "auto" else 0.0


def start_early(options: RunOptions) -> None:
    """Start the run's children now. One that is never claimed ends with this process."""
    if not head_start(options) and options.scheduler is None:
        _started_early.extend(_spawn() for _ in range(options.jobs - 1 - len(_started_early)))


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
