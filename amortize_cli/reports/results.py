"""From runs to the rows of the paper's Table 3: repeats averaged, clocks set against a baseline."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from amortize_cli.reports.gaps import Gaps
from amortize_cli.reports.runs import CorpusName, FinishedRun, baselines_beside

APPROXIMATE_SCHEMES = ("most-frequent", "top-k", "net")
# For each value of `cache_had_seen_corpus`.
CAVEAT_SIGNS = {False: "", True: "*", None: "?"}


def is_approximate(scheme: str, eps: float | None) -> bool:
    return scheme in APPROXIMATE_SCHEMES or bool(eps)


def algorithm_name(scheme: str, settings: dict[str, Any]) -> str:
    """Name a scheme with those of its settings that change its answers."""
    spellings = {
        "eps": "eps {:.10g}",
        "top_k": "k {}",
        "support": "support {}",
        "normalize": "normalized",
        "time_limit": "limit {:g} s",
        "gap": "gap {:.10g}",
        "best": "best {}",
    }
    details = [
        text.format(settings[name]) for name, text in spellings.items() if settings.get(name)
    ]
    if (settings.get("min_distance") or 1) > 1:
        details.append(f"distance {settings['min_distance']}")
    if settings.get("classes") == "key":
        details.append("by key")
    if scheme == "net" and settings.get("seed"):
        details.append(f"seed {settings['seed']}")
    return f"{scheme} ({', '.join(details)})" if details else scheme


@dataclass(frozen=True)
class Result:
    """One row: a run, or the repeats of one setting in a comparison."""

    runs: tuple[FinishedRun, ...]
    baseline: Result | None = None
    mark: int | None = None  # tells apart rows that would have the same name

    @property
    def first(self) -> FinishedRun:
        return self.runs[0]

    @property
    def algorithm(self) -> str:
        return algorithm_name(self.first.scheme, self.first.settings)

    @property
    def label(self) -> str:
        name = self.algorithm + self.caveat
        return f"{name} [{self.mark}]" if self.mark else name

    @property
    def caveat(self) -> str:
        """The sign for figures that rest, or may rest, on the corpus's own earlier answers."""
        return CAVEAT_SIGNS[self.first.cache_had_seen_corpus]

    @property
    def unproven(self) -> float:
        return self.statuses.get("feasible", 0) + self.statuses.get("unknown", 0)

    @property
    def unproven_later_ranks(self) -> float:
        return _mean(run.unproven_later_ranks for run in self.runs)

    @property
    def answers(self) -> float:
        return _mean(run.answers for run in self.runs)

    @property
    def gaps(self) -> Gaps | None:
        """The mean of the repeats' means, and the worst of all."""
        if len(each := [run.gaps for run in self.runs if run.gaps]) < len(self.runs):
            return None
        means = [gaps.mean_gap for gaps in each if gaps.mean_gap is not None]
        unbounded = _mean(gaps.unbounded_gaps for gaps in each)
        worst = max(gaps.worst_gap or 0.0 for gaps in each) if means and not unbounded else None
        return Gaps(sum(mean / len(means) for mean in means) if means else None, worst, unbounded)

    @property
    def approximate_by_design(self) -> bool:
        return is_approximate(self.first.scheme, self.first.settings.get("eps"))

    @property
    def exact(self) -> bool:
        """A time limit or a gap that cut some solve short makes any scheme approximate."""
        return not (self.approximate_by_design or self.unproven or self.unproven_later_ranks)

    @property
    def valid_instances(self) -> int:
        return self.first.instances - self.first.statuses.get("invalid", 0)

    @property
    def solver_calls(self) -> float:
        return _mean(run.solver_calls for run in self.runs)

    @property
    def speedup(self) -> float | None:
        return self.valid_instances / self.solver_calls if self.solver_calls else None

    @property
    def inference_seconds(self) -> float:
        return fmean(run.inference_seconds for run in self.runs)

    @property
    def clock_speedup(self) -> float | None:
        if self.first.scheme == "baseline":
            return 1.0
        if self.baseline and self.inference_seconds:
            return self.baseline.inference_seconds / self.inference_seconds
        # Averaging the seconds, not the ratios, keeps one lucky repeat from dominating.
        estimates = [
            run.estimated_clock_speedup * run.inference_seconds
            for run in self.runs
            if run.estimated_clock_speedup and run.inference_seconds
        ]
        return fmean(estimates) / self.inference_seconds if estimates else None

    @property
    def clock_range(self) -> tuple[float, float] | None:
        """The clock speedups of the slowest and the fastest repeat, over the baseline's mean."""
        seconds = [run.inference_seconds for run in self.runs]
        if len(seconds) < 2 or not min(seconds) or self.clock_speedup is None:
            return None
        baseline = self.clock_speedup * self.inference_seconds
        return baseline / max(seconds), baseline / min(seconds)

    @property
    def clock_speedup_estimated(self) -> bool:
        measured = self.baseline is not None or self.first.scheme == "baseline"
        return not measured and self.clock_speedup is not None

    def accuracy(self, measure: str) -> float | None:
        """Return the mean `precision`, `recall` or `f1`."""
        values = [getattr(run, measure) for run in self.runs]
        return None if None in values else fmean(values)

    @property
    def metrics(self) -> dict[str, float]:
        return {
            name: fmean(run.metrics[name] for run in self.runs if name in run.metrics)
            for name in self.first.metrics
        }

    @property
    def sources(self) -> dict[str, float]:
        return self._mean_counts(lambda run: run.sources)

    @property
    def statuses(self) -> dict[str, float]:
        return self._mean_counts(lambda run: run.statuses)

    def _mean_counts(self, counts_of: Callable[[FinishedRun], dict[str, int]]) -> dict[str, float]:
        totals = sum((Counter(counts_of(run)) for run in self.runs), Counter[str]())
        return {
            name: _mean(counts_of(run).get(name, 0) for run in self.runs)
            for name, _ in totals.most_common()
        }


