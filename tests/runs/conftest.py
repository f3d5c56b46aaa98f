from pathlib import Path

import pytest

from amortize_cli.runs.signals import Alarm
from tests.corpora import solutions, srl_slice


@pytest.fixture
def expected(amortize):
    """The sample in several files, as the folder `parts`, and its answers from one job."""
    Path("parts").mkdir()
    for part in range(6):
        srl_slice(f"parts/{part}.parquet", 300 + part, row_group_size=64)
    amortize("run", "parts", "--out", "one", "--no-cache", "--baseline-sample=0")
    return solutions("one")


@pytest.fixture
def ring(monkeypatch):
    """End the `--total-time` of the run under way, from any thread."""
    alarms, armed = [], Alarm.armed
    monkeypatch.setattr(Alarm, "armed", lambda self: alarms.append(self) or armed(self))
    return lambda: alarms[-1].ring()
