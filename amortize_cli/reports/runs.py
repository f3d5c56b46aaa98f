"""Finding finished runs and reading their reports. Imports nothing of the engine."""

from __future__ import annotations

import json
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amortize_cli.base.errors import AmortizeError, InputError, first_line
from amortize_cli.formats.metrics import F1, METRICS, MIXED
from amortize_cli.formats.run_layout import FORMAT_VERSION, PIPE, REPORT, SOLUTIONS, unfinished
from amortize_cli.reports.gaps import Gaps

# Marks a folder whose runs `amortize compare` made: runs of equal settings there are repeats.
COMPARISON = "comparison.json"
# The settings that decide how much work a program is, with what a report means by lacking one.
TASK = {"time_limit": None, "gap": None, "best": None, "min_distance": 1}
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CorpusName:
    content_hash: str
    files: tuple[str, ...]
    constraints: str | None

    @property
    def name(self) -> str:
        return self._spelled(lambda path: path.name)

    @property
    def stem(self) -> str:
        return self._spelled(lambda path: path.stem)

    @property
    def title(self) -> str:
        return f"{self.name} (content {self.content_hash[:8] or 'unknown'})"

    def _spelled(self, part: Callable[[Path], str]) -> str:
        first, *others = self.files or ("unknown corpus",)
        first = first if first.startswith(PIPE) else part(Path(first))
        return first + (f" and {len(others):,} more" if others else "")


@dataclass(frozen=True)
class FinishedRun:
    """The checked content of one `report.json`."""

    folder: Path
    comparison: Path | None
    corpus: CorpusName
    scheme: str
    settings: dict[str, Any]
    solver_version: str
    finished_at: str
    instances: int
    solver_calls: int
    inference_seconds: float
    estimated_clock_speedup: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    metric: str  # what `f1` measures
    metrics: dict[str, float]  # each one's figure, as a corpus may mix them
    cache_entries_at_start: int
    cache_had_seen_corpus: bool | None  # None if nobody can tell
    sources: dict[str, int]
    statuses: dict[str, int]
    answers: int  # of all ranks
    unproven_later_ranks: int
    gaps: Gaps | None  # None if its release did not say

    def shares_solver_and_corpus(self, other: FinishedRun) -> bool:
        return (
            bool(self.corpus.content_hash)
            and self.corpus.content_hash == other.corpus.content_hash
            and self.solver_version == other.solver_version
            and all(self.settings.get(*each) == other.settings.get(*each) for each in TASK.items())
        )


def find_runs(paths: Sequence[Path]) -> list[FinishedRun]:
    """Read the runs at or under `paths`. One bad run among many costs only a warning."""
    runs: dict[Path, FinishedRun] = {}
    for path in paths:
        path = path.parent if path.name in (REPORT, SOLUTIONS) and path.is_file() else path
        if not path.is_dir():
            problem = "not a folder" if path.exists() else "no such folder"
            raise InputError(f"{path}: {problem}; name the folder of a run")
        if (path / REPORT).exists():
            found = [read_run(path)]
        elif problem_of_run := unfinished(path):
            raise InputError(problem_of_run)
        else:
            found = _oldest_first(list(_runs_under(path, warn=True)))
        if not found:
            raise InputError(f"{path} holds no finished run: make one with `amortize run CORPUS`")
        for run in found:
            runs.setdefault(run.folder.resolve(), run)
    return list(runs.values())


def baselines_beside(runs: Sequence[FinishedRun]) -> list[FinishedRun]:
    """Return the baseline runs that share a parent folder with one of `runs`."""
    parents = {_parent(run.folder) for run in runs}
    parents |= {_parent(run.comparison) for run in runs if run.comparison}
    beside = (run for parent in sorted(parents) for run in _runs_under(parent, warn=False))
    return [run for run in beside if run.scheme == "baseline"]


def read_run(folder: Path) -> FinishedRun:
    path = folder / REPORT
    try:
        report = json.loads(path.read_text(encoding="utf-8-sig"))
        if (version := int(report["format_version"])) > FORMAT_VERSION:
            problem = f"has format {version}, and this release reads format {FORMAT_VERSION}"
            raise AmortizeError(f"{path} {problem}: upgrade amortize")
        return _checked(folder, report)
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else first_line(error)
        raise InputError(f"{path} is not a run's report ({problem}): repeat the run") from error


