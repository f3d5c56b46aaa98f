"""A process that compiles the variants named in its arguments, unless another is at them."""

from __future__ import annotations

import importlib
import os
import sys
import threading

from amortize_cli.base import process


def _end_with_parent() -> None:
    os.read(0, 1)  # The parent holds the other end, and writes nothing.
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    process.configure()
    for name in sys.argv[1:]:
        module, function, number = name.split(":")
        getattr(importlib.import_module(module), function).variants[int(number)].build()
