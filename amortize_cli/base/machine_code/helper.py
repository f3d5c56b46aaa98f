"""A process that compiles the variants named in its arguments, unless another is at them."""

from __future__ import annotations

import importlib
import sys

from amortize_cli.base import process

if __name__ == "__main__":
    process.configure()
    for name in sys.argv[1:]:
        module, function, number = name.split(":")
        getattr(importlib.import_module(module), function).variants[int(number)].build()
