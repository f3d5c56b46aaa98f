"""The table for programs to read: unrounded, under the names that `report.json` uses."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

from amortize_cli.formats.metrics import MIXED
from amortize_cli.reports.cells import printable
from amortize_cli.reports.gaps import Gaps
from amortize_cli.reports.results import Result, Section

SETTINGS = ("eps", "support", "top_k", "normalize", "classes", "time_limit")
LATER_SETTINGS = ("gap", "best", "min_distance")  # After the columns that scripts know.
CLOCK_RANGE = ("clock_speedup_low", "clock_speedup_high")
FORMULA_STARTS = ("=", "+", "-", "@")


def as_json(sections: Sequence[Section]) -> str:
    return json.dumps(_records(sections), indent=2, allow_nan=False) + "\n"


def as_csv(sections: Sequence[Section]) -> str:
    """Each source and each status gets a column, and so does each of several metrics."""
    records = _records(sections)
    for record in records:
        if record["metric"] != MIXED:
            record["metrics"] = {}
    groups = ("sources", "source", 0), ("statuses", "status", 0), ("metrics", "metric", None)
    for group, prefix, absent in groups:
        names = sorted({name for record in records for name in record[group]})
        for record in records:
            counts = record.pop(group)
            record |= {f"{prefix}_{name}": counts.get(name, absent) for name in names}
    text = io.StringIO()
    # Quoting all text keeps a spreadsheet that splits at semicolons from starting a cell in it.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    text.write(",".join(_plain_heading(name) for name in records[0]) + "\n")
    writer.writerows(map(_cell, record.values()) for record in records)
    return text.getvalue()


def _records(sections: Sequence[Section]) -> list[dict[str, Any]]:
    return [_record(result) for section in sections for result in section.results]


def _record(result: Result) -> dict[str, Any]:
    run = result.first
    return {
        "corpus": run.corpus.name,
        "corpus_hash": run.corpus.content_hash,
        "type": "exact" if result.exact else "approx.",
        "algorithm": result.algorithm,
        "scheme": run.scheme,
        **{name: run.settings.get(name) for name in SETTINGS},
        "instances": run.instances,
        "solver_calls": result.solver_calls,
        "speedup": result.speedup,
        "clock_speedup": result.clock_speedup,
        "clock_speedup_estimated": result.clock_speedup_estimated,
        "inference_seconds": result.inference_seconds,
        **{name: result.accuracy(name) for name in ("precision", "recall", "f1")},
        "metric": run.metric if run.metrics else None,
        "cache_entries_at_start": run.cache_entries_at_start,
        "cache_had_seen_corpus": run.cache_had_seen_corpus,
        "repeats": len(result.runs),
        "run": str(run.folder),
        "baseline_run": result.baseline and str(result.baseline.first.folder),
        **{name: run.settings.get(name) for name in LATER_SETTINGS},
        "answers": result.answers,
        **(result.gaps._asdict() if result.gaps else dict.fromkeys(Gaps._fields)),
        **dict(zip(CLOCK_RANGE, result.clock_range or (None, None), strict=True)),
        "sources": result.sources,
        "statuses": result.statuses,
        "metrics": result.metrics,
    }


def _plain_heading(name: str) -> str:
    return "".join(char if char.isalnum() else "_" for char in name)


def _cell(value: Any) -> Any:
    return inert(printable(value)) if isinstance(value, str) else value


def inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text
