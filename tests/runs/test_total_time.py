"""Runs that `--total-time` stops. The alarm is rung by hand wherever the moment matters."""

import threading
from pathlib import Path

import pytest

from amortize_cli.runs import dispatch, worker
from tests.corpora import market_split, pick_one, report, solutions, srl_slice, write


@pytest.fixture
def ring_at(monkeypatch, ring, wait_until):
    """Ring the alarm at one of the worker's next looks around."""
    look_around = worker.Worker.look_around
    monkeypatch.setattr(worker, "LOOK_SECONDS", -1)

    def arm(look):
        looks = iter(range(10**9))

        def ring_and_look(self):
            if next(looks) == look:
                ring()
                wait_until(lambda: not self._job.checkpoints.lease.exists())
            look_around(self)

        monkeypatch.setattr(worker.Worker, "look_around", ring_and_look)

    return arm


def test_the_work_is_kept_and_resumed_under_any_other_total_time(amortize, ring_at):
    words = "run", srl_slice("c.parquet", 60), "--scheme=baseline"
    amortize(*words, "--out=one", "--total-time=1e300")
    ring_at(20)
    stopped = amortize(*words, "--out=my out", "--total-time=900", status=3)
    assert stopped.stdout == "" and "of 60 programs done" in stopped.stderr
    assert "--resume --out 'my out'" in stopped.stderr
    assert "unfinished" in amortize("export", "table", "my out", status=1).stderr
    ring_at(20)
    amortize(*words, "--out=my out", "--resume", "--total-time=800", status=3)
    amortize(*words, "--out=my out", "--resume")
    assert solutions("my out") == solutions("one") and report("my out")["solver_calls"] == 60
    assert not any(isinstance(each, threading.Timer) for each in threading.enumerate())


def test_an_attempt_that_finishes_nothing_says_so(amortize, ring_at):
    easy, hard = write("a.jsonl", pick_one(2)), write("b.jsonl", [market_split()])
    words = "run", "--scheme=baseline", "--out=out", "--total-time=900", "--resume"
    ring_at(1)
    assert "before any program was finished" in amortize(*words, hard, status=4).stderr
    assert not Path("out").exists()
    ring_at(8)
    assert "2 of 3 programs done." in amortize(*words, easy, hard, status=3).stderr
    ring_at(1)
    assert "none in this attempt" in amortize(*words, easy, hard, status=4).stderr


def test_an_alarm_after_the_last_answer_changes_nothing(amortize, monkeypatch, ring):
    answer_parts = dispatch._answer_parts
    monkeypatch.setattr(dispatch, "_answer_parts", lambda *given: (answer_parts(*given), ring()))
    amortize("run", write("c.jsonl", pick_one()), "--out=out", "--total-time=900")
    assert report()["statuses"] == {"optimal": 3}


def test_the_real_alarm_stops_endless_solves_in_several_jobs(spawn, tmp_path):
    write(tmp_path / "c.jsonl", [market_split(seed) for seed in range(4)])
    run = spawn("run", "c.jsonl", "--scheme=baseline", "--jobs=2", "--total-time=4")
    errors = run.communicate()[1]
    assert run.returncode == 4 and errors.startswith("Out of time") and errors.count("\n") == 1


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "inf"])
def test_the_time_is_checked(amortize, seconds):
    assert "--total-time" in amortize("run", "c.jsonl", "--total-time", seconds, status=2).stderr
