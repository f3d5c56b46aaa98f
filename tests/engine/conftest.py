import subprocess
import sys
import time

import pytest


@pytest.fixture
def spawn(tmp_path):
    """Start `python -m MODULE ARGUMENTS` in the test's folder; whatever is left is killed."""
    started = []

    def start(*arguments, module="amortize_cli", **options):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=tmp_path, **streams | options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def wait_until():
    """Wait for a condition. The limit only keeps a broken test from hanging."""

    def wait(condition):
        deadline = time.monotonic() + 180
        while not (result := condition()):
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(0.02)
        return result

    return wait
