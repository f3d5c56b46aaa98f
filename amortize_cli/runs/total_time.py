"""`--total-time`: an alarm that stops a run as Ctrl-C does, wherever it is waiting."""

from __future__ import annotations

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

# The system's timer takes neither 0 nor centuries.
SOONEST, LATEST = 1e-6, 1e8


class OutOfTime(KeyboardInterrupt):
    def __init__(self, message: str, has_advanced: bool = False) -> None:
        super().__init__(message)
        self.has_advanced = has_advanced  # whether this attempt finished any program


class Alarm:
    def __init__(self, seconds: float | None, started: float) -> None:
        self._seconds, self._started = seconds, started

    @contextmanager
    def armed(self) -> Iterator[None]:
        if self._seconds is None:
            yield
            return
        before = signal.signal(signal.SIGALRM, self._ring)
        try:
            signal.setitimer(signal.ITIMER_REAL, min(max(self.seconds_left, SOONEST), LATEST))
            yield
        finally:
            self.call_off()
            signal.signal(signal.SIGALRM, before)

    @property
    def seconds_left(self) -> float:
        return LATEST if self._seconds is None else self._started + self._seconds - time.time()

    def call_off(self) -> None:
        if self._seconds is not None:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _ring(self, *_: object) -> NoReturn:
        raise OutOfTime("Out of time while reading the corpus, so nothing new was finished.")
