"""The errors that callers catch. Each message is one line that a user can act on."""

from __future__ import annotations

import importlib.util

from amortize_cli.base.console import one_line


class AmortizeError(Exception):
    """Any failure that is not a bug. The command line prints it and exits with status 1."""


class InputError(AmortizeError, ValueError):
    """Bad data. The message names the file, the row and the remedy."""


class SettingsError(AmortizeError, ValueError):
    """Settings that are out of range or contradict each other. Exit status 2."""


class SolverError(AmortizeError):
    """The integer solver failed, or gave an answer that does not check out."""


def require_extra(extra: str, *modules: str) -> None:
    """Raise an install hint unless all `modules`, which `extra` provides, can be imported."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise AmortizeError(
                f"this needs {module}: run `pip install '.[{extra}]'` in the amortize checkout"
            )


def first_line(error: BaseException) -> str:
    """Shorten another library's error so that it fits in one of ours, which stay whole."""
    if isinstance(error, AmortizeError):
        return one_line(str(error))  # A name in it may hold a line break.
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
