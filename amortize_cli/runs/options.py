"""Everything that a run is told. Light to import, as the command line needs it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from amortize_cli.base.settings import DEFAULT_MEMORY_MIB, Settings
from amortize_cli.base.streams import descriptor_of

DEFAULT_CACHE = Path(".amortize-cache")


def is_pipe(path: Path) -> bool:
    return path.is_fifo() or descriptor_of(path) is not None


@dataclass(frozen=True)
class RunOptions:
    corpus: tuple[Path, ...]
    settings: Settings = field(default_factory=Settings)
    constraints: Path | None = None
    keep: tuple[str, ...] = ()
    on_error: str = "stop"
    cache: Path | None = DEFAULT_CACHE  # None keeps the cache in memory only
    read_only_cache: bool = False
    reuse_own_answers: bool = False
    comparing: bool = False  # then `auto` is being measured too
    memory: int = DEFAULT_MEMORY_MIB  # for the classes that each job keeps
    out: Path | None = None  # None for a new folder under runs/
    resume: bool = False
    force: bool = False
    baseline_sample: int | None = None  # None for as many as suit the run
    jobs: int = 1
    scheduler: str | None = None
    quiet: bool = False
    total_time: float | None = None
    pipe_names: dict[Path, str] = field(default_factory=dict)  # of the inputs that are copies

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (*self.corpus, self.constraints) if self.constraints else self.corpus

    @property
    def avoids_own_answers(self) -> bool:
        """Whether to leave out what earlier runs learned from the same corpus content."""
        is_measured = self.comparing or self.settings.scheme != "auto"
        return is_measured and not self.reuse_own_answers