@dataclass(frozen=True)
class Section:
    """The rows of one table: one comparison, or all the other runs of one corpus and metric."""

    corpus: CorpusName
    comparison: Path | None
    results: list[Result]

    @property
    def metric(self) -> str:
        return self.results[0].first.metric

    @property
    def title(self) -> str:
        title = self.corpus.title
        return f"{title}, compared in {self.comparison}" if self.comparison else title


def tabulate(runs: Sequence[FinishedRun]) -> list[Section]:
    results, beside = _with_repeats_joined(runs), _with_repeats_joined(baselines_beside(runs))
    named = [result for result in results if result.first.scheme == "baseline"]
    sections: dict[tuple[str, Path | None, str], Section] = {}
    for result in results:
        run = result.first
        key = run.corpus.content_hash, run.comparison and run.comparison.resolve(), run.metric
        section = sections.setdefault(key, Section(run.corpus, run.comparison, []))
        section.results.append(replace(result, baseline=_baseline_of(run, named, beside)))
    return [replace(section, results=_marked(section.results)) for section in sections.values()]


def _with_repeats_joined(runs: Sequence[FinishedRun]) -> list[Result]:
    groups: defaultdict[tuple, dict[Path, FinishedRun]] = defaultdict(dict)
    for run in runs:
        key = (
            (run.comparison or run.folder).resolve(),
            run.scheme,
            json.dumps(run.settings, sort_keys=True),
            run.corpus.content_hash,
            run.cache_entries_at_start,
            run.cache_had_seen_corpus,
        )
        groups[key].setdefault(run.folder.resolve(), run)
    return [Result(tuple(group.values())) for group in groups.values()]


def _baseline_of(run: FinishedRun, named: list[Result], beside: list[Result]) -> Result | None:
    """Prefer the run's own comparison, whose clocks ran together; then a named one; the latest."""
    if run.scheme == "baseline":
        return None

    def merit(baseline: Result) -> tuple[bool, bool, str]:
        theirs, ours = baseline.first.comparison, run.comparison
        together = theirs is not None and ours is not None and theirs.samefile(ours)
        return together, baseline in named, baseline.first.finished_at

    matching = (each for each in named + beside if each.first.shares_solver_and_corpus(run))
    return max(matching, key=merit, default=None)


def _marked(results: list[Result]) -> list[Result]:
    names, marks = Counter(result.algorithm for result in results), iter(range(1, len(results) + 1))
    return [replace(row, mark=next(marks)) if names[row.algorithm] > 1 else row for row in results]


def _mean(counts: Iterable[float]) -> float:
    """A mean that stays a whole number where the repeats agree."""
    mean = fmean(counts)
    return int(mean) if mean.is_integer() else mean
