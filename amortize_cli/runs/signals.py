"""What stops a run wherever it is waiting: Ctrl-C, SIGTERM and the alarm of `--total-time`."""

from __future__ import annotations

import _thread
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn


class OutOfTime(KeyboardInterrupt):
    def __init__(self, message: str, has_advanced: bool = False) -> None:
        super().__init__(message)
        self.has_advanced = has_advanced  # whether this attempt finished any program


@contextmanager
def signals_interrupt(handler: Callable[..., Any] = signal.default_int_handler) -> Iterator[None]:
    """Make SIGTERM raise KeyboardInterrupt, and SIGINT too where a shell had it ignored."""
    is_main = threading.current_thread() is threading.main_thread()
    names = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {name: signal.signal(name, handler) for name in names}
    try:
        yield
    finally:
        for name, earlier in before.items():
            signal.signal(name, earlier)


class Alarm:
    def __init__(self, seconds: float | None, started: float) -> None:
        self._end = started + (math.inf if seconds is None else seconds)
        self._timer: threading.Timer | None = None
        self._has_rung = False

    @contextmanager
    def armed(self) -> Iterator[None]:
        """As `signals_interrupt`, and the block gets `OutOfTime` when the time is up."""
        with signals_interrupt(self._interrupt):
            try:
                if self.seconds_left < threading.TIMEOUT_MAX:
                    self._timer = threading.Timer(self.seconds_left, self.ring)
                    self._timer.start()
                yield
            finally:
                self.call_off()

    @property
    def seconds_left(self) -> float:
        return self._end - time.time()

    def ring(self) -> None:
        self._has_rung = True
        if hasattr(signal, "pthread_kill"):  # Only a real signal ends the wait for a silent pipe.
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        else:
            _thread.interrupt_main()

    def call_off(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer.join()

    def _interrupt(self, *_: object) -> NoReturn:
        if self._has_rung:
            raise OutOfTime("Out of time while reading the corpus, so nothing new was finished.")
        raise KeyboardInterrupt
