import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from amortize_cli.cli import main

pytest.register_assert_rewrite("tests.truth", "tests.workbench")


@pytest.fixture
def shared():
    """The folder of real corpora and data sets, which the repository does not hold."""
    if not os.environ.get("AMORTIZE_SHARED"):
        pytest.skip("set AMORTIZE_SHARED to test on real data")
    return Path(os.environ["AMORTIZE_SHARED"])


@pytest.fixture
def amortize(tmp_path, monkeypatch):
    """Run the command line in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0, stdin=None):
        words = [str(argument) for argument in arguments]
        result = CliRunner().invoke(
            main, words, stdin, catch_exceptions=False, prog_name="amortize"
        )
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def lp_for_all(monkeypatch):
    """Let the method `lp` apply to classes of any size."""
    monkeypatch.setattr("amortize_cli.methods.sparse_lp.MAX_TIGHT", 0)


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
