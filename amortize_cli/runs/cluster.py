"""A Dask cluster as a pool: the checks before and during a run, and tidying up after it."""

from __future__ import annotations

import gc
import logging
import os
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import pyarrow as pa
from distributed import Client, KilledWorker

from amortize_cli.base.console import show_warnings
from amortize_cli.base.errors import AmortizeError, first_line
from amortize_cli.runs.checkpoints import Checkpoints
from amortize_cli.runs.executors import Pool, Slot
from amortize_cli.runs.worker import forget

CONNECT_SECONDS = 10
NO_WORKERS_SECONDS = 60
# A run that was killed cannot tell the workers to forget it.
IDLE_SECONDS = 60
log = logging.getLogger(__name__)


@contextmanager
def cluster_pool(address: str, checkpoints: Checkpoints) -> Iterator[Pool]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        problem = f"cannot reach a Dask scheduler at {address} ({first_line(error)})"
        raise AmortizeError(f"{problem}; start one with `dask scheduler`") from error
    with client:
        try:
            threads = _wait_for_threads(client, address)
            _check_folder(client, checkpoints)
            slots = [Slot(_RunExecutor(client, checkpoints))] * threads
            yield Pool(slots, KilledWorker, partial(_wait_for_threads, client, address))
        except CancelledError as error:
            raise AmortizeError(f"lost the Dask scheduler at {address}") from error
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(_free, checkpoints, on_error="ignore", callback_timeout=5)


class _RunExecutor(Executor):
    def __init__(self, client: Client, checkpoints: Checkpoints) -> None:
        self._dask, self._checkpoints = client.get_executor(pure=False), checkpoints

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        # Dask would search plain arguments for tasks of its own, and rebuild their tuples.
        return self._dask.submit(_on_worker, lambda: fn(*args, **kwargs), self._checkpoints)


def _on_worker(task: Callable[[], Any], checkpoints: Checkpoints) -> Any:
    show_warnings(logging.getLogger("amortize_cli"))
    try:
        with ThreadPoolExecutor(1) as thread:  # Its working memory ends with it.
            return thread.submit(task).result()
    except Exception as error:
        traceback.clear_frames(error.__traceback__)  # Dask keeps it, and they hold the engine.
        raise
    finally:
        timer = threading.Timer(IDLE_SECONDS + 1, _free, [checkpoints, IDLE_SECONDS])
        timer.daemon = True
        timer.start()


def _free(checkpoints: Checkpoints, idle_seconds: float = 0) -> None:
    forget(checkpoints, idle_seconds)
    gc.collect()
    pa.default_memory_pool().release_unused()


def _wait_for_threads(client: Client, address: str) -> int:
    def count() -> int:
        try:
            return sum(client.nthreads().values())
        except Exception as error:  # Which one depends on how far the client has closed.
            raise CancelledError from error

    deadline = time.monotonic() + NO_WORKERS_SECONDS
    if not (threads := count()):
        log.warning("the cluster has no workers; waiting up to %d s for one", NO_WORKERS_SECONDS)
    while not threads:
        if time.monotonic() > deadline:
            remedy = f"start some with `dask worker {address}`"
            raise AmortizeError(f"the cluster has no workers; {remedy}")
        time.sleep(0.2)
        threads = count()
    return threads


def _check_folder(client: Client, checkpoints: Checkpoints) -> None:
    # A worker that has just died gives no answer. Its successors are checked by their parts.
    sees_folder = client.run(os.path.exists, checkpoints.lease, on_error="ignore")
    if blind := [worker for worker, sees in sees_folder.items() if not sees]:
        folder = checkpoints.folder.parent
        remedy = "put the corpus, the cache and --out on a file system that all workers share"
        raise AmortizeError(f"the worker {blind[0]} cannot see {folder}; {remedy}")
