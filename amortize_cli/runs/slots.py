"""The places where a part can be answered: this process, a child process, or a Dask cluster."""

from __future__ import annotations

import logging
import os
import pickle
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from typing import Any, Protocol

from amortize_cli.base.console import show_warnings
from amortize_cli.base.errors import AmortizeError, first_line, require_extra
from amortize_cli.runs.spawn import claim_child, count_processes
from amortize_cli.runs.worker import Job, Part, Progress, answer_part, forget
from amortize_cli.schedule.batch import Sample

CONNECT_SECONDS = 10


class WorkerLost(AmortizeError):
    """A worker died. Its finished batches are saved, and the rest of its part can be retried."""


class Slot(Protocol):
    def prepare(self) -> None:
        """Return once a part would start without delay."""

    def answer(self, job: Job, part: Part, progress: Progress) -> dict[int, Sample]: ...


class ThisProcess:
    def __init__(self, threads: int) -> None:
        self._threads = threads

    def prepare(self) -> None:
        pass

    def answer(self, job: Job, part: Part, progress: Progress) -> dict[int, Sample]:
        return answer_part(replace(job, threads=self._threads), part, progress)


class ChildProcess:
    """Talks through pipes, so nothing listens on a port. The child ends when its pipe does."""

    def __init__(self, threads: int) -> None:
        self._threads, self._ready = threads, False
        self._process: subprocess.Popen[bytes] | None = None
        self._closed, self._starting = threading.Event(), threading.Lock()

    def prepare(self) -> None:
        if self._process is None or self._process.returncode is not None:
            with self._starting:
                if self._closed.is_set():
                    return
                self._kill()
                self._process, self._ready = claim_child(), False
        if not self._ready:
            self._ready = self._exchange(None)

    def answer(self, job: Job, part: Part, progress: Progress) -> dict[int, Sample]:
        reply = self._exchange((replace(job, threads=self._threads), part))
        while isinstance(reply, int):
            progress(reply)
            reply = self._exchange(None)
        if isinstance(reply, BaseException):
            raise reply
        return reply

    def _exchange(self, request: Any) -> Any:
        process = self._process
        assert process and process.stdin and process.stdout
        try:
            if request is not None:
                pickle.dump(request, process.stdin)
                process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            process.kill()
            raise WorkerLost(f"a worker process ended with status {process.wait()}") from error

    def close(self) -> None:
        with self._starting:
            self._closed.set()
            self._kill()

    def _kill(self) -> None:
        if self._process is not None:
            with suppress(OSError), self._process:
                self._process.kill()


class DaskThread:
    """One thread's worth of a cluster. The scheduler reruns the task of a worker that it loses."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def prepare(self) -> None:
        pass

    def answer(self, job: Job, part: Part, progress: Progress) -> dict[int, Sample]:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        try:
            return self._client.submit(
                _answer_packed, pickle.dumps((job, part)), pure=False
            ).result()
        except KilledWorker as error:
            raise WorkerLost(
                f"the cluster kept losing the worker on {part.file.source.name}"
            ) from error
        except CancelledError as error:
            raise AmortizeError(f"lost the Dask scheduler ({first_line(error)})") from error


def _answer_packed(packed: bytes) -> dict[int, Sample]:
    show_warnings(logging.getLogger("amortize_cli"))
    # Dask would search plain arguments for tasks of its own, and rebuild their tuples.
    return answer_part(*pickle.loads(packed))


@contextmanager
def open_slots(job: Job, rows: int) -> Iterator[list[Slot]]:
    options = job.options
    with ExitStack() as stack:
        if options.scheduler is not None:
            yield stack.enter_context(_cluster(options.scheduler, job))
        else:
            stack.callback(forget, job.checkpoints)
            # This process works too, so a run that ends before its children are up loses nothing.
            processes = options.jobs if job.warming else count_processes(options, rows)
            threads, more = divmod(options.jobs, processes)
            children = [
                stack.enter_context(closing(ChildProcess(threads))) for _ in range(processes - 1)
            ]
            yield [ThisProcess(threads + more), *children]


@contextmanager
def _cluster(address: str, job: Job) -> Iterator[list[Slot]]:
    require_extra("dask", "distributed")
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        problem = f"cannot reach a Dask scheduler at {address} ({first_line(error)})"
        raise AmortizeError(f"{problem}; start one with `dask scheduler`") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except TimeoutError as error:
            remedy = f"start some with `dask worker {address}`"
            raise AmortizeError(f"the cluster has no workers; {remedy}") from error
        try:
            sees_folder = client.run(os.path.exists, job.checkpoints.lease)
        except OSError:
            sees_folder = {}  # A worker has just died. Its successors are checked by their parts.
        if blind := [worker for worker, sees in sees_folder.items() if not sees]:
            folder = job.checkpoints.folder.parent
            remedy = "put the corpus, the cache and --out on a file system that all workers share"
            raise AmortizeError(f"the worker {blind[0]} cannot see {folder}; {remedy}")
        yield [DaskThread(client) for _ in range(max(sum(client.nthreads().values()), 1))]
        with suppress(OSError):
            client.run(forget, job.checkpoints, on_error="ignore")
