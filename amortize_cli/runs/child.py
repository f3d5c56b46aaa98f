"""The main loop of a worker process: parts in, progress and results out."""

from __future__ import annotations

import os
import pickle
import queue
import sys
import threading
from typing import Any

from amortize_cli.base import process


def serve() -> None:
    process.configure()
    from amortize_cli.runs.worker import answer_part

    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not end up among the replies.
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)  # The parent is gone, perhaps killed: do not outlive it.

    def reply(message: Any) -> None:
        try:
            pickle.dump(message, replies)
            replies.flush()
        except BrokenPipeError:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    reply(True)
    while True:
        job, part = requests.get()
        try:
            reply(answer_part(job, part, reply))
        except Exception as error:
            reply(error)


if __name__ == "__main__":
    serve()
