"""A whole run: from corpus files to `solutions.parquet` and `report.json`."""

from __future__ import annotations

import logging
import math
import os
import shlex
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from amortize_cli.base.errors import (
    AmortizeError,
    InputError,
    SettingsError,
    first_line,
    require_extra,
)
from amortize_cli.cache.shard import new_writer
from amortize_cli.formats.corpus.files import Corpus, CorpusFile
from amortize_cli.formats.run_layout import FORMAT_VERSION, RANK, SOLUTIONS
from amortize_cli.formats.solutions import OWN_COLUMNS, common_schema, write_solutions
from amortize_cli.runs.baseline_sample import BUDGET_SECONDS, choose_rows, estimate_baseline
from amortize_cli.runs.checkpoints import Checkpoints
from amortize_cli.runs.dispatch import answer_corpus
from amortize_cli.runs.folder import (
    MANIFEST,
    Json,
    RunFolder,
    differences,
    read_json,
)
from amortize_cli.runs.options import RunOptions
from amortize_cli.runs.outcomes import Outcomes
from amortize_cli.runs.own_answers import CachePlan, plan_cache
from amortize_cli.runs.pipes import open_inputs, pipes_copied
from amortize_cli.runs.report import provenance, summarise, valid_instances
from amortize_cli.runs.signals import Alarm, OutOfTime, signals_interrupt
from amortize_cli.runs.worker import Job

log = logging.getLogger(__name__)


class Run(NamedTuple):
    folder: Path
    report: Json
    was_finished: bool = False  # --resume found nothing to do
    entries_left_out: int = 0


def run_corpus(options: RunOptions, started: float | None = None) -> Run:
    """Answer a corpus into a run's folder. `started` is when the command began, by `time.time`."""
    started = started or time.time()
    options = _checked(options)
    alarm = Alarm(options.total_time, started)
    with alarm.armed(), pipes_copied(options) as options:
        corpus = open_inputs(options)
        plan = plan_cache(options, corpus)
        manifest = _manifest(options, corpus, plan, started)
        folder = RunFolder.choose(options, manifest)
        with folder.held():
            earlier = folder.checkpoints() if options.resume else None
            if options.resume and (record := folder.record()):
                if changes := differences(record, manifest):
                    remedy = "start again with --force, or name another folder with --out"
                    raise AmortizeError(f"cannot resume {folder.path}: {changes[0]}; {remedy}")
                if earlier is None and (folder.path / SOLUTIONS).exists():
                    return Run(folder.path, record, was_finished=True)
            elif folder.holds_a_run() and not options.force:
                remedy = "pass --resume to continue it, or --force to replace it"
                raise AmortizeError(f"{folder.path} already holds a run: {remedy}")
            if earlier is not None:
                manifest = _continued(earlier, started)
            checkpoints = folder.begin(manifest, earlier)
            with _explaining_a_stop(options, folder, checkpoints, corpus.rows):
                report = _complete(options, corpus, plan, folder, checkpoints, manifest, alarm)
                return Run(folder.path, report, entries_left_out=plan.entries_left_out)


def warm_cache(options: RunOptions) -> Json:
    """Fill the cache for every scheme by the fastest exact route, and return the counts."""
    options = _checked(options)
    with (
        signals_interrupt(),
        pipes_copied(options) as options,
        tempfile.TemporaryDirectory(prefix="amortize-") as scratch,
    ):
        corpus = open_inputs(options)
        plan, no_rows = plan_cache(options, corpus, warming=True), np.zeros(0, int)
        job = Job(
            options, Checkpoints(Path(scratch)), corpus.constraints, no_rows, plan, warming=True
        )
        answer_corpus(job, corpus)
        at_start = {
            "cache_entries_at_start": plan.entries + plan.entries_left_out,
            "cache_had_seen_corpus": plan.entries > 0,
        }
        _, counts, outcomes = _totals(job.checkpoints, corpus)
        return summarise(counts, options.settings.scheme) | outcomes | at_start


def _checked(options: RunOptions) -> RunOptions:
    keep = tuple(name for name in dict.fromkeys(options.keep) if name != "id")
    ranks = [name for name in keep if options.settings.best and name.strip().lower() == RANK]
    if clashes := [name for name in keep if name in OWN_COLUMNS] + ranks:
        raise SettingsError(
            f"--keep {clashes[0]}: the solutions have their own column of that name"
        )
    if options.total_time is not None and not 0 < options.total_time < math.inf:
        raise SettingsError("--total-time must be a finite number of seconds above 0")
    if options.resume and options.force:
        raise SettingsError("--resume continues a run and --force replaces it: pass only one")
    if options.scheduler is not None and options.jobs != 1:
        raise SettingsError("--jobs is for one machine; with --scheduler every worker takes part")
    if options.scheduler is not None:
        require_extra("dask", "distributed")
    if options.settings.scheme == "net":
        require_extra("infnet", "torch")
    cache = None if options.settings.scheme == "baseline" else options.cache
    return replace(options, keep=keep, cache=cache and cache.absolute())


