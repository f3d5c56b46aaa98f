import itertools
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from amortize_cli.base import clock, crew
from amortize_cli.base.threads import own_threads


def nap():
    crew.aside(time.sleep, 0.002)
    return 1.0


def test_tasks_share_again_and_only_work_side_by_side_when_aside():
    barrier, holders = threading.Barrier(3), []

    def leaf():
        holders.append(threading.get_ident())
        time.sleep(0.002)
        assert holders.pop() == threading.get_ident() and not holders
        crew.aside(barrier.wait, 60)
        return 1.0

    assert crew.share(3, [leaf, lambda: crew.share(3, [leaf, leaf])]) == 3
    assert crew.idle_threads(3) == 2


def test_no_helper_is_stranded_wherever_ctrl_c_strikes():
    # Raising from a trace can leave a thread with a stale exception, which later reports repeat.
    with ThreadPoolExecutor(1) as apart:
        assert apart.submit(interrupt_at_every_line).result() > 20


def interrupt_at_every_line():
    def interrupt_at(lines):
        def trace(frame, event, _):
            if event == "line" and not next(lines):
                raise KeyboardInterrupt
            return trace if frame.f_code.co_filename == crew.__file__ else None

        return trace

    for line in itertools.count():
        sys.settrace(interrupt_at(itertools.count(line, -1)))
        try:
            assert crew.share(2, [nap, nap]) == 2
            return line
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(None)
        assert own_threads("crew", 1).submit(int).result(60) == 0


def test_pauses_that_overlap_on_two_threads_count_once(monkeypatch):
    ticks, barrier = [0.0], threading.Barrier(2)
    monkeypatch.setattr(clock.time, "perf_counter", lambda: ticks[0])

    def pause():
        with clock.paused():
            ticks[0] += 1
            crew.aside(barrier.wait, 60)
            ticks[0] += 1
        return 0.0

    began = clock.now()
    crew.share(2, [pause, pause])
    ticks[0] += 10
    assert clock.now() - began == pytest.approx(10)
