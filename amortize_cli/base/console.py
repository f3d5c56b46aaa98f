"""Keeping users' text from steering a terminal.

Text that is printed is for people, and may reach a terminal through `tee` or a log, so its
controls are always spelled out. Data leaves through `files.published_output`, which changes it
only for a terminal.
"""

from __future__ import annotations

import logging
import re
import sys
from typing import Any, TextIO

_C0_AND_C1 = r"\x00-\x08\x0b-\x1f\x7f-\x9f"  # but for tab and line feed
_LINE_AND_DIRECTION_CONTROLS = r"\u2028-\u202e\u2066-\u2069"
_UNDECODABLE_BYTES = r"\ud800-\udfff"
_CONTROL = re.compile(f"[{_C0_AND_C1}{_LINE_AND_DIRECTION_CONTROLS}{_UNDECODABLE_BYTES}]")

# It says why a first run waits. That is no warning, so it goes to stderr whatever else is logged.
compiling_notice = logging.getLogger("amortize_cli.compiling")
compiling_notice.propagate = False


def visible(text: str) -> str:
    """Spell out each control character as Python would. Tabs and line feeds stay."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return visible(text).replace("\n", r"\n")


class _VisibleStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        # A progress bar redraws itself by starting with a carriage return.
        rest = text.removeprefix("\r")
        self._stream.write("\r" * (rest != text) + visible(rest))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _WarningFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"Warning: {one_line(record.message)}"


def guard_standard_streams() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is not None and not isinstance(stream, _VisibleStream):
            if getattr(stream, "encoding", None) == "ascii":
                stream.reconfigure(encoding="utf-8")  # Or click would, in a stream of its own.
            setattr(sys, name, _VisibleStream(stream))


def show_warnings(logger: logging.Logger) -> None:
    """Print each warning as one line, unless the process has its own way to log."""
    if not logger.hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(_WarningFormatter())
        logger.addHandler(handler)