def had_seen_corpus(report: dict[str, Any]) -> bool | None:
    """The first release did not say, so of its runs only the cold ones are beyond doubt."""
    seen = report.get("cache_had_seen_corpus", None if report["cache_entries_at_start"] else False)
    if not isinstance(seen, bool | None):
        raise ValueError(f"{seen!r:.40} should be true, false or null")
    return seen


def metrics_of(report: dict[str, Any]) -> dict[str, float]:
    """Earlier releases knew only F1."""
    return report.get("metrics", {} if report["f1"] is None else {F1: report["f1"]})


def gaps_of(report: dict[str, Any]) -> Gaps | None:
    if "unbounded_gaps" not in report:
        return None
    mean, worst = _optional(report["mean_gap"]), _optional(report["worst_gap"])
    return Gaps(mean, worst, int(_number(report["unbounded_gaps"])))


def _checked(folder: Path, report: dict[str, Any]) -> FinishedRun:
    corpus, settings, parent = report.get("corpus", {}), report.get("settings", {}), _parent(folder)
    estimated = report["clock_speedup_estimated"]
    for name in ("eps", "support", "top_k", *TASK):
        _optional(settings.get(name))
    statuses = {name: int(_number(count)) for name, count in report["statuses"].items()}
    answered = statuses.get("optimal", 0) + statuses.get("feasible", 0)
    return FinishedRun(
        folder=folder,
        comparison=parent if (parent / COMPARISON).exists() else None,
        corpus=CorpusName(
            str(corpus.get("hash", "")),
            tuple(map(str, corpus.get("files", ()))),
            corpus.get("constraints") and str(corpus["constraints"]),
        ),
        scheme=str(report["scheme"]),
        settings=settings,
        solver_version=str(report.get("versions", {}).get("ortools", "")),
        finished_at=str(report.get("finished_at", "")),
        instances=int(_number(report["instances"])),
        solver_calls=int(_number(report["solver_calls"])),
        inference_seconds=_number(report["inference_seconds"]),
        estimated_clock_speedup=_optional(report["clock_speedup"]) if estimated else None,
        precision=_optional(report["precision"]),
        recall=_optional(report["recall"]),
        f1=_optional(report["f1"]),
        metric=_metric(report.get("metric") or F1),
        metrics={_metric(name): _number(f) for name, f in metrics_of(report).items()},
        cache_entries_at_start=int(_number(report["cache_entries_at_start"])),
        cache_had_seen_corpus=had_seen_corpus(report),
        sources={name: int(_number(count)) for name, count in report["sources"].items()},
        statuses=statuses,
        answers=int(_number(report.get("answers", answered))),
        unproven_later_ranks=int(_number(report.get("unproven_later_ranks", 0))),
        gaps=gaps_of(report),
    )


def _metric(name: Any) -> str:
    if name not in (*METRICS, MIXED):
        raise ValueError(f"{name!r:.40} should be a metric such as {F1!r}")
    return name


def _number(value: Any) -> float:
    if not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise ValueError(f"{value!r:.40} should be a number, 0 or more")
    return float(value)


def _optional(value: Any) -> float | None:
    return None if value is None else _number(value)


def _runs_under(folder: Path, warn: bool) -> Iterator[FinishedRun]:
    for child in _subfolders(folder):
        try:
            if (child / REPORT).exists():
                yield read_run(child)
            elif (child / COMPARISON).exists() and not (folder / COMPARISON).exists():
                yield from _runs_under(child, warn)
            elif problem := unfinished(child):
                raise InputError(problem)
        except (AmortizeError, OSError) as error:
            if warn:
                log.warning("leaving out a run: %s", first_line(error))


def _subfolders(folder: Path) -> list[Path]:
    # Unlike iterdir, glob passes over a folder that may not be listed.
    return sorted(path for path in folder.glob("[!.]*") if path.is_dir())


def _parent(folder: Path) -> Path:
    return folder.resolve().parent if folder.name in ("", "..") else folder.parent


def _oldest_first(runs: list[FinishedRun]) -> list[FinishedRun]:
    """A comparison stays together, in the order of its settings, which its folders' names spell."""
    finished = {run.comparison or run.folder: run.finished_at for run in runs}
    return sorted(runs, key=lambda run: (finished[run.comparison or run.folder], run.folder))
