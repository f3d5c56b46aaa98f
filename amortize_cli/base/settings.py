"""The settings that decide a run's answers. Light to import, as the command line needs them."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, fields
from numbers import Integral, Real
from typing import Any

from amortize_cli.base.errors import SettingsError
from amortize_cli.base.limits import MAX_BEST

EXACT_SCHEMES = ("auto", "baseline", "thm1", "thm2", "thm3", "margin")
SCHEME_NAMES = (*EXACT_SCHEMES, "most-frequent", "top-k", "net")
# The options that belong to some schemes only.
SCHEME_OPTIONS = {
    "eps": ("thm1", "thm3"),
    "normalize": ("thm1", "thm2", "thm3"),
    "support": ("most-frequent", "top-k", "net"),
    "top_k": ("top-k",),
    "best": EXACT_SCHEMES,
    "min_distance": EXACT_SCHEMES,
}
CLASSES = ("constraints", "key")
DEFAULT_MEMORY_MIB = 384
MAX_JOBS = 1024


def applies(option: str, scheme: str) -> bool:
    return scheme in SCHEME_OPTIONS.get(option, SCHEME_NAMES)


@dataclass(frozen=True)
class Settings:
    scheme: str = "auto"
    eps: float = 0.0
    support: int = 50
    top_k: int = 10
    normalize: bool = False
    classes: str = "constraints"
    time_limit: float | None = None
    seed: int = 0
    gap: float | None = None
    best: int | None = None
    min_distance: int = 1

    @classmethod
    def from_options(cls, **options: Any) -> Settings:
        """Check the options that a user gave. None stands for an option not given."""
        given = {name: value for name, value in options.items() if value is not None}
        if unknown := given.keys() - {field.name for field in fields(cls)}:
            raise SettingsError(f"unknown option {min(unknown)!r}")
        if given.get("normalize") is False:
            del given["normalize"]
        settings = cls(**given)
        settings._check_ranges()
        for option in given:
            if not applies(option, settings.scheme):
                flag, schemes = option.replace("_", "-"), ", ".join(SCHEME_OPTIONS[option])
                raise SettingsError(f"--{flag} applies to {schemes}, not to {settings.scheme}")
        if "min_distance" in given and settings.best is None:
            raise SettingsError("--min-distance is between the answers of --best: pass that too")
        if settings.best is not None and settings.eps:
            raise SettingsError("--best is exact, and --eps is not: pass only one")
        # One numeric type, so that the compiled loops need one version.
        return cls(**{**given, "eps": float(settings.eps)})

    def in_force(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if applies(name, self.scheme)}

    def _check_ranges(self) -> None:
        limit = self.time_limit
        checks = {
            f"--scheme must be one of {', '.join(SCHEME_NAMES)}": self.scheme in SCHEME_NAMES,
            f"--classes must be {' or '.join(CLASSES)}": self.classes in CLASSES,
            "--eps must be a finite number, 0 or more": (
                isinstance(self.eps, Real) and 0 <= self.eps < math.inf
            ),
            "--support must be a whole number, 1 or more": is_count(self.support, 1),
            "--top-k must be a whole number, 1 or more": is_count(self.top_k, 1),
            "--seed must be a whole number, 0 or more": is_count(self.seed, 0),
            "--time-limit must be a finite number of seconds above 0": (
                limit is None or (isinstance(limit, Real) and 0 < limit < math.inf)
            ),
            # Above 1, a better answer could need a tighter bound than one that was pruned by.
            "--gap must be a share from 0 to 1, such as 0.01 for 1%": (
                self.gap is None or (isinstance(self.gap, Real) and 0 <= self.gap <= 1)
            ),
            f"--best must be a whole number from 1 to {MAX_BEST:,}": (
                self.best is None or (is_count(self.best, 1) and self.best <= MAX_BEST)
            ),
            "--min-distance must be a whole number, 1 or more": is_count(self.min_distance, 1),
        }
        for problem, holds in checks.items():
            if not holds:
                raise SettingsError(problem)


def checked_jobs(jobs: Any) -> int:
    if not is_count(jobs, 1) or jobs > MAX_JOBS:
        raise SettingsError(f"jobs is {jobs!r}: use a whole number from 1 to {MAX_JOBS}")
    return int(jobs)


def is_count(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and int(value) >= least
