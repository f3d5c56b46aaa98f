"""Looking into the folder of a run."""

import os
import signal
from pathlib import Path

import pytest

from amortize_cli.runs.worker import Stopped
from tests.corpora import report, solutions


def segments(pattern="*"):
    return list(Path("out").glob(f".checkpoints-*/[0-9]*.{pattern}"))


def interrupting_at(state):
    """Return a `Worker.look_around` that presses Ctrl-C once a segment is in this state."""

    def look_around(worker):
        if segments(state):
            os.kill(os.getpid(), signal.SIGINT)
            raise Stopped

    return look_around


def assert_same_answers(expected, folder="out"):
    found = solutions(folder)
    assert (found["id"], found["value"]) == (expected["id"], pytest.approx(expected["value"]))
    assert report(folder)["statuses"] == {"optimal": len(found["id"])}