def _manifest(options: RunOptions, corpus: Corpus, plan: CachePlan, started: float) -> Json:
    def name(file: CorpusFile) -> str:
        return options.pipe_names.get(file.source.path, str(file.source.path))

    settings = options.settings.in_force() | {"keep": [*options.keep], "on_error": options.on_error}
    return {
        "format_version": FORMAT_VERSION,
        "scheme": options.settings.scheme,
        "settings": settings,
        "corpus": {
            "files": [name(file) for file in corpus.files],
            "constraints": corpus.constraints and name(corpus.constraints),
            "hash": corpus.content_hash,
        },
        "cache_entries_at_start": plan.entries,
        "writer": new_writer(),
        "started": started,
        "earlier_seconds": 0.0,
    }


def _continued(earlier: Checkpoints, started: float) -> Json:
    manifest = read_json(earlier.folder / MANIFEST)
    # A killed attempt could not say when it ended, but its last file shows that.
    ended = max(path.stat().st_mtime for path in earlier.folder.iterdir())
    seconds = manifest["earlier_seconds"] + max(ended - manifest["started"], 0.0)
    return manifest | {"started": started, "earlier_seconds": seconds}


def _complete(
    options: RunOptions,
    corpus: Corpus,
    plan: CachePlan,
    folder: RunFolder,
    checkpoints: Checkpoints,
    manifest: Json,
    alarm: Alarm,
) -> Json:
    settings, writer = options.settings, manifest.pop("writer", None)
    # A resumed run meets only the later rows, which would be no fair sample.
    sampling = settings.scheme != "baseline" and not _has_work(checkpoints)
    sampling &= settings.best is None  # The sample is timed for one answer a program.
    sample_rows = choose_rows(
        corpus.rows, options.baseline_sample if sampling else 0, settings.seed
    )
    job = Job(options, checkpoints, corpus.constraints, np.sort(sample_rows), plan, writer)
    job.cache_failure.unlink(missing_ok=True)
    samples = answer_corpus(job, corpus, alarm.call_off)

    schema, counts, outcomes = _totals(checkpoints, corpus)
    solutions = checkpoints.folder / SOLUTIONS
    write_solutions(solutions, schema, map(checkpoints.table, checkpoints.cover(0, corpus.rows)))
    in_order = [samples[row] for row in sample_rows.tolist() if row in samples]
    in_order = in_order if alarm.seconds_left > BUDGET_SECONDS else []
    so_far = time.time() - manifest["started"] if options.baseline_sample is None else math.inf
    baseline = estimate_baseline(
        in_order, settings, valid_instances(counts), counts["classes"], so_far
    )
    if writer is None:  # The release that began this run did not note what it took from the cache.
        counts["loaded_untraced"] += manifest["cache_entries_at_start"]
    report = dict(manifest)
    seconds = report.pop("earlier_seconds") + time.time() - report.pop("started")
    report |= summarise(counts, settings.scheme, baseline) | outcomes
    report |= {"total_seconds": seconds, "jobs": options.jobs, **provenance()}
    if job.cache_failure.exists():
        log.warning("%s. The answers are unaffected", os.fsdecode(job.cache_failure.read_bytes()))
    folder.finish(checkpoints, report)
    return report


def _totals(checkpoints: Checkpoints, corpus: Corpus) -> tuple[pa.Schema, Counter[str], Json]:
    counts, outcomes = Counter[str](), Outcomes(checkpoints)

    def schemas() -> Iterator[pa.Schema]:
        for segment in checkpoints.cover(0, corpus.rows):
            schema, own = checkpoints.header(segment)
            counts.update(own)
            outcomes.add(segment, own)
            yield schema

    return common_schema(schemas()), counts, outcomes.report()


def _has_work(checkpoints: Checkpoints) -> bool:
    return any(segment.state != "missing" for segment in checkpoints.cover(0, 1 << 62))


@contextmanager
def _explaining_a_stop(
    options: RunOptions, folder: RunFolder, checkpoints: Checkpoints, rows: int
) -> Iterator[None]:
    """Say how to go on, or leave no trace of an attempt that finished nothing."""
    before = checkpoints.count_finished()
    try:
        yield
    except (KeyboardInterrupt, AmortizeError, OSError) as error:
        if not (checkpoints.folder / MANIFEST).exists():
            raise
        (checkpoints.folder / SOLUTIONS).unlink(missing_ok=True)
        if not _has_work(checkpoints):
            folder.discard_checkpoints()
            if isinstance(error, OutOfTime):
                remedy = "allow more, or bound each program with --time-limit or --gap"
                raise OutOfTime(f"Out of time before any program was finished: {remedy}") from None
            raise
        how = f"continue with --resume --out {shlex.quote(str(folder.path))}"
        how += ", and pipe in the same content" * bool(options.pipe_names)
        advice = f"The finished rows are kept: {how}"
        if isinstance(error, OutOfTime):
            done = checkpoints.count_finished()
            state = f"Out of time with {done:,} of {rows:,} programs done"
            state += ", but none in this attempt, so the next needs more time" * (done == before)
            raise OutOfTime(f"{state}. {advice}", has_advanced=done > before) from None
        if isinstance(error, KeyboardInterrupt):
            raise KeyboardInterrupt(f"Interrupted. {advice}") from None
        if isinstance(error, InputError):
            raise
        raise AmortizeError(f"{first_line(error)}. {advice}") from error
