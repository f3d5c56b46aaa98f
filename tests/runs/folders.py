"""Looking into the folder of a run."""

from pathlib import Path

import pytest

from tests.corpora import report, solutions


def segments(pattern="*"):
    return list(Path("out").glob(f".checkpoints-*/[0-9]*.{pattern}"))


def assert_same_answers(expected, folder="out"):
    found = solutions(folder)
    assert (found["id"], found["value"]) == (expected["id"], pytest.approx(expected["value"]))
    assert report(folder)["statuses"] == {"optimal": len(found["id"])}
