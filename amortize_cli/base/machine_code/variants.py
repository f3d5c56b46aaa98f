"""One function compiled for one signature: from the disk if it is there, and else now."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import xxhash

from amortize_cli.base.machine_code import internals, store


def note_source(function: Callable[..., Any]) -> None:
    """Call this on import, as an upgrade may change the files under a running process."""
    if not store.source_version(function.__module__):
        raise ImportError(f"{function.__module__} needs its .py file, to name its machine code")


class Variant:
    def __init__(
        self,
        function: Callable[..., Any],
        options: internals.Options,
        number: int,
        signature_of: Callable[[int], Any],
    ) -> None:
        self.name = f"{function.__module__}:{function.__name__}:{number}"
        self._function, self._options = function, options
        self._signature = lambda: signature_of(number)
        self._compiled_here: bytes | None = None
        self.code: internals.Code | None = None

    @cached_property
    def file_name(self) -> str:
        source = store.source_version(self._function.__module__)
        version = xxhash.xxh3_64_hexdigest(source + internals.target().encode())
        return f"{self.name.partition('.')[2].replace(':', '.')}.{version}"

    def is_stored(self) -> bool:
        return store.read(self.file_name) is not None

    def is_built(self) -> bool:
        return self._compiled_here is not None or self.is_stored()

    def load(self) -> bool:
        """Set `code` if that needs no compiling."""
        if self.code is None and (content := self._compiled_here or store.read(self.file_name)):
            self.code = internals.load(content, self._function)
        return self.code is not None

    def build(self, wait: float = 0.0) -> bool:
        """Compile it if need be. Return False if another process is still at it after `wait`."""
        with store.claimed(self.file_name, wait) as is_ours:
            if is_ours and not self.is_built():
                self.compile()
            return is_ours

    def compile(self) -> None:
        content = internals.compile_to_bytes(self._function, self._options, self._signature())
        store.write(self.file_name, content)
        self._compiled_here = content
