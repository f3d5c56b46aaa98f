"""Showing how far a run is. The checkpoints tell that of every kind of worker."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from amortize_cli.runs.checkpoints import Checkpoints
from amortize_cli.runs.slow import take_notes

# Counting lists the folder, which grows with the corpus. It gets this share of the time.
COUNTING_SHARE = 0.02


@contextmanager
def progress_shown(
    checkpoints: Checkpoints, rows: int, quiet: bool
) -> Iterator[Callable[[], None]]:
    """Yield a function that prints the workers' notes, and on a terminal moves the bar."""

    def say(notes: list[str]) -> None:
        for note in notes:
            print(note, file=sys.stderr, flush=True)

    take_notes(checkpoints)  # They are of an earlier attempt.
    if quiet or not sys.stderr.isatty():
        yield lambda: say([] if quiet else take_notes(checkpoints))
        return
    from tqdm import tqdm

    done, next_count = checkpoints.count_finished(), 0.0
    with tqdm(total=rows, initial=done, unit=" rows", unit_scale=True, leave=False) as bar:

        def show() -> None:
            nonlocal done, next_count
            if notes := take_notes(checkpoints):
                bar.clear()
                say(notes)
            if (now := time.monotonic()) >= next_count:
                with suppress(FileNotFoundError):  # A partial segment has just become whole.
                    done = checkpoints.count_finished()
                next_count = now + (time.monotonic() - now) / COUNTING_SHARE
            if not bar.update(done - bar.n):
                bar.refresh()

        yield show
