"""Checking the names of a scores table: its columns, and the keys of the entries of its lists."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from amortize_cli.base.errors import InputError
from amortize_cli.formats.column_names import RESERVED, Vocabulary, unread_names
from amortize_cli.formats.corpus.source import match_names
from amortize_cli.formats.scores.records import Block
from amortize_cli.problem.faults import Fault

RULE_OUT = "Rule a label out by a score of -Infinity"
# What would change the programs of any kind of table.
FOREIGN = {
    "(illegal|forbidden|banned|disallowed)(roles|labels|tags|heads)?|allowed|legal"
    "|allowed(tags|heads)|(label|role|tag|head|arc)mask": RULE_OUT,
    "(min|max)imi[sz]e|direction": "The highest score wins: negate costs, and drop it",
    **RESERVED,
}


class Headers(NamedTuple):
    row: Vocabulary
    entries: Mapping[str, Vocabulary]  # for each column that lists objects
    replaced: Mapping[str, tuple[str, ...]]  # the columns that are not read beside such a one


# A place, the list whose entries have these names (or "" for the row itself), and the names.
_Header = tuple[str, str, tuple[str, ...]]


def ignored_in_schema(path: Path, schema: pa.Schema, headers: Headers) -> dict[str, None]:
    return _ignored(_parquet_headers(path, schema, headers), headers)


def ignored_in_lines(block: Block, headers: Headers) -> dict[str, None]:
    return _ignored(_json_headers(block, headers), headers)


def _ignored(found: Iterable[_Header], headers: Headers) -> dict[str, None]:
    """Return the names that are only notes, and refuse those that would change a program."""
    ignored: dict[str, None] = {}
    for place, owner, names in found:
        prefix = f"{owner}." if owner else ""
        try:
            unread = list(unread_names(headers.entries.get(owner, headers.row), names))
        except Fault as fault:
            raise InputError(f"{place}, {Fault(prefix + fault.column, fault.problem)}") from fault
        for nested in () if owner else match_names(names, headers.replaced):
            unread += match_names(names, headers.replaced[nested]).values()
        ignored |= dict.fromkeys(prefix + name for name in unread)
    return ignored


def _parquet_headers(path: Path, schema: pa.Schema, headers: Headers) -> Iterator[_Header]:
    yield str(path), "", tuple(schema.names)
    for owner, spelling in match_names(schema.names, headers.entries).items():
        entry = getattr(schema.field(spelling).type, "value_type", pa.null())
        if pa.types.is_struct(entry):
            yield str(path), owner, tuple(field.name for field in entry)


def _json_headers(block: Block, headers: Headers) -> Iterator[_Header]:
    for row, record in enumerate(block.objects):
        place = block.place(row)
        # With null candidates, a row uses the other layout.
        yield (
            place,
            "",
            tuple(k for k in record if k not in headers.replaced or record[k] is not None),
        )
        for owner, spelling in match_names(record, headers.entries).items():
            entries = record[spelling] if isinstance(record[spelling], list) else ()
            yield from ((place, owner, tuple(e)) for e in entries if isinstance(e, dict))
