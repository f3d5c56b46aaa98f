"""Reading a JSON Lines file that a user names. Arrow's reader refuses Infinity and long lines."""

from __future__ import annotations

import codecs
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from amortize_cli.base.errors import InputError, first_line
from amortize_cli.base.limits import MAX_LINE_BYTES
from amortize_cli.problem.faults import Fault

_REMEDY = "write one JSON object a line, in UTF-8"


def numbered_lines(file: BinaryIO, name: str, lines_before: int = 0) -> Iterator[tuple[int, bytes]]:
    """Yield the lines that are not blank, each after its number in the file, from 1."""
    number = lines_before
    while line := file.readline(MAX_LINE_BYTES + 1):
        number += 1
        if len(line) > MAX_LINE_BYTES:
            problem = f"longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
            raise InputError(f"{name}, line {number}: {problem}; {_REMEDY}")
        if line.removeprefix(codecs.BOM_UTF8).strip():
            yield number, line


def parse_object(line: bytes) -> dict[str, Any]:
    """Raises a `Fault`, which names a column only if that key is there twice."""
    try:
        record = _DECODER.decode(line.decode("utf-8-sig"))
    except Fault:
        raise
    except json.JSONDecodeError as error:
        raise Fault("", f"not JSON ({error.msg}: character {error.pos + 1}); {_REMEDY}") from error
    except (ValueError, RecursionError) as error:
        raise Fault("", f"not JSON ({first_line(error)}); {_REMEDY}") from error
    if not isinstance(record, dict):
        raise Fault("", f"not a JSON object; {_REMEDY}")
    return record


def at_line(name: str, number: int, fault: Fault) -> InputError:
    return InputError(f"{name}, line {number}{',' if fault.column else ':'} {fault}")


def _unique_keys(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """Left to itself, `json` lets the last of equal keys win."""
    record = dict(pairs)
    if len(record) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise Fault(key, "appears twice in one object; keep only one of them")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys)
