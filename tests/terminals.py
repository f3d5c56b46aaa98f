"""Running the command as a process of its own."""

import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path


def start(*arguments, **streams):
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-m", "amortize_cli", *map(str, arguments)]
    return subprocess.Popen(command, env=environment, **streams)


def on_a_terminal(*arguments, status=0):
    """Return all that a terminal receives from the command."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 200))
    shown = b""
    with start(*arguments, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        with open(screen, "rb", buffering=0) as reader, suppress(OSError):
            while chunk := reader.read(1 << 16):
                shown += chunk
    assert process.returncode == status, shown
    return shown.decode().replace("\r\n", "\n")
