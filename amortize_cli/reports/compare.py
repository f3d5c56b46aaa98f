"""Running several settings on one corpus, each from the same starting cache."""

from __future__ import annotations

import gc
import itertools
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from amortize_cli.base.errors import AmortizeError, InputError, first_line
from amortize_cli.base.settings import Settings
from amortize_cli.cache.store import Store
from amortize_cli.formats.run_layout import FORMAT_VERSION, REPORT, new_run_folder
from amortize_cli.problem.constraints import Constraints, Rows
from amortize_cli.reports.results import algorithm_name
from amortize_cli.reports.runs import COMPARISON
from amortize_cli.runs.folder import write_json
from amortize_cli.runs.options import RunOptions
from amortize_cli.runs.pipes import open_inputs, pipes_copied
from amortize_cli.runs.run import run_corpus
from amortize_cli.runs.signals import signals_interrupt
from amortize_cli.schedule.engine import Engine
from amortize_cli.schedule.matrix import load_matrix

WARM_UP_ROWS, WARM_UP_VARIABLES = 20, 6


def compare(
    shared: RunOptions, settings: Sequence[Settings], repeats: int, say: Callable[[str], None]
) -> Path:
    """Make every run in one new folder, `shared.out` or else under runs/, and return it."""
    with signals_interrupt(), pipes_copied(shared) as shared:
        open_inputs(replace(shared, settings=settings[0]))
        return _run_all(shared, settings, repeats, say)


def _run_all(
    shared: RunOptions, settings: Sequence[Settings], repeats: int, say: Callable[[str], None]
) -> Path:
    has_baseline = any(setting.scheme == "baseline" for setting in settings)
    shared = replace(shared, comparing=True)
    shared = replace(shared, baseline_sample=0) if has_baseline else shared
    with _frozen(shared.cache) as cache, _comparison(shared.out) as folder:
        for setting in settings:
            _warm_up(setting)
        # Round after round, so that a slow spell of the machine falls on every setting alike.
        plan = list(itertools.product(range(1, repeats + 1), enumerate(settings, 1)))
        for step, (repeat, (number, setting)) in enumerate(plan, 1):
            say(f"[{step}/{len(plan)}] {algorithm_name(setting.scheme, setting.in_force())}")
            name = f"{_padded(number, len(settings))}-{setting.scheme}-{_padded(repeat, repeats)}"
            options = replace(shared, settings=setting, cache=cache, read_only_cache=True)
            gc.collect()  # Or this run's clock would pay for freeing the last one's classes.
            _run_or_leave_nothing(options, folder / name)
    return folder


def _padded(number: int, largest: int) -> str:
    return str(number).zfill(len(str(largest)))


@contextmanager
def _frozen(cache: Path | None) -> Iterator[Path | None]:
    """Yield links to today's shards, so that what another run adds meanwhile reaches no setting."""
    if cache is None:
        yield None
        return
    store = Store(cache, read_only=True)
    store.verify()
    with tempfile.TemporaryDirectory(prefix="amortize-") as scratch:
        for shard in store.shards:
            link = Path(scratch, shard.path.name)
            try:
                link.hardlink_to(shard.path.resolve())  # This kind outlives a compaction too.
            except OSError:
                link.symlink_to(shard.path)
        yield Path(scratch)


@contextmanager
def _comparison(out: Path | None) -> Iterator[Path]:
    """Yield a new folder. After a stop it keeps the finished runs, or goes if there are none."""
    existed = out is not None and out.exists()
    folder = new_run_folder("compare") if out is None else out
    if existed and (not folder.is_dir() or any(folder.iterdir())):
        raise AmortizeError(f"{folder} is in use: --out names a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / COMPARISON, {"format_version": FORMAT_VERSION})
    try:
        yield folder
    except (KeyboardInterrupt, AmortizeError, OSError) as error:
        if not any(folder.glob(f"*/{REPORT}")):
            (folder / COMPARISON).unlink(missing_ok=True)
            if not existed:
                with suppress(OSError):
                    folder.rmdir()
            raise
        advice = f"The finished runs are kept: see them with `amortize report {folder}`"
        if isinstance(error, KeyboardInterrupt):
            raise KeyboardInterrupt(f"Interrupted. {advice}") from None
        raise AmortizeError(f"{first_line(error)}. {advice}") from error


def _run_or_leave_nothing(options: RunOptions, folder: Path) -> None:
    """A resumed run would have another clock and cache, so its advice to resume goes too."""
    try:
        run_corpus(replace(options, out=folder))
    except (KeyboardInterrupt, AmortizeError, OSError) as error:
        advises_resuming = folder.exists() and not isinstance(error, InputError)
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        if advises_resuming and isinstance(error.__cause__, AmortizeError | OSError):
            raise error.__cause__ from None
        raise


def _warm_up(settings: Settings) -> None:
    """Solve a toy knapsack, so that no timed run is the first to enter a library."""
    items = np.arange(WARM_UP_VARIABLES)
    row = Rows(np.array([0, len(items)]), items, items + 2, np.array([0]), np.array([13]))
    objectives = np.random.default_rng(0).uniform(1, 2, (WARM_UP_ROWS, len(items)))
    Engine(settings).solve(Constraints(len(items), row), load_matrix(objectives))
