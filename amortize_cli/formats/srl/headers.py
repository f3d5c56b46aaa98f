"""Checking the names of a scores table: its columns, and the keys of its candidates and gold."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from amortize_cli.base.errors import InputError
from amortize_cli.formats.column_names import RESERVED, Vocabulary, unread_names
from amortize_cli.formats.corpus.source import match_names
from amortize_cli.formats.srl.predicates import COLUMNS
from amortize_cli.formats.srl.records import is_parquet, json_objects, parquet_schema
from amortize_cli.problem.faults import Fault

_LEGAL = "(core|legal|allowed|valid|permitted|possible|frame)(roles?|args?|arguments|labels)"
_RULE_OUT = {
    "(illegal|forbidden|banned|disallowed)(roles|labels)?|allowed|legal|(label|role)mask": (
        "Rule a label out by a score of -Infinity"
    ),
    "constraints?": "The constraints are built in, and --without switches one off",
    **RESERVED,
}
_ROW = Vocabulary(
    (*COLUMNS, "labels"),
    {
        f"{_LEGAL}(list|set)?|roles": "List the core roles of the verb's frame in 'core_roles'",
        "inclusive(ends?)?|ends?inclusive": "Drop it, and pass --inclusive-ends if it is true",
        "nulllabel": "Drop it, and pass --null-label",
        "(min|max)imi[sz]e|direction": "The highest score wins: negate costs, and drop it",
        **_RULE_OUT,
    },
)
_ENTRIES = {
    "candidates": Vocabulary(
        ("start", "end", "scores"),
        {
            f"{_LEGAL}|mask": "Rule a label out by a score of -Infinity",
            "labels|roles": "Key the candidate's scores by label",
            **_RULE_OUT,
        },
    ),
    "gold": Vocabulary(("start", "end", "label"), {}),
}
# Each of these lists stands in place of three columns, which are not read beside it.
_REPLACED = {
    "candidates": ("starts", "ends", "scores"),
    "gold": ("gold_starts", "gold_ends", "gold_labels"),
}

# A place, the list whose entries have these names (or "" for the row itself), and the names.
_Header = tuple[str, str, tuple[str, ...]]


def ignored_names(path: Path) -> list[str]:
    """Return the names that are only notes, and refuse those that would change a program."""
    ignored: dict[str, None] = {}
    for place, owner, names in _parquet_headers(path) if is_parquet(path) else _json_headers(path):
        prefix = f"{owner}." if owner else ""
        try:
            unread = list(unread_names(_ENTRIES.get(owner, _ROW), names))
        except Fault as fault:
            raise InputError(f"{place}, {Fault(prefix + fault.column, fault.problem)}") from fault
        for nested in () if owner else match_names(names, _REPLACED):
            unread += match_names(names, _REPLACED[nested]).values()
        ignored |= dict.fromkeys(prefix + name for name in unread)
    return list(ignored)


def _parquet_headers(path: Path) -> Iterator[_Header]:
    schema = parquet_schema(path)
    yield str(path), "", tuple(schema.names)
    for owner, spelling in match_names(schema.names, _ENTRIES).items():
        entry = getattr(schema.field(spelling).type, "value_type", pa.null())
        if pa.types.is_struct(entry):
            yield str(path), owner, tuple(field.name for field in entry)


def _json_headers(path: Path) -> Iterator[_Header]:
    for place, record in json_objects(path):
        # With null candidates, a row uses the other layout.
        yield place, "", tuple(k for k in record if k not in _REPLACED or record[k] is not None)
        for owner, spelling in match_names(record, _ENTRIES).items():
            entries = record[spelling] if isinstance(record[spelling], list) else ()
            yield from ((place, owner, tuple(e)) for e in entries if isinstance(e, dict))
