"""Finding the rows that differ in one setting only: the curves of the paper's Figure 5."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from amortize_cli.reports.results import Result, algorithm_name

SWEPT = ("eps", "support")


class Sweep(NamedTuple):
    label: str
    setting: str
    points: list[tuple[float, Result]]  # by the setting's value


def find_sweeps(results: Sequence[Result]) -> list[Sweep]:
    curves: defaultdict[tuple[str, str, int], dict[float, Result]] = defaultdict(dict)
    for result in results:
        run = result.first
        for swept in SWEPT:
            if (value := run.settings.get(swept)) is not None:
                name = algorithm_name(run.scheme, run.settings | {swept: None}) + result.caveat
                # A warm run and a cold one lie on different curves.
                curves[name, swept, run.cache_entries_at_start][value] = result
    curves_found = {key: points for key, points in curves.items() if len(points) > 1}
    several_caches = len({entries for _, _, entries in curves_found}) > 1
    return [
        Sweep(
            f"{name} over {swept}" + several_caches * f", from {entries:,} cache entries",
            swept,
            sorted(points.items()),
        )
        for (name, swept, entries), points in curves_found.items()
    ]
